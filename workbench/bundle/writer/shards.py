"""The first step of an export: workers encode each shard, and stage it in a file."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.backends.loading import PicklableTokenizer
from workbench.bundle.writer.extra_columns import ColumnType, staged_column
from workbench.bundle.writer.plan import Plan
from workbench.config import TokenizerConfig, WorkerOptions
from workbench.data import Batch
from workbench.data.fields import as_json
from workbench.data.splits import Splitting
from workbench.errors import Option, QuestionError, WorkbenchError
from workbench.pipeline.encoded import EncodedShard
from workbench.pipeline.encoders import Encoder, OptionalColumns, encoder_for
from workbench.pipeline.workers import HALF_NATIVE, IN_PYTHON, MOSTLY_NATIVE, Pool
from workbench.tokens import Ints
from workbench.tokens.columns import text_bytes


class InputChangedError(WorkbenchError):
    """A staged shard was made from other records than the source has now."""


@dataclass
class ShardResult:
    """What a worker sends back. The tokens stay in the staged file."""

    place: Path | EncodedShard
    records: Ints
    split_evidence: dict[str, pa.Array]
    column_types: dict[str, ColumnType]  # of the extra fields
    label_fields: list[str]  # those that its rows have, exported or not
    was_staged: bool  # by an earlier run


@dataclass(frozen=True)
class ShardEncoder:
    """The work on one shard."""

    encoder: Encoder[Any]
    wanted: OptionalColumns
    splitting: Splitting
    extra_fields: tuple[str, ...]
    finds_labels: bool
    asks_about_special_tokens: bool
    folder: Path | None  # None keeps the result in memory

    @classmethod
    def for_plan(cls, plan: Plan, entry: TokenizerConfig, folder: Path | None) -> "ShardEncoder":
        """`entry` is how another process loads the plan's tokenizer."""
        tokenizer = PicklableTokenizer(entry, plan.tokenizer)
        options = plan.options
        return cls(
            encoder_for(tokenizer, plan.field_affixes, plan.config if plan.chat else None),
            OptionalColumns(options.offsets or plan.cuts_text, options.text, options.pieces),
            plan.splitting,
            tuple(plan.extra_columns),
            plan.finds_labels,
            plan.asks_about_special_tokens,
            folder,
        )

    def __call__(self, batch: Batch, position: int) -> ShardResult:
        earlier = None
        if self.folder is None:
            shard = self._encode(batch)
            place: Path | EncodedShard = shard
        else:
            place, digest = self.folder / f"{position:08}.arrow", self._digest(batch)
            earlier = EncodedShard.load(place)
            if earlier and earlier.facts.digest != digest:
                raise InputChangedError(f"{batch.stats.origin} has changed")
            shard = earlier or self._encode(batch)
            if not earlier:
                shard.facts.digest = digest
                shard.save(place)
        types = {name: ColumnType.of(shard, name) for name in self._extra_fields_of(batch)}
        # Copies, since a slice of a loaded shard would keep all of it in memory.
        evidence = {name: pa.concat_arrays([c]) for name, c in shard.split_evidence.items()}
        return ShardResult(
            place, shard.records.copy(), evidence, types, batch.label_fields, bool(earlier)
        )

    def _encode(self, batch: Batch) -> EncodedShard:
        if self.asks_about_special_tokens:
            self._ask_about_special_tokens(batch)
        batch, shard = self.encoder.encode(batch, self.wanted)
        columns = self.splitting.evidence(batch)
        for name in self._extra_fields_of(batch):
            columns |= staged_column(name, batch.values(name))
        return shard.with_columns(columns)

    def _extra_fields_of(self, batch: Batch) -> list[str]:
        found = batch.label_fields if self.finds_labels else []
        return list(dict.fromkeys([*self.extra_fields, *found]))

    def _ask_about_special_tokens(self, batch: Batch) -> None:
        """Text that is rendered for chat means them as tokens. A page about them does not."""
        found: dict[int, list[str]] = {}
        for texts, affixes in zip(batch.texts.values(), self.encoder.affixes, strict=True):
            found |= self.encoder.source.get().special_tokens_by_row(texts, affixes)
        if len(found) >= max(5, len(batch) / 10):
            raise QuestionError(
                f"{len(found):,} of {len(batch):,} consecutive records in {batch.stats.origin} "
                f"contain the text of a special token, such as {found[min(found)][0]}. Use ",
                Option("parse_special", True),
                " to read those as tokens, or ",
                Option("parse_special", False),
                " to read them as text.",
            )

    def _digest(self, batch: Batch) -> str:
        parts: list[Any] = [batch.numbers.data]
        for texts in batch.texts.values():
            parts += text_bytes(texts)
        parts += [as_json(batch.values(name)) for name in self._extra_fields_of(batch)]
        without_draws = Splitting(self.splitting.by).evidence(batch)  # those follow from the texts
        parts += [part for column in without_draws.values() for part in column.buffers()[1:]]
        beside_the_texts = [
            [tools, *(message | {"content": len(message["content"])} for message in messages)]
            for messages, tools in batch.conversations
        ]
        parts.append(as_json(beside_the_texts))
        return " ".join(f"{zlib.crc32(part):x}" for part in parts)


def pool_for(plan: Plan, workers: WorkerOptions) -> Pool:
    needs_spans = plan.options.offsets or plan.cuts_text
    if needs_spans or plan.dataset.source.is_scattered or not plan.tokenizer.releases_gil:
        return Pool(workers, IN_PYTHON)
    return Pool(workers, HALF_NATIVE if plan.chat else MOSTLY_NATIVE)
