"""A shard's content tokens in a file of their own: the point to resume from."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import numpy as np
import orjson
import pyarrow as pa

from workbench.backends import Ids
from workbench.backends.cut import Cut
from workbench.comparison.findings import Finding
from workbench.comparison.losses import Losses
from workbench.data.batch import Receipt
from workbench.data.columns import from_lists
from workbench.errors import WorkbenchError
from workbench.tokens import Ints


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

    @property
    def records(self) -> Ints:
        """Their numbers, from the shard's start."""
        return np.asarray(self.table["record"])

    @property
    def split_evidence(self) -> dict[str, pa.Array]:
        names = self.table.column_names
        return {name: self.table[name] for name in names if name.startswith("split")}

    def kept(self, field: str) -> tuple[pa.Array, bool]:
        """A field's values, and whether they are JSON text. A shard may lack a label altogether."""
        if (name := f"kept {field}") not in self.table.column_names:
            return pa.nulls(len(self.table)), False
        return self.table[name], bool(self.table.schema.field(name).metadata)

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
    label_fields: tuple[str, ...] = ()  # those that its rows have, carried or not

    def load(self) -> Encoded:
        encoded = Encoded.load(self.where) if isinstance(self.where, Path) else self.where
        if encoded is None:
            raise WorkbenchError(
                f"The staged shard {self.where} is gone or damaged. On a cluster, the output "
                "folder must be on a file system that all workers share."
            )
        return encoded
