"""The formulas behind the metrics. docs/metrics.md defines each."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.comparison.counts import GROUPS
from workbench.tokens import Ints

RENYI_ORDER = 2.5
_RESAMPLES = 1000


def ratio(amount: float, whole: float) -> float | None:
    return float(amount / whole) if whole else None


def efficiency(counts: Ints, order: float) -> float | None:
    """Rényi entropy / log(number of distinct tokens). At order 1, it is Shannon entropy."""
    if len(counts) < 2:
        return None
    shares = counts / counts.sum()
    entropy = (
        -(shares * np.log(shares)).sum()
        if order == 1
        else np.log((shares**order).sum()) / (1 - order)
    )
    return float(entropy / np.log(len(counts)))


def percentiles(lengths: Ints, counts: Ints) -> dict[str, int | None]:
    """Nearest-rank percentiles: p90 is the shortest length that 90% of the records do not
    exceed."""
    running, shares = np.cumsum(counts), {"p50": 50, "p90": 90, "p99": 99, "max": 100}
    if not len(counts):
        return dict.fromkeys(shares)
    ranks = np.searchsorted(running * 100, running[-1] * np.array(list(shares.values())))
    return dict(zip(shares, lengths[ranks].tolist(), strict=True))


def beyond(lengths: Ints, counts: Ints, context: int) -> dict[str, int]:
    over = np.maximum(lengths - context, 0)
    return {"records_over": int(counts[over > 0].sum()), "tokens_over": int(over @ counts)}


def paired_interval(groups: Ints, compared: Any, baseline: Any, seed: int) -> list[float] | None:
    """A 95% bootstrap interval of the change in tokens. Both tokenizers get the same resamples.

    `compared` and `baseline` are each a pair of group numbers and token counts.
    """
    if len(groups) < 2:
        return None
    tokens = np.zeros((GROUPS, 2))
    tokens[compared[0], 0], tokens[baseline[0], 1] = compared[1], baseline[1]
    mine, theirs = (_resamples(len(groups), seed) @ tokens[groups]).T
    if not theirs.any():
        return None
    changes = mine[theirs > 0] / theirs[theirs > 0] - 1
    return [float(edge) for edge in np.percentile(changes, [2.5, 97.5])]


@lru_cache(maxsize=16)
def _resamples(count: int, seed: int) -> NDArray[np.float64]:
    drawn = np.random.default_rng(seed).integers(count, size=(_RESAMPLES, count))
    cells = (drawn + count * np.arange(_RESAMPLES)[:, None]).ravel()
    return np.bincount(cells, minlength=count * _RESAMPLES).reshape(-1, count).astype(float)


def premium(tokens: tuple[Ints, Ints], reference: tuple[Ints, Ints]) -> float | None:
    keys, mine, theirs = np.intersect1d(
        tokens[0], reference[0], assume_unique=True, return_indices=True
    )
    return ratio(tokens[1][mine][keys != 0].sum(), reference[1][theirs][keys != 0].sum())


def gini(values: list[float]) -> float | None:
    ordered, count = np.sort(values), len(values)
    return ratio((2 * np.arange(1, count + 1) - count - 1) @ ordered, count * ordered.sum())
