"""The ordered last step: staged shards become the rows of each split."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.backends import WordTokenizer
from workbench.backends.vocabulary import DROPPED
from workbench.bundle.columns import layout_of
from workbench.bundle.kept import Kept
from workbench.bundle.numbering import Loaded, load_all
from workbench.bundle.plan import Plan
from workbench.bundle.sequences import Packer, Sequences
from workbench.bundle.splits import split_of_each
from workbench.bundle.staged import Encoded, Staged
from workbench.chat import IGNORED
from workbench.comparison.losses import Losses, vocabulary_losses
from workbench.data.columns import as_lists, from_lists
from workbench.data.ledger import MAX_LISTED
from workbench.formats import ExportOptions, Layout
from workbench.formats.base import LABELS, RECORD
from workbench.markers import edge_ids
from workbench.tokens import Ints


class Assembly:
    def __init__(
        self,
        plan: Plan,
        kept: Kept,
        options: ExportOptions | None = None,
        layout: Layout | None = None,
    ) -> None:
        self._plan, self._kept, self._options = plan, kept, options or plan.options
        self._packers: dict[str, Packer] = defaultdict(
            lambda: Packer(self._options.max_length or 1)
        )
        self._counts: Counter[str] = Counter()
        self.losses = Losses()
        self.engines: set[str] = set()
        self.refused: list[str] = []  # the first conversations that were skipped, with the cause
        self.layout = layout or layout_of(plan, kept)

    @property
    def counts(self) -> dict[str, int]:
        """What became of the records and tokens so far."""
        remainder = sum(packer.remainder for packer in self._packers.values())
        names = ("empty_records", "dropped_records", "truncated_records", "split_records")
        return {
            **{name: self._counts[name] for name in (*names, "tokens_cut")},
            **self._counts,
            "tokens_left_over_from_packing": remainder,
            "unknown_tokens": self.losses.unknown.count,
            "lost_characters": self.losses.lost.count,
            "dropped_punctuation": self.losses.dropped_punctuation.count,
        }

    def rows(self, shards: Iterable[Staged]) -> Iterator[tuple[str, pa.RecordBatch]]:
        """Batches of rows, each with its split."""
        for shard in load_all(shards, self._plan):
            yield from ((split, rows) for split, rows in self._rows(shard) if len(rows))

    def _rows(self, shard: Loaded) -> Iterator[tuple[str, pa.RecordBatch]]:
        encoded = shard.encoded
        records = encoded.table["record"].to_numpy() + shard.first_record
        self.losses += encoded.losses.shifted(shard.first_record)
        self._note(encoded, shard.first_record)
        content = self._content(shard, records)
        self._counts["empty_records"] += int(
            np.all([field.lengths == 0 for field in content], 0).sum()
        )
        fields = [self._framed(field, encoded, number) for number, field in enumerate(content)]
        for split, chosen in split_of_each(self._plan, encoded, records).items():
            own, source = [field.rows(chosen) for field in fields], np.flatnonzero(chosen)
            if self._options.overflow == "pack":
                packed, starting = self._packers[split].add(own[0], records[source])
                yield split, self._batch([packed], starting, encoded, source)
            else:
                own, row = self._within_length(own)
                yield split, self._batch(own, records[source[row]], encoded, source[row])

    def _note(self, encoded: Encoded, first_record: int) -> None:
        facts, length = encoded.facts, self._options.max_length
        self.engines.add(facts.engine)
        if not self._plan.chat:
            return
        self._counts.update(facts.counts, refused_conversations=len(facts.refused))
        self.refused += [f"Skipped record {first_record + n}: {why}" for n, why in facts.refused]
        del self.refused[MAX_LISTED:]
        if length and self._options.overflow == "truncate":
            start, end = (encoded.table[name].to_numpy() for name in ("answer_start", "answer_end"))
            self._counts["answers_cut_off"] += int((start >= length).sum())
            self._counts["answers_cut_short"] += int(((start < length) & (end > length)).sum())

    def _content(self, shard: Loaded, records: Ints) -> list[Sequences]:
        tokenizer = self._plan.tokenizer
        fields = [self._field(shard, number) for number in range(len(self._plan.fields))]
        if isinstance(tokenizer, WordTokenizer):
            self.losses += vocabulary_losses(tokenizer, shard.cuts, shard.word_ids, records)
            if any(DROPPED in ids for ids in shard.word_ids):
                return [field.tokens_where(field.values["ids"] != DROPPED) for field in fields]
        return fields

    def _field(self, shard: Loaded, number: int) -> Sequences:
        table, values = shard.encoded.table, dict[str, Any]()
        if shard.cuts:
            words, index, lengths = shard.cuts[number]
            values["ids"] = shard.word_ids[number][index]
            if self._options.pieces:
                values["pieces"] = words.to_numpy(zero_copy_only=False)[index]
        else:
            values["ids"], lengths = shard.encoded.ids(number)
            if self._options.pieces:
                used, places = np.unique(values["ids"], return_inverse=True)
                pieces = map(self._plan.tokenizer.piece, used.tolist())
                values["pieces"] = np.array(list(pieces), object)[places]
        for name in ("starts", "ends") if self._options.offsets else ():
            values[name] = from_lists(table[f"{name}{number}"])[0]
        if self._plan.chat:
            values[LABELS] = np.where(
                from_lists(table["has_loss"])[0].view(bool), values["ids"], IGNORED
            )
        return Sequences(values, lengths)

    def _framed(self, field: Sequences, encoded: Encoded, number: int) -> Sequences:
        before, after = self._plan.markers
        ids = [*before, *after]
        markers = {"pieces": np.array(list(map(self._plan.tokenizer.piece, ids)), object)}
        if self._options.offsets:  # a marker has no width, at the start or at the end of the text
            size = encoded.table[f"bytes{number}"].to_numpy()
            markers["starts"] = markers["ends"] = np.outer(size, np.arange(len(ids)) >= len(before))
        return field.framed(self._plan.markers, markers)

    def _within_length(self, fields: list[Sequences]) -> tuple[list[Sequences], Ints]:
        """The rows as the overflow option leaves them, and which row each one came from."""
        options, row = self._options, np.arange(len(fields[0]))
        if options.max_length is None:
            return fields, row
        too_long = np.any([field.lengths > options.max_length for field in fields], axis=0)
        tokens = sum(field.tokens for field in fields)
        if options.overflow == "drop":
            fields, row = [field.rows(~too_long) for field in fields], row[~too_long]
        else:
            stride = options.stride if options.overflow == "split" else None
            cut = [f.windows(*self._ends_to_keep(f), options.max_length, stride) for f in fields]
            fields, row = [windows for windows, _ in cut], cut[0][1]
        fate = {"drop": "dropped", "truncate": "truncated"}.get(str(options.overflow), "split")
        self._counts[f"{fate}_records"] += int(too_long.sum())
        self._counts["tokens_cut"] += max(0, tokens - sum(field.tokens for field in fields))
        return fields, row

    def _ends_to_keep(self, field: Sequences) -> tuple[Ints, Ints]:
        """The markers that were added, or else one that the record has of its own, as <end>."""
        # An end of turn kept after an answer that was cut would teach the model to stop early.
        markers = [] if self._plan.chat else list(self._plan.tokenizer.marker_ids)
        head, tail = (
            np.maximum(len(added), np.isin(edge, markers))
            for added, edge in zip(self._plan.markers, edge_ids(field.ids), strict=True)
        )
        return head, np.minimum(tail, field.lengths - head)

    def _batch(
        self, fields: list[Sequences], records: Ints, encoded: Encoded, source: Ints
    ) -> pa.RecordBatch:
        columns = {RECORD: pa.array(records)}
        if self._plan.chat and self._options.overflow in ("split", "pack"):
            learnt = fields[0].tokens_where(fields[0].values[LABELS] != IGNORED)
            self._counts["rows_without_loss"] += int((learnt.lengths == 0).sum())
        for number, (field, names) in enumerate(zip(fields, self._plan.columns, strict=True)):
            for part, values in field.values.items():
                typed = pa.array(values, pa.large_string() if part == "pieces" else pa.int32())
                columns[LABELS if part == LABELS else getattr(names, part)] = as_lists(
                    typed, field.lengths
                )
            if self._options.text:
                columns[names.text] = encoded.table[f"text{number}"].take(source)
        columns |= {name: column.take(source) for name, column in self._kept.columns(encoded)}
        return pa.record_batch(
            [columns[name] for name in self.layout.schema.names], self.layout.schema
        )
