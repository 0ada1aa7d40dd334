"""Counting lost text and unknown tokens in every record, without computing spans."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.backends import Ids, Tokenizer, WordTokenizer
from workbench.backends.word.batch import WordBatch
from workbench.progress import count_of
from workbench.render.escaping import named
from workbench.tokens import Ints, Kind, kind_of
from workbench.tokens.columns import (
    CODE_POINTS,
    IS_WHITESPACE,
    Characters,
    CodePointsByText,
    row_sums,
    table_of,
)
from workbench.tokens.spans import bounds_of, byte_offsets, covered

MAX_EXAMPLES = 100


@dataclass
class Finding:
    count: int = 0
    records: int = 0
    examples: list[tuple[int, int]] = field(default_factory=list)  # (record, count), worst first
    causes: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, counts: Ints, numbers: Ints, causes: "Counter[str] | None" = None) -> "Finding":
        """From how often it happens in each record."""
        found = np.flatnonzero(counts > 0)
        worst = found[np.argsort(-counts[found], kind="stable")[:MAX_EXAMPLES]]
        examples = list(zip(numbers[worst].tolist(), counts[worst].tolist(), strict=True))
        return cls(int(counts[found].sum()), len(found), examples, dict(+(causes or Counter())))

    def shifted(self, first_record: int) -> "Finding":
        examples = [(record + first_record, count) for record, count in self.examples]
        return Finding(self.count, self.records, examples, self.causes)

    def __add__(self, other: "Finding") -> "Finding":
        examples = sorted([*self.examples, *other.examples], key=lambda pair: (-pair[1], pair[0]))
        causes = self.causes | {c: n + self.causes.get(c, 0) for c, n in other.causes.items()}
        return Finding(
            self.count + other.count, self.records + other.records, examples[:MAX_EXAMPLES], causes
        )

    def top_causes(self, most: int = 10) -> dict[str, int]:
        return dict(sorted(self.causes.items(), key=lambda cause: (-cause[1], cause[0]))[:most])


@dataclass
class LostText:
    lost: Finding = field(default_factory=Finding)
    dropped_punctuation: Finding = field(default_factory=Finding)  # by the tokenizer's own option
    unknown: Finding = field(default_factory=Finding)

    def __add__(self, other: "LostText") -> "LostText":
        return LostText(
            self.lost + other.lost,
            self.dropped_punctuation + other.dropped_punctuation,
            self.unknown + other.unknown,
        )

    def shifted(self, first_record: int) -> "LostText":
        findings = self.lost, self.dropped_punctuation, self.unknown
        return LostText(*(finding.shifted(first_record) for finding in findings))


def lost_by_subwords(
    tokenizer: Tokenizer, texts: Sequence[pa.Array], ids: Sequence[Ids], numbers: Ints
) -> LostText:
    """Uses a table of the code points that the tokenizer deletes or does not know."""
    table = _code_point_tables.get(tokenizer) or _code_point_tables.setdefault(
        tokenizer, _CodePointTable()
    )
    lost, unknown = np.zeros((2, len(numbers)), np.int64)
    lost_causes, unknown_causes = Counter[str](), Counter[str]()
    for column, column_ids in zip(texts, ids, strict=True):
        characters = Characters(column)
        present = characters.distinct()
        table.learn(tokenizer, present)
        if tokenizer.roles.unknown is not None:
            is_unknown = column_ids.values == tokenizer.roles.unknown
            unknown += row_sums(is_unknown, bounds_of(column_ids.lengths))
        if table.lost[present].any():
            found = characters.found(table.lost)
            lost += found.counts
            lost_causes += found.by_character()
        if unknown.any():
            unknown_causes += characters.found(table.unknown).by_character()
    return LostText(
        lost=Finding.of(lost, numbers, lost_causes),
        unknown=Finding.of(unknown, numbers, unknown_causes),
    )


def lost_by_words(
    tokenizer: WordTokenizer, texts: Sequence[pa.Array], cuts: Sequence[WordBatch], numbers: Ints
) -> LostText:
    """Compares the characters of the texts with the characters of their tokens."""
    counts = {False: np.zeros(len(numbers), np.int64), True: np.zeros(len(numbers), np.int64)}
    causes = {False: Counter[str](), True: Counter[str]()}
    for column, cut in zip(texts, cuts, strict=True):
        missing, in_text, in_pieces = _missing(tokenizer, column, cut)
        groups = {False: list[str](), True: list[str]()}
        for character, count in missing.items():
            expected = tokenizer.drops_punctuation and kind_of(character) is Kind.PUNCTUATION
            groups[expected].append(character)
            causes[expected][character] += count
        for expected, group in groups.items():
            if group:
                counts[expected] += in_text.only(table := table_of(map(ord, group))).counts
                if in_pieces and (kept := in_pieces.only(table).counts).any():
                    counts[expected] -= row_sums(kept[cut.indices], bounds_of(cut.lengths))
    return LostText(*(Finding.of(counts[key], numbers, causes[key]) for key in (False, True)))


def _missing(
    tokenizer: WordTokenizer, texts: pa.Array, cut: WordBatch
) -> tuple[Counter[str], CodePointsByText, CodePointsByText | None]:
    """The characters that the tokens lack, and their occurrences in the texts and in the words."""
    if (dropped := tokenizer.always_dropped) is not None:
        found = Characters(texts).found(dropped)
        return found.by_character(), found, None
    both = [texts, cut.pieces]
    if tokenizer.options.lower:
        both = [pa.array(map(lowered, column.to_pylist()), pa.large_string()) for column in both]
    in_text, in_pieces = map(Characters, both)
    counts = in_text.histogram()
    spelled = in_pieces.histogram(np.bincount(cut.indices, minlength=len(cut.pieces)))
    counts[: len(spelled)] -= spelled[: len(counts)]
    points = np.flatnonzero((counts > 0) & ~IS_WHITESPACE[: len(counts)]).tolist()
    missing = Counter({chr(point): int(counts[point]) for point in points})
    return missing, in_text.found(table := table_of(points)), in_pieces.found(table)


def lost_by_vocabulary(
    tokenizer: WordTokenizer,
    cuts: Sequence[WordBatch],
    ids: Sequence[NDArray[np.int32]],
    numbers: Ints,
) -> LostText:
    """Words that the vocabulary lacks. They count as unknown, or as lost if it has no unknown id.

    `ids` has the ids of each batch's distinct words.
    """
    unknown_id = tokenizer.fitted.unknown_id
    counts, causes = np.zeros(len(numbers), np.int64), Counter[str]()
    for cut, field_ids in zip(cuts, ids, strict=True):
        if not (lacking := field_ids == tokenizer.fitted.lacking).any():
            continue
        weights = lacking * (1 if unknown_id else pc.utf8_length(cut.pieces).to_numpy())
        counts += row_sums(weights[cut.indices], bounds_of(cut.lengths))
        uses = np.bincount(cut.indices, minlength=len(weights)) * lacking
        for position in np.argsort(-uses, kind="stable")[:20].tolist():
            causes[cut.pieces[position].as_py()] += int(uses[position])
    finding = Finding.of(counts, numbers, causes)
    return LostText(unknown=finding) if unknown_id else LostText(lost=finding)


class _CodePointTable:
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
            in_unknown = covered(encoding.starts[unknown], encoding.ends[unknown], size)
            self.unknown[new] = in_unknown[starts]
            self._tried[new] = True


_code_point_tables: WeakKeyDictionary[Tokenizer, _CodePointTable] = WeakKeyDictionary()


def lowered(text: str) -> str:
    return text.lower().replace("ς", "σ")  # which sigma it becomes depends on where the word ends


def describe_lost_text(lost_text: LostText) -> list[str]:
    """A sentence for each kind that occurs."""
    kinds = {
        "characters are lost, with no token": lost_text.lost,
        "tokens are unknown": lost_text.unknown,
        "punctuation marks are dropped, as its options say": lost_text.dropped_punctuation,
    }
    return [
        (
            f"{found.count:,} {what}, in {count_of(found.records, 'record')}: "
            f"{' '.join(map(named, found.top_causes(8)))}"
        )
        for what, found in kinds.items()
        if found.count
    ]
