"""The work on one shard: from its records to their content tokens."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from workbench.backends import Frame, Ids, SubwordTokenizer, Tokenizer, WordTokenizer
from workbench.backends.cut import Cut
from workbench.backends.failures import first_failure
from workbench.backends.loading import Portable
from workbench.bundle.kept import typed
from workbench.bundle.staged import Encoded, Facts, Staged
from workbench.chat import Chat, ChatIds
from workbench.comparison.losses import Losses, subword_losses, word_losses
from workbench.data import Batch
from workbench.data.columns import as_lists, text_bytes
from workbench.data.fields import as_json
from workbench.data.ledger import SKIP_ADVICE
from workbench.data.selection import Shard
from workbench.data.splits import Splitting
from workbench.errors import QuestionError, WorkbenchError
from workbench.formats.base import NUMBERS
from workbench.tokens import Encoding


class InputChangedError(WorkbenchError):
    """A staged shard was made from other records than the source has now."""


@dataclass(frozen=True)
class Encoder:
    """Called with a shard, here or in a worker."""

    tokenizer: Portable
    frames: list[Frame]
    kept: tuple[str, ...]
    finds_labels: bool
    asks_about_special_strings: bool
    splitting: Splitting
    offsets: bool
    text: bool
    skip_bad_rows: bool
    train_on: str | None  # for conversations
    folder: Path | None  # None keeps the result in memory

    def __call__(self, numbered: tuple[int, Shard]) -> Staged:
        number, shard = numbered
        batch = shard.read()
        if not len(batch) or (batch.receipt.bad and not self.skip_bad_rows):
            return Staged(batch.receipt)
        staged = (
            self._in_file(batch, self.folder / f"{number:08}.arrow")
            if self.folder
            else self.in_memory(batch)
        )
        staged.label_fields = tuple(batch.label_fields)
        return staged

    def _in_file(self, batch: Batch, path: Path) -> Staged:
        digest = self._digest(batch)
        if earlier := Encoded.load(path):
            if earlier.table.schema.metadata[b"digest"] != digest:
                raise InputChangedError(f"{batch.receipt.origin} has changed")
            return Staged(batch.receipt, path, was_staged=True)
        staged = self.in_memory(batch, digest)
        if not (staged.failure or staged.engine_has_erred):
            staged.load().save(path)
            staged.where = path
        return staged

    def in_memory(self, batch: Batch, digest: bytes = b"") -> Staged:
        tokenizer, facts, chat = self.tokenizer.get(), Facts(""), None
        if self.asks_about_special_strings:
            assert isinstance(tokenizer, SubwordTokenizer)
            self._ask_about_special_strings(tokenizer, batch)
        if self.train_on:
            chat = Chat(tokenizer, self.train_on).encode_batch(batch.conversations)
            facts.refused = [(int(batch.numbers[at]), cause) for at, cause in chat.refused]
            if facts.refused and not self.skip_bad_rows:
                number, cause = facts.refused[0]
                return Staged(batch.receipt, failure=(number, f"{cause} {SKIP_ADVICE}"))
            batch, facts.counts = batch.take(chat.kept), chat.counts()
        try:
            columns, losses = (
                self._conversations(tokenizer, batch, chat)
                if chat
                else self._tokens(tokenizer, batch)
            )
        except WorkbenchError:
            if failure := first_failure(tokenizer, batch, self.frames):
                return Staged(batch.receipt, failure=failure)
            raise
        columns["record"] = pa.array(batch.numbers)
        columns |= self.splitting.evidence(batch)
        fields = [pa.field(name, column.type) for name, column in columns.items()]
        for name in self._kept_of(batch):
            column, metadata = typed(batch.values(name))
            columns[f"kept {name}"] = column
            fields.append(pa.field(f"kept {name}", column.type, metadata=metadata))
        facts.engine = tokenizer.engine
        about = {"losses": orjson.dumps(losses), "facts": orjson.dumps(facts)}
        table = pa.record_batch(
            list(columns.values()), pa.schema(fields, {"digest": digest, **about})
        )
        return Staged(batch.receipt, Encoded(table), engine_has_erred=tokenizer.engine_has_erred)

    def _kept_of(self, batch: Batch) -> list[str]:
        found = batch.label_fields if self.finds_labels else []
        return list(dict.fromkeys([*self.kept, *found]))

    def _ask_about_special_strings(self, tokenizer: SubwordTokenizer, batch: Batch) -> None:
        """Text already rendered for chat means them as tokens; a page about tokenizers does not."""
        spelled: dict[int, list[str]] = {}
        for texts, frame in zip(batch.texts.values(), self.frames, strict=True):
            spelled |= tokenizer.spelled_in(texts, frame)
        if len(spelled) >= max(5, len(batch) / 10):
            raise QuestionError(
                f"{len(spelled):,} of {len(batch):,} records in a row, in {batch.receipt.origin}, "
                f"spell a special token such as {spelled[min(spelled)][0]}. Say what those are "
                "with --special-strings tokens or --special-strings text.",
                "parse_special",
            )

    def _conversations(
        self, tokenizer: Tokenizer, batch: Batch, chat: ChatIds
    ) -> tuple[dict[str, pa.Array], Losses]:
        columns = {
            "tokens0": _narrowed(chat.ids, tokenizer),
            "has_loss": as_lists(chat.has_loss.view(np.uint8), chat.ids.lengths),
            "answer_start": pa.array(chat.last_answers[:, 0]),
            "answer_end": pa.array(chat.last_answers[:, 1]),
            **({"text0": chat.texts} if self.text else {}),
        }
        if self.offsets:
            frames = [Frame(literal=rendered.literal) for rendered in chat.rendered]
            columns |= _offset_columns(0, chat.texts, _encodings(tokenizer, chat.texts, frames))
        return columns, subword_losses(tokenizer, [chat.texts], [chat.ids], batch.numbers)

    def _tokens(self, tokenizer: Tokenizer, batch: Batch) -> tuple[dict[str, pa.Array], Losses]:
        columns: dict[str, pa.Array] = {}
        fields, results = list(batch.texts.values()), list[Any]()
        for number, (texts, frame) in enumerate(zip(fields, self.frames, strict=True)):
            if self.offsets:
                encodings = _encodings(tokenizer, texts, [frame] * len(texts))
                result = _content(tokenizer, encodings)
                columns |= _offset_columns(number, texts, encodings)
            elif isinstance(tokenizer, WordTokenizer):
                result = tokenizer.cut_batch(texts)
            else:
                result = tokenizer.encode_batch(texts, frame=frame)
            if isinstance(result, Cut):
                all_in_the_first_row = (np.arange(len(batch)) == 0) * len(result.pieces)
                columns[f"pieces{number}"] = as_lists(result.pieces, all_in_the_first_row)
                columns[f"tokens{number}"] = as_lists(result.indices, result.lengths)
            else:
                columns[f"tokens{number}"] = _narrowed(result, tokenizer)
            columns |= {f"text{number}": texts} if self.text else {}
            results.append(result)
        if isinstance(tokenizer, WordTokenizer):
            return columns, word_losses(tokenizer, fields, results, batch.numbers)
        return columns, subword_losses(tokenizer, fields, results, batch.numbers)

    def _digest(self, batch: Batch) -> bytes:
        parts: list[Any] = [batch.numbers.data]
        for texts in batch.texts.values():
            parts += text_bytes(texts)
        parts += [as_json(batch.values(name)) for name in self._kept_of(batch)]
        without_draws = Splitting(self.splitting.by).evidence(batch)  # those follow from the texts
        parts += [part for column in without_draws.values() for part in column.buffers()[1:]]
        beside_the_texts = [
            [tools, *(message | {"content": len(message["content"])} for message in messages)]
            for messages, tools in batch.conversations
        ]
        parts.append(as_json(beside_the_texts))
        return b" ".join(b"%x" % zlib.crc32(part) for part in parts)


def _narrowed(ids: Ids, tokenizer: Tokenizer) -> pa.Array:
    return as_lists(ids.values.astype(np.min_scalar_type(tokenizer.vocab_size)), ids.lengths)


def _encodings(tokenizer: Tokenizer, texts: pa.Array, frames: list[Frame]) -> list[Encoding]:
    return [
        tokenizer.encode(text, frame=frame)
        for text, frame in zip(texts.to_pylist(), frames, strict=True)
    ]


def _offset_columns(number: int, texts: pa.Array, encodings: list[Encoding]) -> dict[str, pa.Array]:
    return {
        f"starts{number}": pa.array([one.starts.astype(np.int32) for one in encodings], NUMBERS),
        f"ends{number}": pa.array([one.ends.astype(np.int32) for one in encodings], NUMBERS),
        f"bytes{number}": pa.array(np.diff(text_bytes(texts)[1])),
    }


def _content(tokenizer: Tokenizer, encodings: list[Encoding]) -> Ids | Cut:
    lengths = np.array(list(map(len, encodings)))
    if isinstance(tokenizer, WordTokenizer):
        words = [piece for encoding in encodings for piece in encoding.pieces]
        return Cut.of(pa.array(words, pa.large_string()), lengths)
    ids = np.concatenate([encoding.ids for encoding in encodings if encoding.ids is not None])
    return Ids(ids.astype(np.int32), lengths)
