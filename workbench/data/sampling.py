"""Seeded sampling. A draw depends only on an integer key and the seed, and never on workers."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from workbench.tokens import Ints

Item = TypeVar("Item")


def draws(numbers: Ints, seed: int) -> NDArray[np.float64]:
    """A number in [0, 1) for each key: the SplitMix64 generator's output at that position."""
    state = _mix(np.array([seed % (1 << 64)], np.uint64))
    state = state + (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return (_mix(state) >> np.uint64(11)) / (1 << 53)


def _mix(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


class Sample(Generic[Item]):
    """The `size` records with the lowest draws so far."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._seed = size, seed
        self._best: list[tuple[float, int, Item]] = []

    def wants(self, numbers: Ints) -> NDArray[np.bool_]:
        drawn = draws(numbers, self._seed)
        rivals = np.sort(np.concatenate([drawn, [draw for draw, _, _ in self._best]]))
        return drawn <= float(rivals[: self._size].max(initial=0))

    def add(self, numbers: Ints, items: list[Item]) -> None:
        new = zip(draws(numbers, self._seed).tolist(), numbers.tolist(), items, strict=True)
        self._best = sorted([*self._best, *new], key=lambda entry: entry[:2])[: self._size]

    def items(self) -> list[Item]:
        return [item for _, _, item in sorted(self._best, key=lambda entry: entry[1])]
