"""From the tallies of a run to its figures, as plain data."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from workbench.backends import SubwordTokenizer, Tokenizer, WordTokenizer
from workbench.comparison import metrics
from workbench.comparison.closeup import CloseUp
from workbench.comparison.health import LOSING, findings_of
from workbench.comparison.metrics import ratio
from workbench.comparison.tally import Counts, Tally
from workbench.config import Config
from workbench.errors import WorkbenchError
from workbench.tokens import Kind

Figures = dict[str, Any]
_MOST_WORDS = 100
_BY_LENGTH = ("lengths", "answer starts", "answer ends")


@dataclass
class Tallies:
    config: Config
    tokenizers: list[Tokenizer]
    corpus: Tally
    own: list[Tally]
    close: CloseUp | None

    def figures(self) -> Figures:
        corpus, close = self.corpus, self.close
        return {
            **self._of_corpus(None),
            "by": self.config.compare.by,
            "reference": None if self._reference is None else corpus.labels[self._reference],
            "context_length": self.config.compare.context_length,
            "width": self.config.compare.width,
            "slices": {
                label: self._of_corpus(position) | {"examples": corpus.examples[label]}
                for position, label in self._slices
            },
            "tokenizers": [self._of_tokenizer(number) for number in range(len(self.own))],
            "pairs": [self._of_pair(*pair) for pair in combinations(range(len(self.own)), 2)],
            "worst_records": [facts._asdict() for facts in close.records] if close else [],
        }

    @property
    def _slices(self) -> list[tuple[int, str]]:
        return list(enumerate(self.corpus.labels)) if self.config.compare.by else []

    @property
    def _reference(self) -> int | None:
        options, labels = self.config.compare, self.corpus.labels
        if not options.aligned_by:
            return None
        if options.reference is None:
            english = (
                n for n, label in enumerate(labels) if label.lower() in ("en", "eng", "english")
            )
            return next(english, 0)
        if options.reference not in labels:
            raise WorkbenchError(
                f'No record has {options.by} = "{options.reference}". Some have: '
                f"{', '.join(labels[:20])}."
            )
        return labels.index(options.reference)

    def _of_corpus(self, position: int | None) -> Figures:
        sizes = {
            name: self.corpus.total(name, position) for name in ("bytes", "characters", "words")
        }
        return {"records": self.corpus.total("records by group", position), **sizes}

    def _of_tokenizer(self, number: int) -> Figures:
        tokenizer, tally = self.tokenizers[number], self.own[number]
        kinds = tally.counts.get("kinds") or _kinds_of_ids(tokenizer, tally.counts["ids"])
        whole = self._of_slice(number, None, kinds)
        slices = {
            label: self._of_slice(number, position, kinds) for position, label in self._slices
        }
        prefix, close = f"round trip {number} ", self.close.tally.findings if self.close else {}
        trips = {
            name.removeprefix(prefix): f for name, f in close.items() if name.startswith(prefix)
        }
        findings = findings_of(tokenizer, tally, trips)
        has_vocabulary = not isinstance(tokenizer, WordTokenizer) or tokenizer.vocabulary
        size = tokenizer.vocab_size if has_vocabulary else whole["vocabulary_used"] + 2
        premiums = [own["premium"] for own in slices.values() if own.get("premium") is not None]
        worst_by = "premium" if premiums else "change" if number else "fertility"
        ranked = {
            label: own[worst_by] for label, own in slices.items() if own[worst_by] is not None
        }
        return {
            "name": tokenizer.name,
            "fingerprint": tokenizer.fingerprint,
            "engine": tokenizer.engine,
            "loses_text": any(f["level"] == "fail" for f in findings if f["check"] in LOSING),
            **whole,
            "vocab_size": size,
            "embedding_parameters": size * self.config.compare.width,
            "tokens_saved": self.own[0].total("tokens by group") - whole["tokens"],
            "megabytes_per_second": ratio(self.corpus.total("bytes") / 1e6, tally.seconds),
            "gini": metrics.gini(premiums) if premiums else None,
            "worst_slice": max(ranked, key=ranked.__getitem__, default=None),
            "worst_slice_by": worst_by,
            "slices": slices,
            "findings": findings,
            "costly_words": self._costly_words(number),
            "histograms": {
                name: [
                    counts.slices.tolist(),
                    counts.keys.tolist(),
                    counts.counts.tolist(),
                ]
                for name in _BY_LENGTH
                if (counts := tally.counts.get(name))
            },
        }

    def _of_slice(self, number: int, position: int | None, kinds: Counts) -> Figures:
        tally, corpus = self.own[number], self._of_corpus(position)
        groups, _ = self.corpus.counts["records by group"].within(position)
        mine, theirs = (
            own.counts["tokens by group"].within(position) for own in (tally, self.own[0])
        )
        tokens, (_, uses) = int(mine[1].sum()), tally.counts["ids"].within(position)
        shares = dict(zip(*(column.tolist() for column in kinds.within(position)), strict=True))
        figures = {
            "tokens": tokens,
            "change": ratio(tokens - theirs[1].sum(), theirs[1].sum()),
            "interval": metrics.paired_interval(
                groups, mine, theirs, self.config.compare.sample_seed
            )
            if number
            else None,
            "bytes_per_token": ratio(corpus["bytes"], tokens),
            "characters_per_token": ratio(corpus["characters"], tokens),
            "fertility": ratio(tokens, corpus["words"]),
            "continued_words": self._close_ratio(f"continued {number}", "words", position),
            "vocabulary_used": len(uses),
            "shannon_efficiency": metrics.efficiency(uses, 1),
            "renyi_efficiency": metrics.efficiency(uses, metrics.RENYI_ORDER),
            "kinds": {str(kind): ratio(shares.get(kind, 0), tokens) for kind in Kind},
        }
        if position is not None and self._reference is not None:
            aligned = tally.counts["aligned"]
            figures["premium"] = metrics.premium(
                aligned.within(position), aligned.within(self._reference)
            )
        if "with loss" in tally.counts:
            rendered = int(np.dot(*tally.counts["lengths"].within(position)))
            figures["template_overhead"] = ratio(
                rendered - tally.total("content", position), rendered
            )
            figures["loss_share"] = ratio(tally.total("with loss", position), rendered)
        return figures

    def _close_ratio(self, part: str, whole: str, position: int | None) -> float | None:
        if self.close is None:
            return None
        tally = self.close.tally
        if position is not None:
            if (label := self.corpus.labels[position]) not in tally.labels:
                return None
            position = tally.labels.index(label)
        return ratio(tally.total(part, position), tally.total(whole, position))

    def _of_pair(self, one: int, other: int) -> Figures:
        names = f"both {one} {other}", f"either {one} {other}"
        return {
            "one": self.tokenizers[one].name,
            "other": self.tokenizers[other].name,
            "agreement": self._close_ratio(*names, None),
            "agreement_by_slice": {
                label: self._close_ratio(*names, n) for n, label in self._slices
            },
            "identical": self.own[one].digests == self.own[other].digests,
        }

    def _costly_words(self, number: int) -> list[Figures]:
        if self.close is None or not number:
            return []
        words, places, splits = self.close.words, self.close.places, self.close.splits
        extra = {word: words[word][1 + number] - words[word][1] for word in places}
        costliest = sorted(
            (word for word in extra if extra[word] > 0), key=lambda w: (-extra[w], w)
        )
        return [
            {
                "word": w,
                "count": words[w][0],
                "extra_tokens": extra[w],
                "splits": splits[w],
                "place": places[w],
            }
            for w in costliest[:_MOST_WORDS]
        ]


def _kinds_of_ids(tokenizer: Tokenizer, ids: Counts) -> Counts:
    assert isinstance(tokenizer, SubwordTokenizer)
    return Counts.of(ids.slices, tokenizer.table(ids.keys).kinds[ids.keys], ids.counts)


def with_context(figures: Figures, context: int, width: int) -> Figures:
    """The figures that follow from a context length and a width, which need no new pass."""
    tokenizers = []
    for own in figures["tokenizers"]:
        tables = {
            name: Counts(*np.array(columns, np.int64))
            for name, columns in own["histograms"].items()
        }
        slices = {
            label: part | _at(tables, n, context)
            for n, (label, part) in enumerate(own["slices"].items())
        }
        tokenizers.append(
            own
            | _at(tables, None, context)
            | {"slices": slices, "embedding_parameters": own["vocab_size"] * width}
        )
    return figures | {"context_length": context, "width": width, "tokenizers": tokenizers}


def _at(tables: dict[str, Counts], position: int | None, context: int) -> Figures:
    lengths = tables["lengths"].within(position)
    figures = {"lengths": metrics.percentiles(*lengths), **metrics.beyond(*lengths, context)}
    if "answer starts" in tables:
        off = metrics.beyond(*tables["answer starts"].within(position), context - 1)["records_over"]
        cut = metrics.beyond(*tables["answer ends"].within(position), context)["records_over"]
        figures |= {"answers_cut_off": off, "answers_cut_short": cut - off}
    return figures
