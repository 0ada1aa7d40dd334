"""Lost text and unknown tokens in every record, without working out any record's spans."""

import sys
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.backends import Ids, Tokenizer, WordTokenizer
from workbench.backends.vocabulary import Cut
from workbench.comparison.findings import Finding
from workbench.data.columns import distinct_points, row_sums, text_points
from workbench.render.visible import named
from workbench.tokens import WHITESPACE, Ints, Kind, kind_of
from workbench.tokens.spans import Mask, bounds_of, byte_offsets, covered

_POINTS = sys.maxunicode + 1


@dataclass
class Losses:
    lost: Finding = field(default_factory=Finding)
    dropped_punctuation: Finding = field(default_factory=Finding)  # by the tokenizer's own option
    unknown: Finding = field(default_factory=Finding)

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(*(mine + getattr(other, name) for name, mine in vars(self).items()))

    def shifted(self, first_record: int) -> "Losses":
        return Losses(*(finding.shifted(first_record) for finding in vars(self).values()))


def subword_losses(
    tokenizer: Tokenizer, texts: Sequence[pa.Array], ids: Sequence[Ids], numbers: Ints
) -> Losses:
    """For a batch's text fields: by a table of what the tokenizer does to each code point."""
    fates = _fates.get(tokenizer) or _fates.setdefault(tokenizer, _Fates())
    lost, unknown = np.zeros((2, len(numbers)), np.int64)
    lost_causes, unknown_causes = Counter[str](), Counter[str]()
    for column, column_ids in zip(texts, ids, strict=True):
        present = distinct_points(column)
        fates.learn(tokenizer, present)
        if tokenizer.specials.unknown is not None:
            is_unknown = column_ids.values == tokenizer.specials.unknown
            unknown += row_sums(is_unknown, bounds_of(column_ids.lengths))
        if fates.lost[present].any():
            counts, causes = _occurrences(column, fates.lost)
            lost, lost_causes = lost + counts, lost_causes + causes
        if unknown.any():
            unknown_causes += _occurrences(column, fates.unknown)[1]
    return Losses(
        lost=Finding.of(lost, numbers, lost_causes),
        unknown=Finding.of(unknown, numbers, unknown_causes),
    )


def word_losses(
    tokenizer: WordTokenizer, texts: Sequence[pa.Array], cuts: Sequence[Cut], numbers: Ints
) -> Losses:
    """For a batch's text fields: the characters of the texts, less those of their tokens."""
    counts = {False: np.zeros(len(numbers), np.int64), True: np.zeros(len(numbers), np.int64)}
    causes = {False: Counter[str](), True: Counter[str]()}
    for column, cut in zip(texts, cuts, strict=True):
        pieces = cut.pieces
        if tokenizer.options.lower:
            column = pa.array(list(map(_fold, column.to_pylist())), pa.large_string())
            pieces = list(map(_fold, pieces))
        points, bounds = text_points(column)
        spelled, piece_bounds = text_points(pa.array(pieces, pa.large_string()))
        uses = np.repeat(np.bincount(cut.indices, minlength=len(pieces)), np.diff(piece_bounds))
        missing = np.bincount(points, minlength=1)
        missing -= np.bincount(spelled, uses, len(missing))[: len(missing)].astype(np.int64)
        groups = {False: list[int](), True: list[int]()}
        for point in np.flatnonzero(missing > 0).tolist():
            if chr(point) not in WHITESPACE:
                expected = tokenizer.drops_punctuation and kind_of(chr(point)) is Kind.PUNCTUATION
                groups[expected].append(point)
                causes[expected][chr(point)] += int(missing[point])
        for expected, group in groups.items():
            if group:
                table = _table(group)
                in_tokens = row_sums(table[spelled], piece_bounds)[cut.indices]
                counts[expected] += row_sums(table[points], bounds)
                counts[expected] -= row_sums(in_tokens, bounds_of(cut.lengths))
    return Losses(*(Finding.of(counts[key], numbers, causes[key]) for key in (False, True)))


def vocabulary_losses(tokenizer: WordTokenizer, cuts: Sequence[Cut], numbers: Ints) -> Losses:
    """The words that a fitted vocabulary lacks: unknown tokens, or lost where it has no such id."""
    has_unknown = tokenizer.fitted.unknown_id is not None
    counts, causes = np.zeros(len(numbers), np.int64), Counter[str]()
    for cut in cuts:
        ids = tokenizer.fitted.ids
        weights = np.array(
            [0 if p in ids else 1 if has_unknown else len(p) for p in cut.pieces], int
        )
        if weights.any():
            counts += row_sums(weights[cut.indices], bounds_of(cut.lengths))
            uses = np.bincount(cut.indices, minlength=len(weights)) * (weights > 0)
            for position in np.argsort(-uses, kind="stable")[:20].tolist():
                causes[cut.pieces[position]] += int(uses[position])
    finding = Finding.of(counts, numbers, +causes)
    return Losses(unknown=finding) if has_unknown else Losses(lost=finding)


class _Fates:
    """Which code points a tokenizer deletes and which it does not know, found by trying each."""

    def __init__(self) -> None:
        self._tried, self.lost, self.unknown = np.zeros((3, _POINTS), bool)
        self._lock = threading.Lock()

    def learn(self, tokenizer: Tokenizer, points: NDArray[Any]) -> None:
        with self._lock:
            new = points[~self._tried[points]]
            if not len(new):
                return
            probe = "".join(f"a {chr(point)} " for point in new.tolist())
            encoding, starts = tokenizer.encode(probe), byte_offsets(probe)[2::4]
            size, unknown = len(probe.encode()), encoding.kinds == Kind.UNKNOWN
            self.lost[new] = covered(encoding.lost[:, 0], encoding.lost[:, 1], size)[starts]
            self.unknown[new] = covered(encoding.starts[unknown], encoding.ends[unknown], size)[
                starts
            ]
            self._tried[new] = True


_fates: WeakKeyDictionary[Tokenizer, _Fates] = WeakKeyDictionary()


def _occurrences(texts: pa.Array, suspects: Mask) -> tuple[Ints, Counter[str]]:
    """How often the code points occur in each text, and each of them in all."""
    points, bounds = text_points(texts)
    hits = np.flatnonzero(suspects[points])
    found, counts = np.unique(points[hits], return_counts=True)
    causes = Counter(dict(zip(map(chr, found.tolist()), counts.tolist(), strict=True)))
    return np.diff(np.searchsorted(hits, bounds)), causes


def _table(points: list[int]) -> Mask:
    table = np.zeros(_POINTS, bool)
    table[points] = True
    return table


def _fold(text: str) -> str:
    return text.lower().replace("ς", "σ")  # which sigma it becomes depends on where a word is cut


def describe_losses(losses: Losses) -> list[str]:
    """A sentence for each kind that occurs."""
    kinds = {
        "characters are lost, with no token": losses.lost,
        "tokens are unknown": losses.unknown,
        "punctuation marks are dropped, as its options say": losses.dropped_punctuation,
    }
    return [
        (
            f"{found.count:,} {what}, in {found.records:,} records: "
            f"{' '.join(map(named, found.top_causes(8)))}"
        )
        for what, found in kinds.items()
        if found.count
    ]
