"""The ordered last step: staged shards become the rows of each split."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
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
from workbench.bundle.staged import Encoded, Staged
from workbench.bundle.text_parts import text_parts
from workbench.chat import IGNORED
from workbench.comparison.losses import Losses, vocabulary_losses
from workbench.data.columns import as_lists, from_lists
from workbench.data.ledger import MAX_LISTED
from workbench.formats import ExportOptions, Layout
from workbench.formats.base import LABELS, RECORD, TEXT_START
from workbench.markers import Markers, edge_ids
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
        self.refused: list[tuple[int, str]] = []  # the first skipped conversations, with the cause
        self.layout = layout or layout_of(plan, kept, self._options)
        self.splitter = plan.splitter()
        self._has_spans = plan.options.offsets or plan.cuts_text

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
        records = encoded.records + shard.first_record
        self.losses += encoded.losses.shifted(shard.first_record)
        self._note(encoded, shard.first_record)
        content = self._content(shard, records)
        self._counts["empty_records"] += int(
            np.all([field.lengths == 0 for field in content], 0).sum()
        )
        fields = [self._framed(field, encoded, number) for number, field in enumerate(content)]
        for split, chosen in self.splitter.masks(encoded.split_evidence, records).items():
            own, source = [field.rows(chosen) for field in fields], np.flatnonzero(chosen)
            if self._options.overflow == "pack":
                packed, starting = self._packers[split].add(own[0], records[source])
                yield split, self._batch([packed], starting, encoded, source, {})
            else:
                cut, row = self._within_length(own)
                cut, texts = self._texts(own, cut, row, encoded, source)
                yield split, self._batch(cut, records[source[row]], encoded, source[row], texts)

    def _texts(
        self,
        whole: list[Sequences],
        cut: list[Sequences],
        row: Ints,
        encoded: Encoded,
        source: Ints,
    ) -> tuple[list[Sequences], dict[str, pa.Array]]:
        """The columns of text, and the rows with offsets that point into those."""
        options, columns = self._options, self._plan.columns
        if not options.text:
            return cut, {}
        if not self._plan.cuts_text:
            texts = (encoded.table[f"text{n}"].take(source[row]) for n in range(len(columns)))
            return cut, {names.text: own for names, own in zip(columns, texts, strict=True)}
        head = self._ends_to_keep(whole[0], 0)[0][row]
        parts = text_parts(
            encoded.table["text0"], source[row], cut[0], head, options.stride, options.offsets
        )
        return [parts.rows], {columns[0].text: parts.texts, TEXT_START: pa.array(parts.starts)}

    def _note(self, encoded: Encoded, first_record: int) -> None:
        facts, length = encoded.facts, self._options.max_length
        self.engines.add(facts.engine)
        if not self._plan.chat:
            return
        self._counts.update(facts.counts, refused_conversations=len(facts.refused))
        self.refused += [(first_record + number, why) for number, why in facts.refused]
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
        for name in ("starts", "ends") if self._has_spans else ():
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
        if self._has_spans:  # a marker has no width, at the start or at the end of the text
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
            cut = [
                field.windows(*self._ends_to_keep(field, number), options.max_length, stride)
                for number, field in enumerate(fields)
            ]
            fields, row = [windows for windows, _ in cut], cut[0][1]
        fate = {"drop": "dropped", "truncate": "truncated"}.get(str(options.overflow), "split")
        self._counts[f"{fate}_records"] += int(too_long.sum())
        self._counts["tokens_cut"] += max(0, tokens - sum(field.tokens for field in fields))
        return fields, row

    @cached_property
    def _own_markers(self) -> list[Markers]:
        return list(map(self._plan.own_markers, range(len(self._plan.fields))))

    def _ends_to_keep(self, field: Sequences, number: int) -> tuple[Ints, Ints]:
        """How many tokens at each end: those that were added, or else the record's own <end>."""
        sides = zip(self._plan.markers, self._own_markers[number], edge_ids(field.ids), strict=True)
        head, tail = (np.maximum(len(added), np.isin(edge, own)) for added, own, edge in sides)
        return head, np.minimum(tail, field.lengths - head)

    def _batch(
        self,
        fields: list[Sequences],
        records: Ints,
        encoded: Encoded,
        source: Ints,
        texts: dict[str, pa.Array],
    ) -> pa.RecordBatch:
        columns = {RECORD: pa.array(records), **texts}
        if self._plan.chat and self._options.overflow in ("split", "pack"):
            learnt = fields[0].tokens_where(fields[0].values[LABELS] != IGNORED)
            self._counts["rows_without_loss"] += int((learnt.lengths == 0).sum())
        for field, names in zip(fields, self._plan.columns, strict=True):
            for part, values in field.values.items():
                typed = pa.array(values, pa.large_string() if part == "pieces" else pa.int32())
                columns[LABELS if part == LABELS else getattr(names, part)] = as_lists(
                    typed, field.lengths
                )
        columns |= {name: column.take(source) for name, column in self._kept.columns(encoded)}
        return pa.record_batch(
            [columns[name] for name in self.layout.schema.names], self.layout.schema
        )
