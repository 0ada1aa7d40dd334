"""What takes each token's span, so on a large corpus is found on a sample: round trips,
boundaries and words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.backends import Frame, Tokenizer
from workbench.backends.cut import distinct
from workbench.comparison.findings import Finding
from workbench.comparison.round_trips import round_trip_cause
from workbench.comparison.tally import Counts, Tally
from workbench.data.columns import row_sums
from workbench.tokens import Encoding, Kind
from workbench.tokens.alignment import boundaries, solid_bytes
from workbench.tokens.spans import Ints, Mask, bounds_of, runs

_MOST_RECORDS, _MOST_WORDS, _LONGEST_WORD, _COSTLIEST = 300, 200_000, 80, 200


class Text(NamedTuple):
    number: int
    label: str
    frame: Frame
    text: str


class RecordFacts(NamedTuple):
    number: int
    label: str
    excerpt: str
    disagreement: float  # the share of boundaries that not all tokenizers have
    tokens: list[int]
    lost_bytes: list[int]


@dataclass
class CloseUp:
    tally: Tally = field(default_factory=Tally)
    records: list[RecordFacts] = field(default_factory=list)  # the worst by each measure
    words: dict[str, list[int]] = field(default_factory=dict)  # its count, then each one's tokens
    places: dict[str, tuple[int, int, int]] = field(default_factory=dict)  # record, start, end
    splits: dict[str, list[list[str]]] = field(default_factory=dict)  # of the costliest words

    def add(self, later: "CloseUp", first_record: int) -> None:
        self.tally.add(later.tally, first_record)
        shifted = [facts._replace(number=facts.number + first_record) for facts in later.records]
        self.records = _worst([*self.records, *shifted])
        for word, amounts in later.words.items():
            known = self.words.get(word)
            self.words[word] = (
                list(map(sum, zip(known, amounts, strict=True))) if known else amounts
            )
        for word, (record, start, end) in later.places.items():
            self.places.setdefault(word, (record + first_record, start, end))
            self.splits.setdefault(word, later.splits[word])
        if len(self.words) > 2 * _MOST_WORDS:  # the rarest go, so that memory stays bounded
            self.words = dict(sorted(self.words.items(), key=lambda e: -e[1][0])[:_MOST_WORDS])
            self.places = {word: place for word, place in self.places.items() if word in self.words}
            self.splits = {word: self.splits[word] for word in self.places}


class _Sheet:
    """The texts laid end to end, a line each, so that all else is done once and in columns."""

    def __init__(self, texts: Sequence[Text]) -> None:
        self.texts, self.numbers = texts, np.array([text.number for text in texts])
        self.labels, index = distinct(pa.array([text.label for text in texts], pa.large_string()))
        self.slices = index.astype(np.int64)
        content = "".join(f"{text.text}\n" for text in texts)
        self.data, is_solid = content.encode(), solid_bytes(content)
        self.offsets = bounds_of(np.array([len(text.text.encode()) + 1 for text in texts]))
        self.solid_before, self.words = bounds_of(is_solid.astype(np.int64)), runs(is_solid)
        self.text_of_word = np.searchsorted(self.offsets, self.words[:, 0], "right") - 1

    def by_text(self, cuts: Mask) -> Ints:
        return row_sums(cuts[:-1], self.solid_before[self.offsets])

    def by_word(self, amounts: "Mask | int") -> Counts:
        return Counts.of(self.slices[self.text_of_word], 0, amounts)


class _Laid:
    """One tokenizer's tokens on the sheet."""

    def __init__(self, sheet: _Sheet, tokenizer: Tokenizer) -> None:
        encodings = [tokenizer.encode(text.text, frame=text.frame) for text in sheet.texts]
        self.lengths, self.lost = list(map(len, encodings)), list(map(_lost_bytes, encodings))
        self.round_trips = [round_trip_cause(tokenizer, encoding) for encoding in encodings]
        shift, solid_before = np.repeat(sheet.offsets[:-1], self.lengths), sheet.solid_before
        starts = np.concatenate([encoding.starts for encoding in encodings]) + shift
        ends = np.concatenate([encoding.ends for encoding in encodings]) + shift
        self.cuts = boundaries(starts, ends, solid_before)
        self.cuts[solid_before[sheet.offsets]] = False  # the one at a text's start is no choice

        has_ink = solid_before[ends] > solid_before[starts]
        self._sheet, self._spans = sheet, np.stack([starts, ends], axis=1)[has_ink]
        self._first = np.searchsorted(ends[has_ink], sheet.words[:, 0], "right")
        self.in_words = np.maximum(
            np.searchsorted(starts[has_ink], sheet.words[:, 1]) - self._first, 0
        )

    def split(self, word: int) -> list[str]:
        start, end = self._sheet.words[word]
        spans = self._spans[self._first[word] :][: self.in_words[word]].clip(start, end)
        return [self._sheet.data[a:b].decode(errors="backslashreplace") for a, b in spans.tolist()]


def look_closely(texts: Sequence[Text], tokenizers: Sequence[Tokenizer]) -> CloseUp:
    sheet = _Sheet(texts)
    laid = [_Laid(sheet, tokenizer) for tokenizer in tokenizers]
    result = CloseUp(_tally(sheet, laid), _worst(_records(sheet, laid)))
    _add_words(result, sheet, laid)
    return result


def _tally(sheet: _Sheet, laid: list[_Laid]) -> Tally:
    tally = Tally(sheet.labels, {"texts": Counts.of(sheet.slices, 0), "words": sheet.by_word(1)})
    for position, own in enumerate(laid):
        tally.counts[f"continued {position}"] = sheet.by_word(own.in_words > 1)
        for cause, count in Counter(filter(None, own.round_trips)).items():
            is_so = np.array([found == cause for found in own.round_trips], np.int64)
            finding = Finding.of(is_so, sheet.numbers, Counter({cause: count}))
            tally.findings[f"round trip {position} {cause}"] = finding
    for one, other in combinations(range(len(laid)), 2):
        for name, combine in (("both", np.logical_and), ("either", np.logical_or)):
            amounts = sheet.by_text(combine(laid[one].cuts, laid[other].cuts))
            tally.counts[f"{name} {one} {other}"] = Counts.of(sheet.slices, 0, amounts)
    return tally


def _records(sheet: _Sheet, laid: list[_Laid]) -> list[RecordFacts]:
    cuts: Any = np.array([own.cuts for own in laid])
    by_any, by_all = sheet.by_text(cuts.any(axis=0)), sheet.by_text(cuts.all(axis=0))
    disagreement = ((by_any - by_all) / np.maximum(by_any, 1)).tolist()
    lengths = np.transpose([own.lengths for own in laid]).tolist()
    lost = np.transpose([own.lost for own in laid]).tolist()
    return [
        RecordFacts(text.number, text.label, text.text[:120], disagreement[n], lengths[n], lost[n])
        for n, text in enumerate(sheet.texts)
    ]


def _add_words(result: CloseUp, sheet: _Sheet, laid: list[_Laid]) -> None:
    spelled = [sheet.data[start:end] for start, end in sheet.words.tolist()]
    names, which = distinct(pa.array(spelled, pa.large_string()))
    weights = [None, *(own.in_words for own in laid)]
    amounts = np.array([np.bincount(which, own, len(names)) for own in weights], np.int64)
    is_short = np.array([len(name) <= _LONGEST_WORD for name in names], bool)
    result.words = dict(compress(zip(names, amounts.T.tolist(), strict=True), is_short))

    first_seen = np.unique(which, return_index=True)[1]
    for extra in (amounts[2:] - amounts[1]) * is_short:
        order = np.argsort(extra)
        for name in filter(extra.__getitem__, [*order[:_COSTLIEST], *order[-_COSTLIEST:]]):
            word = first_seen[name]
            text = sheet.text_of_word[word]
            start, end = (sheet.words[word] - sheet.offsets[text]).tolist()
            result.places[names[name]] = int(sheet.numbers[text]), start, end
            result.splits[names[name]] = [own.split(word) for own in laid]


def _lost_bytes(encoding: Encoding) -> int:
    unknown = (encoding.ends - encoding.starts)[encoding.kinds == Kind.UNKNOWN]
    return int(np.diff(encoding.lost).sum() + unknown.sum())


def _worst(records: list[RecordFacts]) -> list[RecordFacts]:
    measures = (
        lambda facts: facts.disagreement,
        lambda facts: max(facts.tokens) - facts.tokens[0],
        lambda facts: max(facts.lost_bytes),
    )
    ranked = (sorted(records, key=lambda f, by=by: (-by(f), f.number)) for by in measures)  # type: ignore[misc]
    return sorted({id(f): f for own in ranked for f in own[:_MOST_RECORDS]}.values())
