"""What an export will do, found by doing it on the first records."""

import copy
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import pyarrow as pa

from workbench.backends import WordTokenizer
from workbench.backends.vocabulary import Vocabulary
from workbench.bundle.formats import Layout
from workbench.bundle.formats.base import rows_of
from workbench.bundle.writer.extra_columns import ExtraColumns
from workbench.bundle.writer.plan import Plan
from workbench.bundle.writer.readme import describe_counts
from workbench.bundle.writer.rows import RowBuilder, RowCollector
from workbench.bundle.writer.shards import ShardEncoder
from workbench.bundle.writer.version_1 import notices_for_an_old_config
from workbench.data.fields import Row
from workbench.errors import Message, UsageError
from workbench.pipeline.encoded import EncodedShard, StagedShard
from workbench.pipeline.loop import process_batch
from workbench.pipeline.lost_text import LostText, describe_lost_text
from workbench.pipeline.workers import in_this_process
from workbench.progress import count_of

_TEXT_BYTES = 1 << 16
_OF_CHAT = ("refused_", "messages_", "special_strings_", "answers_", "arguments_", "rows_")


class OverflowCost(NamedTuple):
    rows: int
    records_cut: int  # or dropped
    tokens_lost: int


@dataclass
class ExportPreview:
    records: int  # in the preview
    scale: float | None  # the size of all the data / the size of those records
    tokens: int
    stored_bytes: int
    seconds: float
    lost_text: LostText
    added_tokens: tuple[list[str], list[str]]
    first_row: Row | None
    first_pieces: dict[str, list[str]]  # by column of ids
    has_true_ids: bool  # False while a vocabulary is still to be fitted
    overflows: dict[str, OverflowCost]  # for each overflow option that could be used
    notices: list[str]
    chat_warnings: list[str]

    def warnings(self) -> list[str]:
        scope = "" if self.scale == 1 else f"In the first {count_of(self.records, 'record')}: "
        return [
            Message(scope, sentence)
            for sentence in [*describe_lost_text(self.lost_text), *self.chat_warnings]
        ]


def preview_export(plan: Plan, *, measure_size: bool = True) -> ExportPreview:
    """Raises what the export would raise at its start, such as a question."""
    first, scale = plan.dataset.head(_TEXT_BYTES, plan.other_fields)
    plan = copy.copy(plan)
    if plan.fits_vocabulary:
        plan.tokenizer = copy.copy(plan.tokenizer)
    work = ShardEncoder.for_plan(plan, plan.entry, None)
    process_batch(work, first.take(slice(1)))  # so that one-time costs are not timed
    started = time.perf_counter()
    result = process_batch(work, first)
    staged = StagedShard(result.place, 0)
    notices = [*plan.notices, *notices_for_an_old_config(plan), *plan.tokenizer.notices]
    if plan.fits_vocabulary:
        plan.tokenizer.vocabulary = _placeholder_vocabulary(plan, staged.load())
        if plan.tokenizer.leaves_out_words:
            notices.append("Words that get no id are counted when the vocabulary is fitted.")

    def build(builder: RowBuilder) -> tuple[pa.RecordBatch, RowCollector]:
        collector = RowCollector(builder)
        finished = work.encoder.finish_all(builder, [staged], work.wanted, in_this_process())
        batches = [rows.serialized for _, rows in collector.rows(finished)]
        empty = pa.RecordBatch.from_pylist([], builder.layout.schema)
        return pa.concat_batches([empty, *batches]), collector

    builder = RowBuilder(plan, ExtraColumns.of(plan.extra_columns, [result.column_types]))
    rows, collector = build(builder)
    seconds = time.perf_counter() - started

    layout, piece, (before, after) = builder.layout, plan.tokenizer.piece, plan.added_ids
    first_row = rows_of(rows.slice(0, 1))[0] if len(rows) else None
    chat_counts = {name: n for name, n in collector.counts.items() if name.startswith(_OF_CHAT)}
    return ExportPreview(
        records=len(first),
        scale=scale,
        tokens=sum(len(rows[name].flatten()) for name in layout.id_columns),
        stored_bytes=_stored_size(plan, layout, rows) if measure_size else 0,
        seconds=seconds,
        lost_text=collector.lost_text,
        added_tokens=(list(map(piece, before)), list(map(piece, after))),
        first_row=first_row,
        first_pieces={
            name: list(map(piece, first_row[name].tolist()))
            for name in layout.id_columns
            if first_row
        },
        has_true_ids=not plan.fits_vocabulary,
        overflows=_overflow_costs(plan, build) if plan.options.max_length else {},
        notices=notices,
        chat_warnings=describe_counts(chat_counts),
    )


def announcements(plan: Plan) -> Iterator[str]:
    """What an export tells the user before it starts."""
    expected = preview_export(plan, measure_size=False)
    yield from plan.dataset.choices()
    for where, tokens in zip(("before", "after"), expected.added_tokens, strict=True):
        if tokens:
            yield f"Adding {' '.join(tokens)} {where} each record."
    yield from expected.notices
    yield from expected.warnings()
    if cost := expected.overflows.get(str(plan.options.overflow)):
        yield (
            f"With {plan.options.overflow}, a trial on the first "
            f"{count_of(expected.records, 'record')} gives {count_of(cost.rows, 'row')}, "
            f"{count_of(cost.records_cut, 'record')} cut or dropped, "
            f"{count_of(cost.tokens_lost, 'token')} lost."
        )


def _placeholder_vocabulary(plan: Plan, shard: EncodedShard) -> Vocabulary:
    """Every word gets an id here. Which are rare, and their true ids, depend on all the data."""
    reserved = pa.array(cast(WordTokenizer, plan.tokenizer).reserved, pa.large_string())
    found = [shard.words(number).pieces for number in range(len(plan.fields))]
    return Vocabulary.of(pa.concat_arrays([reserved, *found]).unique(), first_id=2, unknown_id=1)


def _stored_size(plan: Plan, layout: Layout, rows: pa.RecordBatch) -> int:
    with tempfile.TemporaryDirectory() as folder:
        writer = plan.format(Path(folder), "train", layout, plan.options)
        writer.write(plan.format.serialize(layout, rows))
        writer.close()
        return sum(path.stat().st_size for path in Path(folder).iterdir())


def _overflow_costs(
    plan: Plan, build: Callable[[RowBuilder], tuple[pa.RecordBatch, RowCollector]]
) -> dict[str, OverflowCost]:
    overflows = ["truncate", "drop"]
    if len(plan.fields) == 1:
        overflows.append("split")
        if not (plan.extra_columns or plan.options.text):
            overflows.append("pack")
    costs = {}
    for overflow in overflows:
        stride = plan.options.stride if overflow == "split" else 0
        options = plan.options.replace(overflow=overflow, stride=stride, text=False)
        with suppress(UsageError):  # max_length may leave this one no room
            rows, collector = build(RowBuilder(plan, ExtraColumns({}), options=options))
            counts = collector.counts
            costs[overflow] = OverflowCost(
                len(rows),
                counts["truncated_records"] + counts["dropped_records"],
                counts["tokens_cut"] + counts["tokens_left_over_from_packing"],
            )
    return costs
