"""What takes each token's span, so on a large corpus is found on a sample: round trips,
boundaries and words."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.backends import Frame, Tokenizer, WordTokenizer
from workbench.backends.cut import distinct
from workbench.comparison.findings import Finding
from workbench.comparison.tally import Counts, Tally
from workbench.data.columns import row_sums
from workbench.tokens import WHITESPACE, Encoding, Kind, kind_of
from workbench.tokens.alignment import boundaries, solid_bytes
from workbench.tokens.spans import bounds_of, runs

REAL_LOSS = "real loss"
_MOST_RECORDS, _MOST_WORDS, _LONGEST_WORD = 300, 200_000, 80
_NO_WHITESPACE = str.maketrans("", "", WHITESPACE)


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


def look_closely(texts: Sequence[Text], tokenizers: Sequence[Tokenizer]) -> CloseUp:
    """The texts are laid end to end, a line each, so that all else is done once and in columns."""
    labels, index = distinct(pa.array([text.label for text in texts], pa.large_string()))
    slices, numbers = index.astype(np.int64), np.array([text.number for text in texts])
    content = "".join(f"{text.text}\n" for text in texts)
    is_solid, data = solid_bytes(content), content.encode()
    offsets = bounds_of(np.array([len(text.text.encode()) + 1 for text in texts]))
    solid_before, words = bounds_of(is_solid.astype(np.int64)), runs(is_solid)
    places = solid_before[offsets]  # of each text's boundaries; the one at its start is no choice
    slice_of_word = slices[np.searchsorted(offsets, words[:, 0], "right") - 1]

    result = CloseUp(Tally(labels))
    counts = result.tally.counts
    counts |= {"texts": Counts.of(slices, 0), "words": Counts.of(slice_of_word, 0)}
    cuts, in_words, lengths, lost, spans = [], [], [], [], []
    for position, tokenizer in enumerate(tokenizers):
        encodings = [tokenizer.encode(text.text, frame=text.frame) for text in texts]
        lengths.append([len(encoding) for encoding in encodings])
        lost.append(list(map(_lost_bytes, encodings)))
        shift = np.repeat(offsets[:-1], lengths[-1])
        starts = np.concatenate([encoding.starts for encoding in encodings]) + shift
        ends = np.concatenate([encoding.ends for encoding in encodings]) + shift
        cuts.append(boundaries(starts, ends, solid_before))
        cuts[-1][places] = False
        has_ink = solid_before[ends] > solid_before[starts]
        starts, ends = starts[has_ink], ends[has_ink]
        first, last = (
            np.searchsorted(ends, words[:, 0], "right"),
            np.searchsorted(starts, words[:, 1]),
        )
        in_words.append(np.maximum(last - first, 0))
        spans.append((starts, ends, first, last))
        counts[f"continued {position}"] = Counts.of(slice_of_word, 0, in_words[-1] > 1)
        causes = [_round_trip(tokenizer, encoding) for encoding in encodings]
        for cause in set(causes) - {None}:
            is_so = np.array([own == cause for own in causes], np.int64)
            finding = Finding.of(is_so, numbers, Counter({str(cause): int(is_so.sum())}))
            result.tally.findings[f"round trip {position} {cause}"] = finding
    for one, other in combinations(range(len(tokenizers)), 2):
        for name, combine in (("both", np.logical_and), ("either", np.logical_or)):
            amounts = row_sums(combine(cuts[one], cuts[other])[:-1], places)
            counts[f"{name} {one} {other}"] = Counts.of(slices, 0, amounts)

    by_any, by_all = (row_sums(combine(cuts, axis=0)[:-1], places) for combine in (np.any, np.all))
    disagreement = ((by_any - by_all) / np.maximum(by_any, 1)).tolist()
    facts = zip(
        texts,
        disagreement,
        np.transpose(lengths).tolist(),
        np.transpose(lost).tolist(),
        strict=True,
    )
    result.records = _worst(
        [RecordFacts(t.number, t.label, t.text[:120], *rest) for t, *rest in facts]
    )

    spelled = pa.array([data[start:end] for start, end in words.tolist()], pa.large_string())
    names, which = distinct(spelled)
    amounts = np.array([np.bincount(which, own, len(names)) for own in (None, *in_words)], np.int64)
    result.words = {
        n: own for n, own in zip(names, amounts.T.tolist(), strict=True) if len(n) <= _LONGEST_WORD
    }
    is_short = np.array([len(name) <= _LONGEST_WORD for name in names], bool)
    extra = (amounts[2:] - amounts[1]) * is_short
    costliest = {
        int(n) for own in extra for n in [*np.argsort(own)[:200], *np.argsort(own)[-200:]] if own[n]
    }
    first_seen = np.unique(which, return_index=True)[1]
    for word in sorted(costliest):
        at = first_seen[word]
        (start, end), text = words[at].tolist(), np.searchsorted(offsets, words[at, 0], "right") - 1
        result.places[names[word]] = (
            int(numbers[text]),
            start - int(offsets[text]),
            end - int(offsets[text]),
        )
        result.splits[names[word]] = [
            [
                data[max(a, start) : min(b, end)].decode(errors="backslashreplace")
                for a, b in zip(
                    lows[first[at] : last[at]], highs[first[at] : last[at]], strict=True
                )
            ]
            for lows, highs, first, last in spans
        ]
    return result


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


def _round_trip(tokenizer: Tokenizer, encoding: Encoding) -> str | None:
    """The mildest change that explains how the decoded text differs from the source."""
    if encoding.ids is None:
        assert isinstance(tokenizer, WordTokenizer)
        decoded = tokenizer.joined(encoding.pieces)
    else:
        decoded = tokenizer.decode(encoding.ids)
    if decoded == encoding.text:
        return None
    pair = [text.translate(_NO_WHITESPACE) for text in (encoding.text, decoded)]
    if pair[0] == pair[1]:
        return "whitespace"
    if len({text.lower().replace("ς", "σ") for text in pair}) == 1:
        return "case"
    pair = [_folded(text) for text in pair]
    if pair[0] == pair[1]:
        return "normal form"
    if encoding.drops_punctuation:
        pair = ["".join(c for c in text if kind_of(c) is not Kind.PUNCTUATION) for text in pair]
    return "dropped punctuation" if pair[0] == pair[1] else REAL_LOSS


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()).translate(
        _NO_WHITESPACE
    )
