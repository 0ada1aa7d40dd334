"""One streaming pass over the corpus for all tokenizers whose tallies are not known yet."""

import copy
import hashlib
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import Any, Protocol

from workbench.backends import Frame, Tokenizer, TokenizerConfig, WordTokenizer
from workbench.backends.accelerator import MISMATCH, EngineError
from workbench.backends.fitting import fit_all
from workbench.backends.loading import Portable
from workbench.chat import Chat, for_chat
from workbench.comparison import vocabularies
from workbench.comparison.closeup import CloseUp, look_closely
from workbench.comparison.counting import markers_of
from workbench.comparison.differences import first_difference
from workbench.comparison.figures import Figures, Tallies
from workbench.comparison.parts import Counting
from workbench.comparison.result import Comparison
from workbench.comparison.sample import TextSample
from workbench.comparison.tally import Tally
from workbench.config import Config
from workbench.data import Batch, Dataset
from workbench.data.ledger import Ledger
from workbench.data.splits import Splitter
from workbench.errors import UsageError, WorkbenchError
from workbench.execution import IN_PYTHON, MOSTLY_NATIVE, Workers
from workbench.paths import absolute
from workbench.progress import OnProgress, Progress, quietly

_SECONDS_BETWEEN_RESULTS = 2


class Store(Protocol):
    """The tallies of earlier runs."""

    def get(self, key: str, /) -> Tally | None: ...

    def __setitem__(self, key: str, tally: Tally, /) -> None: ...


@dataclass
class Compare:
    config: Config
    workers: Workers = field(default_factory=Workers)
    on_progress: OnProgress = quietly
    on_result: Callable[[Comparison], None] | None = None  # hears of results so far
    known: Store = field(default_factory=dict[str, Tally])
    load: Callable[[TokenizerConfig], Tokenizer] = TokenizerConfig.load

    def run(self) -> Comparison:
        self._prepare()
        try:
            return self._stream()
        except EngineError:
            entries = [entry.accelerated(False) for entry in self.config.tokenizers]
            self.config = self.config.but(tokenizers=entries)
            self._prepare()
            self._notices.append(f"{MISMATCH} All records were counted again.")
            return self._stream()

    def glance(self, size: int) -> Comparison:
        """On the first records only. Its `share` is 1 if those are all there are."""
        self._prepare(fit=False)
        first, scale = self._dataset.head(size, (*self._others, *self._split_fields))
        self._fit([first])
        counter = self._counter(list(range(len(self._tokenizers))))
        part = counter.count(first, 0)
        if part.failure:
            raise WorkbenchError("Record {}: {}".format(*part.failure))
        if part.corpus is None:  # a bad row, which the ledger words
            Ledger().add(part.receipt)
        assert part.corpus
        close = part.close or look_closely(part.sample.texts, self._tokenizers)
        tallies = [Tally() for _ in range(len(part.own) + 1)]
        for tally, own in zip(tallies, [part.corpus, *part.own.values()], strict=True):
            tally.add(own, 0)
        result = self._result(
            tallies[0], tallies[1:], close, 1 / scale if scale else None, part.sample
        )
        return self._completed(result, tallies[1:]) if scale == 1 else result

    def _prepare(self, fit: bool = True) -> None:
        # A cluster's workers start in another folder.
        self.config = config = self.config.with_paths(absolute)
        options = config.compare
        config.require_tokenizers()
        if options.aligned_by and not options.by:
            raise UsageError("With --aligned-by, also name the field of the languages, with --by.")
        self._reread: dict[int, Batch] = {}
        self._dataset = dataset = Dataset(config.data)
        self._frames = list(map(Frame.of, dataset.selection.preparations.values()))
        self._by = options.by and dataset.field(options.by, "--by")
        self._aligned_by = options.aligned_by and dataset.field(options.aligned_by, "--aligned-by")
        self._others = tuple(filter(None, [self._by, self._aligned_by]))
        self._entries = [
            entry.but(parse_special=None)
            if config.data.chat and "parse_special" in entry.options
            else entry
            for entry in config.tokenizers
        ]
        self._tokenizers = list(map(self.load, self._entries))
        self._notices = [f"{t.name}: {notice}" for t in self._tokenizers for notice in t.notices]
        self._for_chat: dict[int, Portable] = {}
        for number, entry in enumerate(self._entries) if config.data.chat else ():
            try:
                Chat(tokenizer := self.load(for_chat(entry)), config.export.train_on)
                self._for_chat[number] = Portable(for_chat(entry), tokenizer)
            except WorkbenchError as fault:
                self._notices.append(f"{fault} Its figures are for the messages' text alone.")
        if fit:
            self._fit(
                dataset.reported("Fitting vocabularies", self.on_progress, *self._split_fields)
            )

    @property
    def _split_fields(self) -> tuple[str, ...]:
        return self.config.splitting.of(self._dataset).fields

    def _fit(self, batches: Iterable[Batch]) -> None:
        """Only a vocabulary with a limit has unknown words, so only that has to be fitted."""
        copies: dict[int, Any] = {
            n: copy.copy(t) for n, t in enumerate(self._tokenizers) if _needs_fitting(t)
        }
        if copies:
            fit_all(list(copies.values()), batches, Splitter(self.config.splitting, self._dataset))
        self._tokenizers = [copies.get(n, t) for n, t in enumerate(self._tokenizers)]

    def _counter(self, wanted: list[int]) -> Counting:
        return Counting(
            [
                Portable(*pair, with_vocabulary=True)
                for pair in zip(self._entries, self._tokenizers, strict=True)
            ],
            [markers_of(tokenizer, self.config) for tokenizer in self._tokenizers],
            self._for_chat,
            wanted,
            self._frames,
            self._by,
            self._aligned_by,
            self.config,
        )

    def _key(self, *about: Any) -> str | None:
        """None for a stream, which may have changed unseen."""
        files, options = self._dataset.source.files.values(), self.config.compare
        stamps = [
            (str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files
        ]
        parts = (
            stamps,
            self.config.data,
            self._others,
            options.sample_seed,
            self.config.export.train_on,
            about,
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest() if stamps else None

    def _stream(self) -> Comparison:
        keys = [
            self._key(t.whole_fingerprint, markers_of(t, self.config)) for t in self._tokenizers
        ]
        own = [self.known.get(key) if key else None for key in keys]
        wanted = [number for number, tally in enumerate(own) if tally is None]
        tallies = [tally or Tally() for tally in own]
        corpus, sample = Tally(), TextSample()
        close = CloseUp() if self.config.compare.full else None
        ledger, told = self._dataset.new_pass(), time.monotonic()
        shards = enumerate(self._dataset.shards(self._others))
        is_light = not (close or self._for_chat or self._dataset.source.is_scattered) and all(
            self._tokenizers[n].releases_gil for n in wanted
        )
        threads = MOSTLY_NATIVE if is_light else IN_PYTHON
        for part in self.workers.map(self._counter(wanted), shards, threads_up_to=threads):
            first = ledger.add(part.receipt)
            if part.engine_has_erred:
                raise EngineError(MISMATCH)
            if part.failure:
                raise WorkbenchError(
                    f"Record {first + part.failure[0]}, in {part.receipt.origin}: {part.failure[1]}"
                )
            if part.corpus:
                corpus.add(part.corpus, first)
                sample.add(part.sample, first)
                for number, tally in part.own.items():
                    tallies[number].add(tally, first)
                if close and part.close:
                    close.add(part.close, first)
            self.on_progress(ledger.progress("Counting"))
            is_due = time.monotonic() - told > _SECONDS_BETWEEN_RESULTS and ledger.share != 1
            if self.on_result and is_due and corpus.labels and len(wanted) == len(own):
                with suppress(WorkbenchError):  # the reference slice may be yet to come
                    self.on_result(self._result(corpus, tallies, close, ledger.share or 0, None))
                told = time.monotonic()
        ledger.require_some()
        for number in wanted:
            if key := keys[number]:
                self.known[key] = tallies[number]
        self.on_progress(Progress("Looking closely"))
        close = close or look_closely(sample.texts, self._tokenizers)
        return self._completed(self._result(corpus, tallies, close, 1, sample), tallies)

    def _result(
        self,
        corpus: Tally,
        own: list[Tally],
        close: CloseUp | None,
        share: float | None,
        sample: TextSample | None,
    ) -> Comparison:
        figures = Tallies(self.config, self._tokenizers, corpus, own, close).figures()
        is_all = self.config.compare.full or (sample is not None and sample.is_everything)
        looked_at = figures["records"] if is_all else sample.records if sample else 0
        about = {
            "source": self.config.data.source,
            "share": share,
            "sample": None if is_all else looked_at,
        }
        return Comparison(about | figures | {"notices": [*self._dataset.notices(), *self._notices]})

    def _completed(self, result: Comparison, tallies: list[Tally]) -> Comparison:
        entries = list(map(vocabularies.Entries, self._tokenizers)) if len(tallies) > 1 else []
        for (one, other), pair in zip(
            combinations(range(len(tallies)), 2), result.data["pairs"], strict=True
        ):
            pair |= vocabularies.relation(entries[one], entries[other])
            pair["first_difference"] = (
                None if pair["identical"] else self._first_difference(one, other, tallies)
            )
        return result

    def _first_difference(self, one: int, other: int, tallies: list[Tally]) -> Figures | None:
        """In the first shard whose digests differ, the first token that does."""
        pairs = zip(tallies[one].digests, tallies[other].digests, strict=True)
        ordinal = next(number for number, (mine, theirs) in enumerate(pairs) if mine != theirs)
        if ordinal not in self._reread:
            batches = Dataset(self.config.data).batches()
            self._reread = {ordinal: next(islice(batches, ordinal, None))}
        pair = self._tokenizers[one], self._tokenizers[other]
        return first_difference(*pair, self._reread[ordinal], self._frames)


def _needs_fitting(tokenizer: Tokenizer) -> bool:
    if not isinstance(tokenizer, WordTokenizer) or tokenizer.vocabulary:
        return False
    return tokenizer.is_capped or tokenizer.options.min_count > 1
