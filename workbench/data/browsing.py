"""Moving to a record, searching and sampling in a dataset of any size, for the app.

Each is a generator that yields its progress, and returns its result.
"""

from collections import OrderedDict
from collections.abc import Generator, Iterator
from itertools import count

import numpy as np

from workbench.data.dataset import Dataset
from workbench.data.sampling import Sample
from workbench.data.shards import Batch, Record, Shard
from workbench.data.stats import ReadStats
from workbench.errors import WorkbenchError
from workbench.progress import Progress

_CACHED_BATCHES = 4
Move = Generator[Progress, None, Record | None]


class Browser:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.stats = ReadStats(dataset.options.skip_bad_rows)  # of the blocks seen so far
        self.is_complete = False
        self.last: int | None = None  # the highest number seen
        self._firsts: list[int] = []  # each block's first record
        self._references: dict[int, Shard] = {}
        self._cached: OrderedDict[int, Batch] = OrderedDict()
        self._stream: Iterator[tuple[int, Shard]] = enumerate(dataset.shards(None))
        self._next = 0
        self._error: WorkbenchError | None = None  # a bad row, beyond which nothing is read

    def at(self, number: int, backwards: bool = False) -> Move:
        """The record with that number. If a filter drops it, the next one in that direction."""
        block = max(0, int(np.searchsorted(self._firsts, number, "right")) - 1)
        while (batch := self._batch(block)) is not None:
            later = np.flatnonzero(batch.numbers >= number)
            if len(later) and (not backwards or batch.numbers[later[0]] == number):
                return self._record(batch, later[0])
            if len(later):
                break
            block += 1
            yield self.stats.progress("Reading")
        if not backwards:
            return None
        for earlier in range(min(block, len(self._firsts) - 1), -1, -1):
            batch = self._batch(earlier)
            if batch is not None and len(found := np.flatnonzero(batch.numbers <= number)):
                return self._record(batch, found[-1])
            yield Progress("Reading")
        return None

    def search(self, query: str, start: int) -> Move:
        """The first record from `start` on whose text contains `query`, ignoring case."""
        import pyarrow.compute as pc

        for block in count(max(0, int(np.searchsorted(self._firsts, start, "right")) - 1)):
            if (batch := self._batch(block)) is None:
                break
            has = [
                pc.match_substring(texts, query, ignore_case=True) for texts in batch.texts.values()
            ]
            found = np.any([column.to_numpy(zero_copy_only=False) for column in has], axis=0)
            if len(hits := np.flatnonzero(found & (batch.numbers >= start))):
                return self._record(batch, hits[0])
            yield Progress("Searching", self._firsts[block], share=batch.stats.share)
        return None

    def sample(self, size: int, seed: int) -> Generator[Progress, None, list[Record]]:
        sample = Sample[Record](size, seed)
        for block in count():
            if (batch := self._batch(block)) is None:
                break
            self.dataset.offer(sample, batch)
            yield Progress("Sampling", self._firsts[block], share=batch.stats.share)
        return sample.items()

    def _record(self, batch: Batch, position: int) -> Record:
        if batch.stats.share == 1 and not self._error:
            self._batch(len(self._firsts))  # to learn that this is the end
        return self.dataset.records_of(batch.take(slice(position, position + 1)))[0]

    def _batch(self, block: int) -> Batch | None:
        """A block that was seen before, or the next one. None after the last."""
        if block in self._cached:
            self._cached.move_to_end(block)
            return self._cached[block]
        is_new = block == len(self._firsts)
        if is_new and self._error:
            raise self._error
        if is_new and self.is_complete:
            return None
        shard = self._references.get(block) or self._shard(block)
        if shard is None:
            self.is_complete = True
            return None
        batch = shard.read()
        if is_new:
            self._firsts.append(self.stats.records)
            if shard.block.is_reference:
                self._references[block] = shard
            try:
                self.stats.add(batch.stats)
            except WorkbenchError as error:
                self._error = error
        if batch.stats.bad and not self.stats.skip_bad_rows:
            batch = batch.take(slice(batch.stats.kept_before_bad))
        batch.numbers += self._firsts[block]
        if is_new and len(batch):
            self.last = int(batch.numbers[-1])
        self._cached[block] = batch
        if len(self._cached) > _CACHED_BATCHES:
            self._cached.popitem(last=False)
        return batch

    @property
    def error(self) -> str | None:
        return self._error.message if self._error else None

    def _shard(self, block: int) -> Shard | None:
        if block < self._next:  # a stream can only be read again from its start
            self._stream = enumerate(self.dataset.shards(None))
        self._next = block + 1
        try:
            return next((shard for number, shard in self._stream if number == block), None)
        except WorkbenchError as error:
            self._error = error
            raise
