"""The second step of an export: workers turn staged shards into the finished rows of each split.

Only packing needs the shards before it, so `RowCollector` does that in the main process.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.bundle.formats import Format, Layout
from workbench.bundle.formats.base import LABELS, NUMBERS, RECORD, TEXT_START
from workbench.bundle.manifest import Size
from workbench.bundle.writer.extra_columns import ExtraColumns
from workbench.bundle.writer.plan import Plan
from workbench.config import ExportOptions
from workbench.data.stats import MAX_LISTED
from workbench.pipeline.encoded import EncodedShard, ShardFacts
from workbench.pipeline.lost_text import LostText
from workbench.pipeline.sequences import Packer, Sequences, text_parts
from workbench.pipeline.special_tokens import edge_ids
from workbench.tokens import Ints
from workbench.tokens.columns import as_lists, from_lists
from workbench.tokens.encoding import IGNORED


class FinishedRows(NamedTuple):
    size: Size
    serialized: Any  # as the format's `write` takes them


@dataclass
class FinishedShard:
    first_record: int
    facts: ShardFacts
    counts: Counter[str]
    rows: dict[str, FinishedRows] = field(default_factory=dict)  # by split
    to_pack: dict[str, tuple[Sequences, Ints]] = field(default_factory=dict)  # with their records


class RowBuilder:
    """Adds special tokens, applies max_length and separates the splits. It pickles."""

    def __init__(
        self,
        plan: Plan,
        extra: ExtraColumns,
        layout: Layout | None = None,
        *,
        options: ExportOptions | None = None,
        format: type[Format] | None = None,
    ) -> None:
        """Without a `format`, the rows stay Arrow batches."""
        self.options = options or plan.options
        self.layout = layout or _layout_of(plan, extra, self.options)
        self._extra, self._format, self._columns = extra, format, plan.columns
        self._splitter, self._cuts_text = plan.splitter(), plan.cuts_text
        self._added = plan.added_ids
        self._added_pieces = np.array(list(map(plan.tokenizer.piece, chain(*self._added))), object)
        self._edge_tokens = list(map(plan.edge_tokens, range(len(plan.fields))))

    def __call__(self, shard: EncodedShard, first_record: int) -> FinishedShard:
        options, records = self.options, shard.records + first_record
        finished = FinishedShard(first_record, shard.facts, Counter(shard.facts.counts))
        content = [_content_of(shard, number) for number in range(len(self._columns))]
        is_empty = np.all([sequences.lengths == 0 for sequences in content], axis=0)
        finished.counts["empty_records"] = int(is_empty.sum())
        if shard.has("has_loss") and options.overflow == "truncate":
            finished.counts.update(_answers_cut(shard, options.max_length))
        fields = [
            self._with_added_ids(sequences, shard, number)
            for number, sequences in enumerate(content)
        ]
        # A copy, since a splitter remembers what it has seen and workers share this one.
        splits = deepcopy(self._splitter).masks(shard.split_evidence, records)
        for split, chosen in splits.items():
            whole, source = [sequences.rows(chosen) for sequences in fields], np.flatnonzero(chosen)
            if options.overflow == "pack":
                finished.to_pack[split] = whole[0], records[source]
                continue
            cut, row = self._within_length(whole, finished.counts)
            cut, columns = self._text_columns(whole, cut, row, shard, source[row])
            columns |= {
                name: column.take(source[row]) for name, column in self._extra.columns(shard)
            }
            finished.rows[split] = self.rows(cut, records[source[row]], columns, finished.counts)
        return finished

    def rows(
        self,
        fields: list[Sequences],
        records: Ints,
        columns: dict[str, pa.Array],
        counts: Counter[str],
    ) -> FinishedRows:
        """`columns` are those that have one value for each row."""
        columns = {RECORD: pa.array(records), **columns}
        if LABELS in fields[0].values and self.options.overflow in ("split", "pack"):
            with_loss = fields[0].tokens_where(fields[0].values[LABELS] != IGNORED)
            counts["rows_without_loss"] += int((with_loss.lengths == 0).sum())
        for sequences, names in zip(fields, self._columns, strict=True):
            for part, values in sequences.values.items():
                typed = pa.array(values, pa.large_string() if part == "pieces" else pa.int32())
                name = LABELS if part == LABELS else getattr(names, part)
                columns[name] = as_lists(typed, sequences.lengths)
        schema = self.layout.schema
        batch = pa.record_batch([columns[name] for name in schema.names], schema)
        size = Size(rows=len(batch), tokens=sum(sequences.tokens for sequences in fields))
        return FinishedRows(
            size, self._format.serialize(self.layout, batch) if self._format else batch
        )

    def _with_added_ids(self, content: Sequences, shard: EncodedShard, number: int) -> Sequences:
        beside_ids = {"pieces": self._added_pieces}
        if "starts" in content.values:  # an added token has no width, at the text's start or end
            size = shard.table[f"bytes{number}"].to_numpy()
            is_after = np.arange(len(self._added_pieces)) >= len(self._added.before)
            beside_ids["starts"] = beside_ids["ends"] = np.outer(size, is_after)
        return content.with_added(self._added, beside_ids)

    def _text_columns(
        self,
        whole: list[Sequences],
        cut: list[Sequences],
        row: Ints,
        shard: EncodedShard,
        source: Ints,
    ) -> tuple[list[Sequences], dict[str, pa.Array]]:
        """The rows with offsets that point into their own text, and the columns of that text."""
        options, columns = self.options, self._columns
        if not options.text:
            return cut, {}
        if not self._cuts_text:
            return cut, {
                names.text: shard.table[f"text{number}"].take(source)
                for number, names in enumerate(columns)
            }
        head = self._ends_to_keep(whole[0], 0)[0][row]
        parts = text_parts(
            shard.table["text0"], source, cut[0], head, options.stride, options.offsets
        )
        return [parts.rows], {columns[0].text: parts.texts, TEXT_START: pa.array(parts.starts)}

    def _within_length(
        self, fields: list[Sequences], counts: Counter[str]
    ) -> tuple[list[Sequences], Ints]:
        """The rows after `overflow` is applied, and which input row each one came from."""
        options, row = self.options, np.arange(len(fields[0]))
        if options.max_length is None:
            return fields, row
        too_long = np.any([sequences.lengths > options.max_length for sequences in fields], axis=0)
        tokens = sum(sequences.tokens for sequences in fields)
        if options.overflow == "drop":
            fields, row = [sequences.rows(~too_long) for sequences in fields], row[~too_long]
        else:
            stride = options.stride if options.overflow == "split" else None
            cut = [
                sequences.windows(
                    *self._ends_to_keep(sequences, number), options.max_length, stride
                )
                for number, sequences in enumerate(fields)
            ]
            fields, row = [windows for windows, _ in cut], cut[0][1]
        fate = {"drop": "dropped", "truncate": "truncated", "split": "split"}[str(options.overflow)]
        counts[f"{fate}_records"] += int(too_long.sum())
        counts["tokens_cut"] += max(0, tokens - sum(sequences.tokens for sequences in fields))
        return fields, row

    def _ends_to_keep(self, rows: Sequences, number: int) -> tuple[Ints, Ints]:
        """How many tokens to keep at each end: the added ones, or else the record's own <end>."""
        sides = zip(self._added, self._edge_tokens[number], edge_ids(rows.ids), strict=True)
        head, tail = (
            np.maximum(len(added), np.isin(edge, edge_tokens)) for added, edge_tokens, edge in sides
        )
        return head, np.minimum(tail, rows.lengths - head)


class RowCollector:
    """Takes the finished shards in order, packs them if asked to, and adds up the counts."""

    def __init__(self, builder: RowBuilder) -> None:
        self.builder = builder
        self.lost_text = LostText()
        self.engines: set[str] = set()
        self.refused: list[tuple[int, str]] = []  # the first skipped conversations, with the reason
        self._counts: Counter[str] = Counter()
        self._packers: dict[str, Packer] = defaultdict(
            lambda: Packer(builder.options.max_length or 1)
        )

    def rows(self, shards: Iterable[FinishedShard]) -> Iterator[tuple[str, FinishedRows]]:
        for shard in shards:
            self._counts.update(shard.counts)
            self.engines.add(shard.facts.engine)
            self.lost_text += shard.facts.lost_text.shifted(shard.first_record)
            self.refused += [(shard.first_record + n, why) for n, why in shard.facts.refused]
            del self.refused[MAX_LISTED:]
            for split, waiting in shard.to_pack.items():
                packed, records = self._packers[split].add(*waiting)
                shard.rows[split] = self.builder.rows([packed], records, {}, self._counts)
            yield from ((split, rows) for split, rows in shard.rows.items() if rows.size.rows)

    @property
    def counts(self) -> dict[str, int]:
        """What became of the records and tokens so far."""
        always = (
            "empty_records",
            "dropped_records",
            "truncated_records",
            "split_records",
            "tokens_cut",
        )
        return {
            **dict.fromkeys(always, 0),
            **self._counts,
            "tokens_left_over_from_packing": sum(p.remainder for p in self._packers.values()),
            "unknown_tokens": self.lost_text.unknown.count,
            "lost_characters": self.lost_text.lost.count,
            "dropped_punctuation": self.lost_text.dropped_punctuation.count,
        }


def _content_of(shard: EncodedShard, number: int) -> Sequences:
    ids, lengths = from_lists(shard.table[f"tokens{number}"])
    values = {"ids": ids.astype(np.int32, copy=False)}
    for name in ("pieces", "starts", "ends"):
        if shard.has(f"{name}{number}"):
            values[name] = shard.table[f"{name}{number}"].flatten().to_numpy(zero_copy_only=False)
    if shard.has("has_loss"):
        has_loss = from_lists(shard.table["has_loss"])[0].view(bool)
        values[LABELS] = np.where(has_loss, values["ids"], IGNORED)
    return Sequences(values, lengths)


def _answers_cut(shard: EncodedShard, max_length: int | None) -> dict[str, int]:
    start, end = (shard.table[name].to_numpy() for name in ("answer_start", "answer_end"))
    return {
        "answers_cut_off": int((start >= max_length).sum()),
        "answers_cut_short": int(((start < max_length) & (end > max_length)).sum()),
    }


def _layout_of(plan: Plan, extra: ExtraColumns, options: ExportOptions) -> Layout:
    types = {}
    for names in plan.columns:
        types[names.ids] = NUMBERS
        if plan.chat:
            types[LABELS] = NUMBERS
        if options.offsets:
            types[names.starts] = types[names.ends] = NUMBERS
        if options.pieces:
            types[names.pieces] = pa.list_(pa.large_string())
        if options.text:
            types[names.text] = pa.large_string()
    if plan.cuts_text and options.text and options.offsets:
        types[TEXT_START] = pa.int64()
    if plan.format.holds_more_than_ids:
        types[RECORD] = pa.int64()
    fields = [pa.field(name, kind, nullable=False) for name, kind in types.items()]
    id_columns = tuple(names.ids for names in plan.columns)
    return Layout(pa.schema([*fields, *extra.fields]), id_columns, plan.id_type)
