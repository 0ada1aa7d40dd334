"""Lost text and unknown tokens in every record, without working out any record's spans."""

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
from workbench.backends.cut import Cut
from workbench.comparison.findings import Finding
from workbench.data.columns import CODE_POINTS, IS_WHITESPACE, Characters, row_sums, table_of
from workbench.render.visible import named
from workbench.tokens import Ints, Kind, kind_of
from workbench.tokens.spans import Mask, bounds_of, byte_offsets, covered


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
        characters = Characters(column)
        present = characters.distinct()
        fates.learn(tokenizer, present)
        if tokenizer.specials.unknown is not None:
            is_unknown = column_ids.values == tokenizer.specials.unknown
            unknown += row_sums(is_unknown, bounds_of(column_ids.lengths))
        if fates.lost[present].any():
            lost += characters.counts(fates.lost)
            lost_causes += _causes(characters.histogram(), fates.lost)
        if unknown.any():
            unknown_causes += _causes(characters.histogram(), fates.unknown)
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
        both = [column, cut.pieces]
        if tokenizer.options.lower:
            both = [pa.array(map(_fold, texts.to_pylist()), pa.large_string()) for texts in both]
        in_text, in_pieces = map(Characters, both)
        missing = in_text.histogram()
        spelled = in_pieces.histogram(np.bincount(cut.indices, minlength=len(cut.pieces)))
        missing[: len(spelled)] -= spelled[: len(missing)]
        groups = {False: list[int](), True: list[int]()}
        for point in np.flatnonzero((missing > 0) & ~IS_WHITESPACE[: len(missing)]).tolist():
            expected = tokenizer.drops_punctuation and kind_of(chr(point)) is Kind.PUNCTUATION
            groups[expected].append(point)
            causes[expected][chr(point)] += int(missing[point])
        for expected, group in groups.items():
            if group:
                counts[expected] += in_text.counts(table := table_of(group))
                if (kept := in_pieces.counts(table)).any():
                    counts[expected] -= row_sums(kept[cut.indices], bounds_of(cut.lengths))
    return Losses(*(Finding.of(counts[key], numbers, causes[key]) for key in (False, True)))


def vocabulary_losses(tokenizer: WordTokenizer, cuts: Sequence[Cut], numbers: Ints) -> Losses:
    """The words that a fitted vocabulary lacks: unknown tokens, or lost where it has no such id."""
    has_unknown = tokenizer.fitted.unknown_id is not None
    counts, causes = np.zeros(len(numbers), np.int64), Counter[str]()
    for cut in cuts:
        ids, pieces = tokenizer.fitted.ids, cut.pieces.to_pylist()
        weights = np.array([0 if p in ids else 1 if has_unknown else len(p) for p in pieces], int)
        if weights.any():
            counts += row_sums(weights[cut.indices], bounds_of(cut.lengths))
            uses = np.bincount(cut.indices, minlength=len(weights)) * (weights > 0)
            for position in np.argsort(-uses, kind="stable")[:20].tolist():
                causes[pieces[position]] += int(uses[position])
    finding = Finding.of(counts, numbers, +causes)
    return Losses(unknown=finding) if has_unknown else Losses(lost=finding)


class _Fates:
    """Which code points a tokenizer deletes and which it does not know, found by trying each."""

    def __init__(self) -> None:
        self._tried, self.lost, self.unknown = np.zeros((3, CODE_POINTS), bool)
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


def _causes(histogram: Ints, suspects: Mask) -> Counter[str]:
    points = np.flatnonzero(histogram * suspects[: len(histogram)])
    return Counter(dict(zip(map(chr, points.tolist()), histogram[points].tolist(), strict=True)))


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
