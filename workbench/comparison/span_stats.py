"""Statistics that need each token's span: round trips, boundaries and words.

Spans are slow to compute, so by default these are measured on a sample.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations, compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.backends import Affixes, Encoding, Tokenizer
from workbench.backends.word.batch import distinct
from workbench.comparison.counts import Counts, SliceCounts
from workbench.comparison.results import RecordResult
from workbench.pipeline.lost_text import Finding, lowered
from workbench.tokens import WHITESPACE, Kind, kind_of
from workbench.tokens.columns import row_sums
from workbench.tokens.encoding import boundaries, non_space_bytes
from workbench.tokens.spans import Ints, Mask, bounds_of, runs

_MOST_RECORDS, _MOST_WORDS, _LONGEST_WORD, _COSTLIEST = 300, 200_000, 80, 200
REAL_LOSS = "real loss"
_NO_WHITESPACE = str.maketrans("", "", WHITESPACE)


class SampledText(NamedTuple):
    number: int
    label: str
    affixes: Affixes
    text: str


@dataclass
class SpanStats:
    counts: Counts = field(default_factory=Counts)
    records: list[RecordResult] = field(default_factory=list)  # the worst by each measure
    words: dict[str, list[int]] = field(default_factory=dict)  # its count, then each one's tokens
    places: dict[str, tuple[int, int, int]] = field(default_factory=dict)  # record, start, end
    splits: dict[str, list[list[str]]] = field(default_factory=dict)  # of the costliest words
    round_trips: dict[tuple[int, str], Finding] = field(default_factory=dict)  # by tokenizer, cause

    def add(self, later: "SpanStats", first_record: int) -> None:
        self.counts.add(later.counts, first_record)
        shifted = [
            record.model_copy(update={"number": record.number + first_record})
            for record in later.records
        ]
        self.records = _worst([*self.records, *shifted])
        for key, finding in later.round_trips.items():
            self.round_trips[key] = self.round_trips.get(key, Finding()) + finding.shifted(
                first_record
            )
        for word, amounts in later.words.items():
            known = self.words.get(word)
            self.words[word] = (
                list(map(sum, zip(known, amounts, strict=True))) if known else amounts
            )
        for word, (record, start, end) in later.places.items():
            self.places.setdefault(word, (record + first_record, start, end))
            self.splits.setdefault(word, later.splits[word])
        if len(self.words) > 2 * _MOST_WORDS:  # drop the rarest, so that memory stays bounded
            self.words = dict(sorted(self.words.items(), key=lambda e: -e[1][0])[:_MOST_WORDS])
            self.places = {word: place for word, place in self.places.items() if word in self.words}
            self.splits = {word: self.splits[word] for word in self.places}


class _JoinedTexts:
    """The texts joined by line breaks, so that the statistics take one vectorized pass."""

    def __init__(self, texts: Sequence[SampledText]) -> None:
        self.texts, self.numbers = texts, np.array([text.number for text in texts])
        self.labels, index = distinct(pa.array([text.label for text in texts], pa.large_string()))
        self.slices = index.astype(np.int64)
        content = "".join(f"{text.text}\n" for text in texts)
        self.data, is_solid = content.encode(), non_space_bytes(content)
        self.offsets = bounds_of(np.array([len(text.text.encode()) + 1 for text in texts]))
        self.non_space_before, self.words = bounds_of(is_solid.astype(np.int64)), runs(is_solid)
        self.text_of_word = np.searchsorted(self.offsets, self.words[:, 0], "right") - 1

    def by_text(self, cuts: Mask) -> Ints:
        return row_sums(cuts[:-1], self.non_space_before[self.offsets])

    def by_word(self, amounts: "Mask | int") -> SliceCounts:
        return SliceCounts.of(self.slices[self.text_of_word], 0, amounts)


class _TokenPositions:
    """Where one tokenizer's tokens are in the joined texts."""

    def __init__(self, joined: _JoinedTexts, tokenizer: Tokenizer) -> None:
        encodings = [tokenizer.encode(text.text, affixes=text.affixes) for text in joined.texts]
        self.lengths, self.lost = list(map(len, encodings)), list(map(_lost_bytes, encodings))
        self.round_trips = [round_trip_cause(tokenizer, encoding) for encoding in encodings]
        shift, non_space_before = (
            np.repeat(joined.offsets[:-1], self.lengths),
            joined.non_space_before,
        )
        starts = np.concatenate([encoding.starts for encoding in encodings]) + shift
        ends = np.concatenate([encoding.ends for encoding in encodings]) + shift
        self.cuts = boundaries(starts, ends, non_space_before)
        self.cuts[non_space_before[joined.offsets]] = (
            False  # every tokenizer has a boundary at a text's start
        )

        has_non_space = non_space_before[ends] > non_space_before[starts]
        self._joined, self._spans = joined, np.stack([starts, ends], axis=1)[has_non_space]
        self._first = np.searchsorted(ends[has_non_space], joined.words[:, 0], "right")
        self.in_words = np.maximum(
            np.searchsorted(starts[has_non_space], joined.words[:, 1]) - self._first, 0
        )

    def split(self, word: int) -> list[str]:
        start, end = self._joined.words[word]
        spans = self._spans[self._first[word] :][: self.in_words[word]].clip(start, end)
        return [self._joined.data[a:b].decode(errors="backslashreplace") for a, b in spans.tolist()]


def measure_spans(texts: Sequence[SampledText], tokenizers: Sequence[Tokenizer]) -> SpanStats:
    joined = _JoinedTexts(texts)
    positions = [_TokenPositions(joined, tokenizer) for tokenizer in tokenizers]
    result = SpanStats(_counts(joined, positions), _worst(_records(joined, positions)))
    _add_words(result, joined, positions)
    for number, of_tokenizer in enumerate(positions):
        for cause, count in Counter(filter(None, of_tokenizer.round_trips)).items():
            has_cause = np.array([found == cause for found in of_tokenizer.round_trips], np.int64)
            finding = Finding.of(has_cause, joined.numbers, Counter({cause: count}))
            result.round_trips[number, cause] = finding
    return result


def _counts(joined: _JoinedTexts, positions: list[_TokenPositions]) -> Counts:
    counts = Counts(
        joined.labels, {"texts": SliceCounts.of(joined.slices, 0), "words": joined.by_word(1)}
    )
    for position, of_tokenizer in enumerate(positions):
        counts.counts[f"continued {position}"] = joined.by_word(of_tokenizer.in_words > 1)
    for one, other in combinations(range(len(positions)), 2):
        for name, combine in (("both", np.logical_and), ("either", np.logical_or)):
            amounts = joined.by_text(combine(positions[one].cuts, positions[other].cuts))
            counts.counts[f"{name} {one} {other}"] = SliceCounts.of(joined.slices, 0, amounts)
    return counts


def _records(joined: _JoinedTexts, positions: list[_TokenPositions]) -> list[RecordResult]:
    cuts: Any = np.array([of_tokenizer.cuts for of_tokenizer in positions])
    by_any, by_all = joined.by_text(cuts.any(axis=0)), joined.by_text(cuts.all(axis=0))
    disagreement = ((by_any - by_all) / np.maximum(by_any, 1)).tolist()
    lengths = np.transpose([of_tokenizer.lengths for of_tokenizer in positions]).tolist()
    lost = np.transpose([of_tokenizer.lost for of_tokenizer in positions]).tolist()
    return [
        RecordResult(
            number=text.number,
            label=text.label,
            excerpt=text.text[:120],
            disagreement=disagreement[n],
            tokens=lengths[n],
            lost_bytes=lost[n],
        )
        for n, text in enumerate(joined.texts)
    ]


def _add_words(result: SpanStats, joined: _JoinedTexts, positions: list[_TokenPositions]) -> None:
    spelled = [joined.data[start:end] for start, end in joined.words.tolist()]
    names, which = distinct(pa.array(spelled, pa.large_string()))
    weights = [None, *(of_tokenizer.in_words for of_tokenizer in positions)]
    amounts = np.array([np.bincount(which, weight, len(names)) for weight in weights], np.int64)
    is_short = np.array([len(name) <= _LONGEST_WORD for name in names], bool)
    result.words = dict(compress(zip(names, amounts.T.tolist(), strict=True), is_short))

    first_seen = np.unique(which, return_index=True)[1]
    for extra in (amounts[2:] - amounts[1]) * is_short:
        order = np.argsort(extra)
        for name in filter(extra.__getitem__, [*order[:_COSTLIEST], *order[-_COSTLIEST:]]):
            word = first_seen[name]
            text = joined.text_of_word[word]
            start, end = (joined.words[word] - joined.offsets[text]).tolist()
            result.places[names[name]] = int(joined.numbers[text]), start, end
            result.splits[names[name]] = [of_tokenizer.split(word) for of_tokenizer in positions]


def _lost_bytes(encoding: Encoding) -> int:
    unknown = (encoding.ends - encoding.starts)[encoding.kinds == Kind.UNKNOWN]
    return int(np.diff(encoding.lost).sum() + unknown.sum())


def _worst(records: list[RecordResult]) -> list[RecordResult]:
    """The worst by each measure, in their order in the data. Ties go to the earlier record."""
    records = sorted(records, key=lambda record: record.number)
    measures = (
        [record.disagreement for record in records],
        [max(record.tokens) - record.tokens[0] for record in records],
        [max(record.lost_bytes) for record in records],
    )
    ranked = (np.argsort(-np.array(values), kind="stable")[:_MOST_RECORDS] for values in measures)
    return [records[position] for position in sorted(set(chain(*ranked)))]


def round_trip_cause(tokenizer: Tokenizer, encoding: Encoding) -> str | None:
    """The mildest change that explains how the decoded text differs from the source."""
    decoded = tokenizer.decode_tokens(encoding)
    if decoded == encoding.text:
        return None
    pair = [text.translate(_NO_WHITESPACE) for text in (encoding.text, decoded)]
    if pair[0] == pair[1]:
        return "whitespace"
    if len(set(map(lowered, pair))) == 1:
        return "case"
    pair = [_folded(text) for text in pair]
    if pair[0] == pair[1]:
        return "normal form"
    if encoding.drops_punctuation:
        pair = ["".join(c for c in text if kind_of(c) is not Kind.PUNCTUATION) for text in pair]
    return "dropped punctuation" if pair[0] == pair[1] else REAL_LOSS


def _folded(text: str) -> str:
    folded = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFKD", folded).translate(_NO_WHITESPACE)
