"""A comparison: one streaming pass over the corpus, for all tokenizers at once."""

import copy
import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations, islice
from typing import Any, Protocol

import numpy as np

from workbench.backends import Affixes, Tokenizer, load_entry
from workbench.backends.loading import PicklableTokenizer
from workbench.chat import Chat, for_chat
from workbench.comparison.comparison import Comparison
from workbench.comparison.count_batch import SlicedBatch, count_corpus, count_tokens
from workbench.comparison.counts import Counts
from workbench.comparison.metrics import MetricBuilder
from workbench.comparison.pairs import Entries, add_vocabulary_metrics, first_difference
from workbench.comparison.results import Difference
from workbench.comparison.sample import TextSample
from workbench.comparison.span_stats import SpanStats, measure_spans
from workbench.config import Config, TokenizerConfig, WorkerOptions
from workbench.data import Batch, Dataset
from workbench.data.splits import Splitter, Splitting
from workbench.errors import Message, Option, UsageError, WorkbenchError
from workbench.paths import absolute
from workbench.pipeline.encoders import Encoder, encoder_for
from workbench.pipeline.fitting import fit_on_dataset, fit_vocabularies
from workbench.pipeline.loop import process_batch, process_shards, with_engine_fallback
from workbench.pipeline.special_tokens import SpecialIds, SpecialTokenChoice
from workbench.pipeline.workers import IN_PYTHON, MOSTLY_NATIVE, Pool
from workbench.progress import OnProgress, Progress, no_progress

_SECONDS_BETWEEN_RESULTS = 2


class CountCache(Protocol):
    """The counts of earlier runs, so that adding a tokenizer does not count the others again."""

    def get(self, key: str, /) -> Counts | None: ...

    def __setitem__(self, key: str, counts: Counts, /) -> None: ...


@dataclass
class Totals:
    """What has been counted, in one shard or in all so far."""

    corpus: Counts = field(default_factory=Counts)
    by_tokenizer: dict[int, Counts] = field(default_factory=dict)  # by the tokenizer's position
    sample: TextSample = field(default_factory=TextSample)
    spans: SpanStats | None = None

    def add(self, later: "Totals", first_record: int) -> None:
        self.corpus.add(later.corpus, first_record)
        self.sample.add(later.sample, first_record)
        for number, counts in later.by_tokenizer.items():
            self.by_tokenizer.setdefault(number, Counts()).add(counts, first_record)
        if later.spans:
            self.spans = self.spans or SpanStats()
            self.spans.add(later.spans, first_record)


@dataclass(frozen=True)
class ShardCounter:
    """The work on one shard."""

    config: Config
    encoders: list[Encoder[Any]]
    added_ids: list[SpecialIds]
    for_chat: dict[int, PicklableTokenizer]
    by: str | None
    aligned_by: str | None
    skipped: frozenset[int] = frozenset()  # the tokenizers whose counts are cached

    def __call__(self, batch: Batch, position: int) -> Totals:
        sliced = SlicedBatch(batch, self.encoders[0].affixes, self.by, self.aligned_by)
        totals = Totals(count_corpus(sliced))
        for number, encoder in enumerate(self.encoders):
            if number not in self.skipped:
                for_chat = self.for_chat.get(number)
                chat = Chat(for_chat.get(), self.config.export.train_on) if for_chat else None
                totals.by_tokenizer[number] = count_tokens(
                    encoder, sliced, self.added_ids[number], chat
                )
        if self.config.compare.full:
            texts = TextSample.texts_of(sliced, np.arange(len(batch)))
            totals.spans = measure_spans(texts, [encoder.source.get() for encoder in self.encoders])
        else:
            totals.sample = TextSample.of(sliced, self.config.compare.sample_seed, position)
        return totals


@dataclass
class Compare:
    config: Config
    workers: WorkerOptions = field(default_factory=WorkerOptions)
    on_progress: OnProgress = no_progress
    on_result: Callable[[Comparison], None] | None = None  # gets the results so far, now and then
    cache: CountCache = field(default_factory=dict[str, Counts])
    load: Callable[[TokenizerConfig], Tokenizer] = load_entry

    def run(self) -> Comparison:
        return with_engine_fallback(self.config, self._count_all)

    def preview(self, size: int) -> Comparison:
        """On the first `size` bytes. Its `share` is 1 if those are all the data."""
        self._prepare(self.config, [])
        splitter = Splitter(Splitting.from_options(self.config.export), self._dataset)
        first, scale = self._dataset.head(size, (*self._others, *splitter.splitting.fields))
        if to_fit := self._copies_to_fit():
            fit_vocabularies(to_fit, [first], splitter)
        totals = Totals()
        totals.add(process_batch(self._counter(), first), 0)
        totals.spans = totals.spans or measure_spans(totals.sample.texts, self._tokenizers)
        result = self._result(totals, 1 / scale if scale else None)
        return self._with_pairs(result, totals) if scale == 1 else result

    def _prepare(self, config: Config, notices: list[str]) -> None:
        self.config = config = config.with_paths(absolute)  # a cluster's workers start elsewhere
        options = config.compare
        config.require_tokenizers()
        if options.aligned_by and not options.by:
            raise UsageError(
                "With ",
                Option("aligned_by"),
                ", also name the field of the languages with ",
                Option("by"),
                ".",
            )
        self._reread: dict[int, Batch] = {}
        self._dataset = dataset = Dataset(config.data)
        self._affixes = list(map(Affixes.of, dataset.selection.preparations.values()))
        self._by = options.by and dataset.field(options.by, "by")
        self._aligned_by = options.aligned_by and dataset.field(options.aligned_by, "aligned_by")
        self._others = tuple(filter(None, [self._by, self._aligned_by]))
        self._entries = [
            entry.replace(parse_special=None)
            if config.data.chat and "parse_special" in entry.options
            else entry
            for entry in config.tokenizers
        ]
        self._tokenizers = list(map(self.load, self._entries))
        self._notices = [f"{t.name}: {notice}" for t in self._tokenizers for notice in t.notices]
        self._notices += notices
        self._for_chat = self._load_for_chat() if config.data.chat else {}

    def _load_for_chat(self) -> dict[int, PicklableTokenizer]:
        loaded = {}
        for number, entry in enumerate(self._entries):
            try:
                Chat(tokenizer := self.load(for_chat(entry)), self.config.export.train_on)
                loaded[number] = PicklableTokenizer(for_chat(entry), tokenizer)
            except WorkbenchError as error:
                self._notices.append(
                    Message(error.message, " Its metrics are for the messages' text alone.")
                )
        return loaded

    def _copies_to_fit(self) -> list[Tokenizer]:
        """Fitting takes a pass over the data, so it is skipped where the vocabulary would be
        exactly the words that are counted."""
        splitting = Splitting.from_options(self.config.export).of(self._dataset)
        may_hold_out = any(t.needs_vocabulary for t in self._tokenizers) and splitting.may_hold_out(
            self._dataset
        )
        copies = {
            number: copy.copy(tokenizer)
            for number, tokenizer in enumerate(self._tokenizers)
            if tokenizer.needs_vocabulary
            and (may_hold_out or tokenizer.leaves_out_words or tokenizer.options.reserved_tokens)
        }
        self._tokenizers = [copies.get(n, original) for n, original in enumerate(self._tokenizers)]
        return list(copies.values())

    def _counter(self) -> ShardCounter:
        encoders, added_ids = [], []
        for entry, tokenizer in zip(self._entries, self._tokenizers, strict=True):
            picklable = PicklableTokenizer(entry, tokenizer, with_vocabulary=True)
            encoders.append(encoder_for(picklable, self._affixes))
            if self.config.data.chat:
                added_ids.append(SpecialIds((), ()))
            else:
                added_ids.append(SpecialTokenChoice(tokenizer, self.config.export).for_counting())
        return ShardCounter(
            self.config, encoders, added_ids, self._for_chat, self._by, self._aligned_by
        )

    def _cache_keys(self, counter: ShardCounter) -> dict[int, str]:
        """Empty for data that is not in files, since that may have changed unseen."""
        paths, config = self._dataset.source.files.values(), self.config
        if not paths:
            return {}
        stamps = [(str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in paths]
        shared = (
            stamps,
            config.data,
            self._others,
            config.compare.sample_seed,
            config.export.train_on,
        )
        about = ((shared, t.whole_fingerprint) for t in self._tokenizers)
        return {
            number: hashlib.sha256(repr(parts).encode()).hexdigest()
            for number, parts in enumerate(zip(about, counter.added_ids, strict=True))
        }

    def _count_all(self, config: Config, notices: list[str]) -> Comparison:
        self._prepare(config, notices)
        dataset = self._dataset
        fit_on_dataset(self._copies_to_fit(), dataset, config, self.on_progress)
        counter = self._counter()
        keys = self._cache_keys(counter)
        cached = {number: counts for number, key in keys.items() if (counts := self.cache.get(key))}
        counter = replace(counter, skipped=frozenset(cached))
        is_native = all(t.releases_gil for n, t in enumerate(self._tokenizers) if n not in cached)
        needs_python = config.compare.full or self._for_chat or dataset.source.is_scattered
        totals, reported = Totals(), time.monotonic()
        with Pool(
            self.workers, MOSTLY_NATIVE if is_native and not needs_python else IN_PYTHON
        ) as pool:
            for first_record, of_shard in process_shards(
                dataset, counter, self._others, pool, "Counting", self.on_progress
            ):
                totals.add(of_shard, first_record)
                share = dataset.stats.share
                is_due = time.monotonic() - reported > _SECONDS_BETWEEN_RESULTS and share != 1
                if self.on_result and is_due and not cached:
                    with suppress(WorkbenchError):  # the reference slice may be yet to come
                        self.on_result(self._result(totals, share or 0))
                    reported = time.monotonic()
        for number in keys.keys() - cached.keys():
            self.cache[keys[number]] = totals.by_tokenizer[number]
        totals.by_tokenizer |= cached
        self.on_progress(Progress("Measuring spans"))
        totals.spans = totals.spans or measure_spans(totals.sample.texts, self._tokenizers)
        return self._with_pairs(self._result(totals, 1), totals)

    def _result(self, totals: Totals, share: float | None) -> Comparison:
        sampled: int | None = totals.sample.records if totals.spans else 0
        if self.config.compare.full or (totals.spans and totals.sample.is_everything):
            sampled = None
        counts = [totals.by_tokenizer[number] for number in range(len(self._tokenizers))]
        builder = MetricBuilder(self.config, self._tokenizers, totals.corpus, counts, totals.spans)
        return Comparison(builder.build(share, sampled, [*self._dataset.notices(), *self._notices]))

    def _with_pairs(self, result: Comparison, totals: Totals) -> Comparison:
        entries = list(map(Entries, self._tokenizers)) if result.data.pairs else []
        positions = combinations(range(len(entries)), 2)
        for (one, other), pair in zip(positions, result.data.pairs, strict=True):
            add_vocabulary_metrics(pair, entries[one], entries[other])
            pair.first_difference = (
                None if pair.identical else self._first_difference(one, other, totals)
            )
        return result

    def _first_difference(self, one: int, other: int, totals: Totals) -> Difference | None:
        """The first token that differs, in the first shard whose digests do."""
        digests = zip(
            totals.by_tokenizer[one].digests, totals.by_tokenizer[other].digests, strict=True
        )
        position = next(n for n, (mine, theirs) in enumerate(digests) if mine != theirs)
        if position not in self._reread:
            batches = Dataset(self.config.data).batches()
            self._reread = {position: next(islice(batches, position, None))}
        pair = self._tokenizers[one], self._tokenizers[other]
        return first_difference(*pair, self._reread[position], self._affixes)
