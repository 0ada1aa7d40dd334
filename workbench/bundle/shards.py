"""The work on one shard, and the staged file that it leaves: the point to resume from."""

import zlib
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

import numpy as np
import orjson
import pyarrow as pa

from workbench.backends import Frame, Ids, Tokenizer, WordTokenizer
from workbench.backends.cut import Cut
from workbench.backends.failures import first_failure
from workbench.backends.loading import Portable
from workbench.chat import Chat, ChatIds
from workbench.comparison.findings import Finding
from workbench.comparison.losses import Losses, subword_losses, word_losses
from workbench.data import Batch
from workbench.data.columns import as_lists, from_lists, text_bytes
from workbench.data.fields import as_json, as_label
from workbench.data.ledger import SKIP_ADVICE
from workbench.data.selection import Receipt, Shard
from workbench.errors import WorkbenchError
from workbench.formats.base import NUMBERS, json_column
from workbench.tokens import Encoding

_WRITTEN_OUT = (date, time, Decimal, UUID)  # kept as text, which every format holds
JSON_TEXT = {b"holds": b"json"}  # on a column of values that have no common type


class InputChangedError(WorkbenchError):
    """A staged shard was made from other records than the source has now."""


@dataclass
class Facts:
    engine: str
    refused: list[tuple[int, str]] = field(default_factory=list)  # conversations, with the cause
    counts: dict[str, int] = field(default_factory=dict)


@dataclass
class Encoded:
    """A shard's records as content tokens. Field `n` has the columns tokens{n}, starts{n}, …"""

    table: pa.RecordBatch

    @property
    def losses(self) -> Losses:
        stored = orjson.loads(self.table.schema.metadata[b"losses"])
        return Losses(**{name: Finding(**finding) for name, finding in stored.items()})

    @property
    def facts(self) -> Facts:
        return Facts(**orjson.loads(self.table.schema.metadata[b"facts"]))

    def cut(self, number: int) -> Cut:
        return Cut(
            self.table[f"pieces{number}"].flatten(), *from_lists(self.table[f"tokens{number}"])
        )

    def ids(self, number: int) -> Ids:
        values, lengths = from_lists(self.table[f"tokens{number}"])
        return Ids(values.astype(np.int32), lengths)

    def save(self, path: Path) -> None:
        checksum, draft = 0, path.with_suffix(f".{uuid4().hex}")
        with draft.open("wb") as file:
            for part in (self.table.schema.serialize(), self.table.serialize()):
                file.write(part)
                checksum = zlib.crc32(part, checksum)
            file.write(checksum.to_bytes(4))
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Encoded | None":
        """None for a shard that is missing, or that a power cut left damaged."""
        content = memoryview(path.read_bytes() if path.is_file() else b"")
        if len(content) <= 4 or zlib.crc32(content[:-4]) != int.from_bytes(content[-4:]):
            return None
        return cls(pa.ipc.open_stream(pa.py_buffer(content[:-4])).read_next_batch())


@dataclass
class Staged:
    receipt: Receipt
    where: Path | Encoded | None = None  # None if the shard has no records, or fails
    failure: tuple[int, str] | None = None  # a record's number in the shard, and what happened
    first_record: int = 0
    was_staged: bool = False
    engine_has_erred: bool = False

    def load(self) -> Encoded:
        encoded = Encoded.load(self.where) if isinstance(self.where, Path) else self.where
        if encoded is None:
            raise WorkbenchError(
                f"The staged shard {self.where} is gone or damaged. On a cluster, the "
                "output folder "
                "must be on a file system that all workers share."
            )
        return encoded


@dataclass(frozen=True)
class Encoder:
    """Called with a shard, here or in a worker."""

    tokenizer: Portable
    frames: list[Frame]
    kept: tuple[str, ...]
    split_field: str | None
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
        if self.folder is None:
            return self.in_memory(batch)
        path, digest = self.folder / f"{number:08}.arrow", self._digest(batch)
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
        if self.split_field:
            columns["split"] = pa.array(map(as_label, batch.values(self.split_field)), pa.string())
        fields = [pa.field(name, column.type) for name, column in columns.items()]
        for number, name in enumerate(self.kept):
            column, metadata = _typed(batch.values(name))
            columns[f"kept{number}"] = column
            fields.append(pa.field(f"kept{number}", column.type, metadata=metadata))
        facts.engine = tokenizer.engine
        about = {"losses": orjson.dumps(losses), "facts": orjson.dumps(facts)}
        table = pa.record_batch(
            list(columns.values()), pa.schema(fields, {"digest": digest, **about})
        )
        return Staged(batch.receipt, Encoded(table), engine_has_erred=tokenizer.engine_has_erred)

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
        parts += [as_json(batch.values(name)) for name in (*self.kept, self.split_field) if name]
        parts.append(as_json(list(map(tuple, batch.conversations))))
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


def _typed(values: list[Any]) -> tuple[pa.Array, dict[bytes, bytes] | None]:
    """Numbers, text and lists of one of those keep their type. Anything else is JSON text."""
    plain = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.large_string()}
    values = [str(value) if isinstance(value, _WRITTEN_OUT) else value for value in values]
    present = [value for value in values if value is not None]
    are_lists = bool(present) and all(isinstance(value, list) for value in present)
    kinds = {type(item) for item in ([i for v in present for i in v] if are_lists else present)}
    if kinds == {int, float}:
        kinds = {float}
    if len(kinds) <= 1 and kinds <= set(plain):
        kind = plain[kinds.pop()] if kinds else pa.null()
        try:
            return pa.array(values, pa.list_(kind) if are_lists else kind), None
        except (OverflowError, pa.ArrowInvalid):  # an integer that does not fit
            pass
    return json_column(values), JSON_TEXT
