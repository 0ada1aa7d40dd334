"""Counting one batch: the size of its text, and each tokenizer's tokens."""

import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.backends import Affixes, Ids, Tokenizer
from workbench.backends.word.batch import distinct, hashes
from workbench.chat import Chat
from workbench.chat.rendering import cause_of
from workbench.comparison.counts import (
    GROUPS,
    RECORDS_BY_GROUP,
    TOKENS_BY_GROUP,
    Counts,
    SliceCounts,
    first_of_each,
)
from workbench.data import Batch
from workbench.data.fields import as_label
from workbench.pipeline.encoders import CountableTokens, Encoder
from workbench.pipeline.lost_text import (
    Finding,
)
from workbench.pipeline.special_tokens import SpecialIds
from workbench.tokens import Ints
from workbench.tokens.columns import byte_lengths, row_sums, word_counts
from workbench.tokens.spans import bounds_of


@dataclass
class SlicedBatch:
    """A batch, with each record's slice."""

    batch: Batch
    field_affixes: list[Affixes]
    by: str | None
    aligned_by: str | None

    @cached_property
    def labels_and_slices(self) -> tuple[list[str], Ints]:
        if self.by is None:
            return [""], np.zeros(len(self.batch), np.int64)
        labels, index = self._distinct(self.by)
        return labels, index

    @cached_property
    def alignment(self) -> Ints | None:
        """A key for each record, which its translations share; 0 where it has none."""
        if self.aligned_by is None:
            return None
        keys, index = self._distinct(self.aligned_by)
        return np.where([bool(key) for key in keys], hashes(keys), 0)[index]

    def _distinct(self, field: str) -> tuple[list[str], Ints]:
        values = pa.array(map(as_label, self.batch.values(field)), pa.large_string())
        labels, index = distinct(values)
        return labels, index.astype(np.int64)

    def per_record(self, **amounts: "Ints | int") -> dict[str, SliceCounts]:
        slices = self.labels_and_slices[1]
        if not slices.any():
            return {
                n: SliceCounts.of(slices[:1], 0, np.broadcast_to(a, len(slices)).sum())
                for n, a in amounts.items()
            }
        return {name: SliceCounts.of(slices, 0, amount) for name, amount in amounts.items()}


def count_corpus(sliced: SlicedBatch) -> Counts:
    import pyarrow.compute as pc

    batch, (labels, slices) = sliced.batch, sliced.labels_and_slices
    columns = list(batch.texts.values())
    sizes = np.sum([byte_lengths(texts) for texts in columns], axis=0)
    counts = sliced.per_record(
        bytes=sizes,
        characters=np.sum([pc.utf8_length(texts).to_numpy() for texts in columns], axis=0),
        words=np.sum([word_counts(texts) for texts in columns], axis=0),
    )
    counts[RECORDS_BY_GROUP] = SliceCounts.of(slices, batch.numbers % GROUPS)
    return Counts(labels, counts, examples=first_of_each(slices, batch.numbers, labels))


def count_tokens(
    encoder: Encoder[Any], sliced: SlicedBatch, added: SpecialIds, chat: Chat | None
) -> Counts:
    batch, (labels, slices) = sliced.batch, sliced.labels_and_slices
    fields, lost_text, seconds = encoder.encode_to_count(batch)
    rows, tokenizer = [field.rows for field in fields], encoder.source.get()
    result = Counts(counts=_id_counts(fields, slices), digests=[_digest(rows)], seconds=seconds)
    result.findings |= vars(lost_text)
    result.findings["special_strings"] = _special_strings(tokenizer, sliced)
    result.findings["control_ids"] = _special_ids(
        tokenizer, sliced, rows, result.counts["ids"].keys
    )
    tokens = np.sum([row.lengths for row in rows], axis=0)
    has_text = np.any([byte_lengths(texts) > 0 for texts in batch.texts.values()], axis=0)
    causes = Counter(
        {"empty text": int((~has_text).sum()), "some text": int((has_text & (tokens == 0)).sum())}
    )
    result.labels = labels
    result.findings["empty_records"] = Finding.of(
        (tokens == 0).astype(np.int64), batch.numbers, causes
    )
    result.counts[TOKENS_BY_GROUP] = SliceCounts.of(slices, batch.numbers % GROUPS, tokens)
    every_length = np.concatenate([row.lengths + added.lacking_in(row).sum(1) for row in rows])
    result.counts["lengths"] = SliceCounts.of(np.tile(slices, len(rows)), every_length)
    if sliced.alignment is not None:
        result.counts["aligned"] = SliceCounts.of(slices, sliced.alignment, tokens)
    if chat:
        _conversations(chat, sliced, tokens, result)
    return result


def _id_counts(fields: list[CountableTokens], slices: Ints) -> dict[str, SliceCounts]:
    parts = []
    for field in fields:
        used = SliceCounts.of_tokens(slices, field.rows.lengths, field.indices)
        parts.append((used.slices, *field.describe(used.keys), used.counts))
    own_slices, ids, kinds, counts = map(np.concatenate, zip(*parts, strict=True))
    return {
        "ids": SliceCounts.of(own_slices, ids, counts),
        "kinds": SliceCounts.of(own_slices, kinds, counts),
    }


def _digest(rows: list[Ids]) -> int:
    values = lengths = 0
    for sequences in rows:
        values, lengths = (
            zlib.crc32(sequences.values.data, values),
            zlib.crc32(sequences.lengths.data, lengths),
        )
    return values << 32 | lengths


def _special_strings(tokenizer: Tokenizer, sliced: SlicedBatch) -> Finding:
    counts, causes = np.zeros(len(sliced.batch), np.int64), Counter[str]()
    for texts, affixes in zip(sliced.batch.texts.values(), sliced.field_affixes, strict=True):
        for row, spelled in tokenizer.special_tokens_by_row(texts, affixes).items():
            counts[row] += len(spelled)
            causes.update(spelled)
    return Finding.of(counts, sliced.batch.numbers, causes)


def _special_ids(tokenizer: Tokenizer, sliced: SlicedBatch, rows: list[Ids], used: Ints) -> Finding:
    """Special tokens that the data produced, although it was read as plain text."""
    if getattr(tokenizer.options, "parse_special", False):
        return Finding()
    found = set(tokenizer.special_tokens.values()) - {tokenizer.roles.unknown}
    counts, causes = np.zeros(len(sliced.batch), np.int64), Counter[str]()
    for token_id in np.intersect1d(used, list(found)).astype(int).tolist():
        piece = tokenizer.piece(token_id)
        for ids, affixes in zip(rows, sliced.field_affixes, strict=True):
            per_record = row_sums(ids.values == token_id, bounds_of(ids.lengths))
            for affix in (affixes.prefix, affixes.suffix):
                per_record -= tokenizer.special_tokens_in(affix).count(piece)
            counts, causes[piece] = counts + per_record, causes[piece] + int(per_record.sum())
    return Finding.of(counts, sliced.batch.numbers, causes)


def _conversations(chat: Chat, sliced: SlicedBatch, content: Ints, result: Counts) -> None:
    """Add the counts for chat. The lengths become those of the rendered conversations."""
    batch, encoded = sliced.batch, chat.encode_batch(sliced.batch.conversations)
    slices, lengths = sliced.labels_and_slices[1][encoded.kept], encoded.ids.lengths
    result.counts |= {
        "lengths": SliceCounts.of(slices, lengths),
        "content": SliceCounts.of(slices, 0, content[encoded.kept]),
        "with loss": SliceCounts.of(slices, 0, row_sums(encoded.has_loss, bounds_of(lengths))),
        "answer starts": SliceCounts.of(slices, encoded.last_answers[:, 0]),
        "answer ends": SliceCounts.of(slices, encoded.last_answers[:, 1]),
    }
    refused = np.zeros(len(batch), np.int64)
    refused[[position for position, _ in encoded.refused]] = 1
    causes = Counter(cause_of(error) for _, error in encoded.refused)
    left_out = np.array([rendered.left_out for rendered in encoded.rendered], np.int64)
    result.findings["chat_template"] = Finding.of(refused, batch.numbers, causes)
    result.findings["left_out"] = Finding.of(left_out, batch.numbers[encoded.kept])
