"""A source with its text fields, filters and preparation. All records are read through this."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from workbench.config import Preparation
from workbench.config.data import EVERY_FIELD, DataOptions
from workbench.data.blocks import Block, Rows, reading_errors
from workbench.data.conversations import SHAPES, conversation_field, unused_inputs
from workbench.data.fields import (
    MISSING,
    SPLIT,
    Row,
    is_label,
    likeliest_text,
    spelled_as_in,
    steps_of,
    text_by_path,
    value_at,
)
from workbench.data.filters import Filter
from workbench.data.sampling import Sample
from workbench.data.shards import Batch, Record, Selection, Shard
from workbench.data.sources import open_source
from workbench.data.sources.base import Source
from workbench.data.stats import ReadStats
from workbench.errors import Message, Option, UsageError, WorkbenchError, joined
from workbench.tokens.columns import text_bytes

_ROWS_TO_JUDGE_BY = 500


class Dataset:
    def __init__(self, options: DataOptions, source: Source | None = None) -> None:
        self.options = options
        self.source = source or open_source(options)
        self.stats = ReadStats()  # of the latest pass
        self.stopped_at_limit = False  # in the latest pass

    @cached_property
    def _first(self) -> tuple[Block, Rows]:
        """The first block that has rows."""
        stats = ReadStats(self.options.skip_bad_rows)
        for block in self.source.blocks(None):
            with reading_errors(block.origin):
                rows = block.load()
            if len(rows):
                return block, rows
            stats.add(Shard(block, Selection({}, (), "")).read().stats)
        raise WorkbenchError(joined([f"{self.options.source} has no records.", *stats.notices(3)]))

    @cached_property
    def _later(self) -> list[Row]:
        """The first rows of some other files. Errors there are left for the full pass to report."""
        found: list[Row] = []
        for blocks in self.source.other_first_blocks():
            with suppress(WorkbenchError), reading_errors("A file"):
                for rows in (block.load() for block in islice(blocks, 1)):
                    found += rows.dicts(range(min(len(rows), _ROWS_TO_JUDGE_BY)))
        return found

    @cached_property
    def other_paths(self) -> list[str]:
        """The fields that only other files' first rows have."""
        return [path for path in text_by_path(self._later) if path not in self.paths]

    @cached_property
    def preview(self) -> list[Row]:
        _, rows = self._first
        with reading_errors(self.options.source):
            return rows.dicts(range(min(len(rows), _ROWS_TO_JUDGE_BY)))

    @cached_property
    def paths(self) -> list[str]:
        """The fields that the first rows have."""
        return [*text_by_path(self.preview), *self._first[0].constants]

    def has(self, name: str) -> bool:
        path, (_, rows) = spelled_as_in(self.paths, name), self._first
        if path in self.paths or (path and any(v is not MISSING for v in rows.values(path))):
            return True
        return bool(path) and any(value_at(row, path) is not MISSING for row in self._later)

    def field(self, name: str, option: str = "fields") -> str:
        """The field that `name` means."""
        if self.has(name):
            return spelled_as_in(self.paths, name)
        block, _ = self._first
        offered = [path for path in [*self.paths, *self.other_paths] if path not in block.constants]
        raise WorkbenchError(
            f'{self.options.source} has no field "{name}". Its fields are: {", ".join(offered)}. '
            "Choose one with ",
            Option(option),
            ".",
        )

    @cached_property
    def fields(self) -> list[str]:
        """The text fields."""
        if self.options.chat:
            return [self._conversation_field()]
        chosen = list(dict.fromkeys(map(self.field, self.options.fields)))
        return chosen or [likeliest_text(text_by_path(self.preview), self.options.source)]

    def _conversation_field(self) -> str:
        options = self.options
        if len(options.fields) > 1 or any(how.non_defaults() for how in options.prepare.values()):
            raise UsageError(
                "Conversations are read as they are: from one field, with no preparation."
            )
        name = (
            self.field(options.fields[0]) if options.fields else conversation_field(self.preview[0])
        )
        if name is None:
            raise WorkbenchError(
                f"{options.source} does not look like conversations. Those have ",
                SHAPES,
                f". Its fields are: {', '.join(self.preview[0])}.",
            )
        return name

    @cached_property
    def kept_fields(self) -> list[str]:
        """The other fields that an export includes."""
        if self.options.keep is not None:
            names = filter(None, self.options.keep)
            return list(dict.fromkeys(map(self._field_to_keep, names)))
        return self.label_fields

    def _field_to_keep(self, name: str) -> str:
        is_late = not self.has(name) and self.has_anywhere(name)
        return name if is_late else self.field(name, "keep")

    def _field_to_filter(self, name: str) -> str:
        """Only a label is looked for in all the data, so that a misspelt name fails at once."""
        is_late = is_label(name) and not self.has(name) and self.has_anywhere(name)
        return name if is_late else self.field(name, "filters")

    def has_anywhere(self, name: str) -> bool:
        """Whether any record has the field. This may read all the data."""
        if self.has(name):
            return True
        if self.source.is_remote:  # a dataset on the Hub has the same columns throughout
            return False
        for block in self.source.blocks(frozenset([name, steps_of(name)[0]])):
            with reading_errors(block.origin):
                if any(value is not MISSING for value in block.load().values(name)):
                    return True
        return False

    @property
    def label_fields(self) -> list[str]:
        """The label fields of the first rows. An export adds any that appear later."""
        table = self._first[1].table
        names = dict.fromkeys(chain(*table)) if isinstance(table, list) else table.column_names
        names = dict.fromkeys(chain(names, *self._later))
        return [name for name in names if is_label(name) and name not in self.fields]

    @cached_property
    def selection(self) -> Selection:
        options = self.options
        by_field = {
            self.field(name, "prepare"): preparation
            for name, preparation in options.prepare.items()
            if name != EVERY_FIELD
        }
        usual = options.prepare.get(EVERY_FIELD, Preparation())
        filters = [Filter.parse(condition) for condition in options.filters]
        return Selection(
            {path: by_field.get(path, usual) for path in self.fields},
            tuple(replace(f, field=self._field_to_filter(f.field)) for f in filters),
            options.join,
            options.chat,
        )

    def choices(self) -> list[str]:
        """Notices about what was chosen automatically, such as the text field."""
        if self.options.chat and (unused := unused_inputs(self.preview, self.fields[0])):
            return [
                *self.source.notices,
                f'The field "{unused[0]}" is no part of the conversations.',
            ]
        has_choice = len(self.paths) - len(self._first[0].constants) > 1
        if self.options.fields or self.options.chat or not has_choice or self.fields == ["text"]:
            return self.source.notices
        guessed = Message(
            f'The text is the field "{self.fields[0]}". Choose another with ', Option("fields"), "."
        )
        if conversation_field(self.preview[0]):
            guessed = Message(guessed, " To render conversations, use ", Option("chat", True), ".")
        return [*self.source.notices, guessed]

    def notices(self, listed: int = 20) -> list[str]:
        """The choices, and what the latest pass found."""
        none_passed = self.options.filters and self.stats.records and not self.stats.kept
        filtered = ["No record passes the filters."] if none_passed else []
        return [*self.choices(), *self.stats.notices(listed), *filtered]

    def shards(self, others: tuple[str, ...] | None = ()) -> Iterator[Shard]:
        """The shards, in order. `others` are the fields to read beside the text; None reads all."""
        limit, others = self.options.limit, None if self.options.chat else others
        columns = None if others is None else self.selection.columns(others)
        taken, finished = Counter[str | None](), set[str | None]()
        self.stopped_at_limit = False
        for block in self.source.blocks(columns, finished):
            if limit is None:
                yield Shard(block, self.selection)
                continue
            split = block.constants.get(SPLIT) if self.source.limits_each_split else None
            yield (shard := Shard(block, self.selection, limit - taken[split]))
            taken[split] += len(shard.read())
            if taken[split] == limit:
                self.stopped_at_limit = True
                finished.update([split] if split else [None, *self.source.splits])

    @property
    def _most_records(self) -> float:
        return (self.options.limit or np.inf) * max(1, len(self.source.splits))

    def new_pass(self) -> ReadStats:
        self.stats = ReadStats(self.options.skip_bad_rows)
        return self.stats

    def batches(self, others: tuple[str, ...] | None = ()) -> Iterator[Batch]:
        """Every record, in order. A bad row stops the pass after the records before it."""
        stats = self.new_pass()
        for shard in self.shards(others):
            batch = shard.read()
            batch.numbers += stats.records
            if batch.stats.kept_before_bad and not stats.skip_bad_rows:
                yield batch.take(slice(batch.stats.kept_before_bad))
            stats.add(batch.stats)
            if len(batch):
                yield batch

    def head(self, size: int, others: tuple[str, ...] | None = ()) -> tuple[Batch, float | None]:
        """The first records, up to about `size` bytes; and all records / those records, if
        known."""
        first = next(self.batches(others), None)
        if first is None:
            self.stats.require_some()
        assert first is not None
        sizes = sum(text_bytes(texts)[1] for texts in first.texts.values())
        head = first.take(slice(max(1, int(np.searchsorted(sizes, size)) - 1)))
        share = first.stats.share
        total = min(len(first) / share, self._most_records) if share else None
        return head, total / len(head) if total else None

    def records_of(self, batch: Batch) -> list[Record]:
        return batch.records(with_file=self.source.file_count > 1)

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches(None):
            yield from self.records_of(batch)

    def record(self, number: int) -> Record:
        for batch in self.batches(None):
            if number <= batch.numbers[-1]:
                for record in self.records_of(batch.take(np.flatnonzero(batch.numbers == number))):
                    return record
                break
        raise WorkbenchError(
            f"There is no record {number}, or a filter drops it. They count from 0."
        )

    def sample(self, size: int, seed: int = 0) -> list[Record]:
        """Records drawn from the whole dataset, in their order."""
        sample = Sample[Record](size, seed)
        for batch in self.batches(None):
            self.offer(sample, batch)
        return sample.items()

    def offer(self, sample: Sample[Record], batch: Batch) -> None:
        wanted = np.flatnonzero(sample.wants(batch.numbers))
        sample.add(batch.numbers[wanted], self.records_of(batch.take(wanted)))

    def count_all(self) -> int | None:
        """How many records the source has before filters and the limit. None if it can't be
        read."""
        everything = self.options.replace(limit=None, filters=(), prepare={}, skip_bad_rows=True)
        with suppress(WorkbenchError):
            return sum(map(len, Dataset(everything).batches()))
        return None
