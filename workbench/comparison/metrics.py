"""Computing a comparison's metrics from its counts."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from workbench.backends import Tokenizer
from workbench.comparison import formulas
from workbench.comparison.checks import LOSING, findings_of
from workbench.comparison.counts import RECORDS_BY_GROUP, TOKENS_BY_GROUP, Counts, SliceCounts
from workbench.comparison.formulas import ratio
from workbench.comparison.results import (
    ComparisonData,
    CorpusSize,
    CostlyWord,
    PairMetrics,
    Slice,
    SliceMetrics,
    TokenizerMetrics,
)
from workbench.comparison.span_stats import SpanStats
from workbench.config.file import Config
from workbench.errors import WorkbenchError
from workbench.tokens import Kind

_MOST_WORDS = 100
_BY_LENGTH = ("lengths", "answer starts", "answer ends")


@dataclass
class MetricBuilder:
    config: Config
    tokenizers: list[Tokenizer]
    corpus: Counts
    by_tokenizer: list[Counts]
    spans: SpanStats | None

    def build(self, share: float | None, sample: int | None, notices: list[str]) -> ComparisonData:
        corpus, options = self.corpus, self.config.compare
        return ComparisonData(
            source=self.config.data.source,
            share=share,
            sample=sample,
            **dict(self._size_of(None)),
            by=options.by,
            reference=None if self._reference is None else corpus.labels[self._reference],
            context_length=options.context_length,
            width=options.width,
            slices={
                label: Slice(**dict(self._size_of(position)), examples=corpus.examples[label])
                for position, label in self._slices
            },
            tokenizers=[self._of_tokenizer(number) for number in range(len(self.by_tokenizer))],
            pairs=[self._of_pair(*pair) for pair in combinations(range(len(self.by_tokenizer)), 2)],
            worst_records=self.spans.records if self.spans else [],
            notices=notices,
        )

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

    def _size_of(self, position: int | None) -> CorpusSize:
        """`position` is that of a slice, here and below. None stands for the whole corpus."""
        sizes = {n: self.corpus.total(n, position) for n in ("bytes", "characters", "words")}
        return CorpusSize(records=self.corpus.total(RECORDS_BY_GROUP, position), **sizes)

    def _of_tokenizer(self, number: int) -> TokenizerMetrics:
        tokenizer, counts = self.tokenizers[number], self.by_tokenizer[number]
        whole = self._of_slice(number, None)
        slices = {label: self._of_slice(number, position) for position, label in self._slices}
        all_trips = self.spans.round_trips if self.spans else {}
        trips = {cause: found for (whose, cause), found in all_trips.items() if whose == number}
        findings = findings_of(tokenizer, counts, trips)
        premiums = [
            of_slice.premium for of_slice in slices.values() if of_slice.premium is not None
        ]
        worst_by = "premium" if premiums else "change" if number else "fertility"
        values = {label: getattr(of_slice, worst_by) for label, of_slice in slices.items()}
        ranked = {label: value for label, value in values.items() if value is not None}
        return TokenizerMetrics(
            **whole.model_dump(exclude_unset=True),
            name=tokenizer.name,
            fingerprint=tokenizer.fingerprint,
            engine=tokenizer.engine,
            loses_text=any(f.level == "fail" for f in findings if f.check in LOSING),
            vocab_size=tokenizer.vocab_size_with(whole.vocabulary_used),
            tokens_saved=self.by_tokenizer[0].total(TOKENS_BY_GROUP) - whole.tokens,
            megabytes_per_second=ratio(self.corpus.total("bytes") / 1e6, counts.seconds),
            gini=formulas.gini(premiums) if premiums else None,
            worst_slice=max(ranked, key=ranked.__getitem__, default=None),
            worst_slice_by=worst_by,
            slices=slices,
            findings=findings,
            costly_words=self._costly_words(number),
            histograms={
                name: [
                    histogram.slices.tolist(),
                    histogram.keys.tolist(),
                    histogram.counts.tolist(),
                ]
                for name in _BY_LENGTH
                if (histogram := counts.counts.get(name))
            },
        )

    def _of_slice(self, number: int, position: int | None) -> SliceMetrics:
        counts, size = self.by_tokenizer[number], self._size_of(position)
        groups, _ = self.corpus.counts[RECORDS_BY_GROUP].within(position)
        by_group = counts.counts[TOKENS_BY_GROUP].within(position)
        baseline = self.by_tokenizer[0].counts[TOKENS_BY_GROUP].within(position)
        tokens, baseline_tokens = int(by_group[1].sum()), int(baseline[1].sum())
        _, uses = counts.counts["ids"].within(position)
        kinds, amounts = counts.counts["kinds"].within(position)
        by_kind = dict(zip(kinds.tolist(), amounts.tolist(), strict=True))
        seed = self.config.compare.sample_seed
        metrics = SliceMetrics(
            tokens=tokens,
            change=ratio(tokens - baseline_tokens, baseline_tokens),
            interval=formulas.paired_interval(groups, by_group, baseline, seed) if number else None,
            bytes_per_token=ratio(size.bytes, tokens),
            characters_per_token=ratio(size.characters, tokens),
            fertility=ratio(tokens, size.words),
            continued_words=self._span_ratio(f"continued {number}", "words", position),
            vocabulary_used=len(uses),
            shannon_efficiency=formulas.efficiency(uses, 1),
            renyi_efficiency=formulas.efficiency(uses, formulas.RENYI_ORDER),
            kinds={str(kind): ratio(by_kind.get(kind, 0), tokens) for kind in Kind},
        )
        if position is not None and self._reference is not None:
            aligned = counts.counts["aligned"]
            metrics.premium = formulas.premium(
                aligned.within(position), aligned.within(self._reference)
            )
        if "with loss" in counts.counts:
            rendered = int(np.dot(*counts.counts["lengths"].within(position)))
            metrics.template_overhead = ratio(
                rendered - counts.total("content", position), rendered
            )
            metrics.loss_share = ratio(counts.total("with loss", position), rendered)
        return metrics

    def _span_ratio(self, part: str, whole: str, position: int | None) -> float | None:
        if self.spans is None:
            return None
        counts = self.spans.counts
        if position is not None:
            if (label := self.corpus.labels[position]) not in counts.labels:
                return None
            position = counts.labels.index(label)
        return ratio(counts.total(part, position), counts.total(whole, position))

    def _of_pair(self, one: int, other: int) -> PairMetrics:
        names = f"both {one} {other}", f"either {one} {other}"
        return PairMetrics(
            one=self.tokenizers[one].name,
            other=self.tokenizers[other].name,
            agreement=self._span_ratio(*names, None),
            agreement_by_slice={label: self._span_ratio(*names, n) for n, label in self._slices},
            identical=self.by_tokenizer[one].digests == self.by_tokenizer[other].digests,
        )

    def _costly_words(self, number: int) -> list[CostlyWord]:
        if self.spans is None or not number:
            return []
        words, places, splits = self.spans.words, self.spans.places, self.spans.splits
        extra = {word: words[word][1 + number] - words[word][1] for word in places}
        costliest = sorted((w for w in extra if extra[w] > 0), key=lambda w: (-extra[w], w))
        return [
            CostlyWord(
                word=w, count=words[w][0], extra_tokens=extra[w], splits=splits[w], place=places[w]
            )
            for w in costliest[:_MOST_WORDS]
        ]


def for_model(data: ComparisonData, context_length: int, width: int) -> ComparisonData:
    """A copy with the metrics that depend on the model. They need no new pass over the data."""
    tokenizers = []
    for tokenizer in data.tokenizers:
        tables = {
            n: SliceCounts(*np.array(columns, np.int64))
            for n, columns in tokenizer.histograms.items()
        }
        slices = {
            label: part.model_copy(update=_at_context(tables, position, context_length))
            for position, (label, part) in enumerate(tokenizer.slices.items())
        }
        changes = {"slices": slices, "embedding_parameters": tokenizer.vocab_size * width}
        tokenizers.append(
            tokenizer.model_copy(update=changes | _at_context(tables, None, context_length))
        )
    model = {"context_length": context_length, "width": width}
    return data.model_copy(update={**model, "tokenizers": tokenizers})


def _at_context(
    tables: dict[str, SliceCounts], position: int | None, context: int
) -> dict[str, Any]:
    def records_over(name: str, length: int) -> int:
        return formulas.beyond(*tables[name].within(position), length)["records_over"]

    lengths = tables["lengths"].within(position)
    metrics = {"lengths": formulas.percentiles(*lengths), **formulas.beyond(*lengths, context)}
    if "answer starts" in tables:
        off, cut = records_over("answer starts", context - 1), records_over("answer ends", context)
        metrics |= {"answers_cut_off": off, "answers_cut_short": cut - off}
    return metrics
