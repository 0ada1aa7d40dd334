"""A shard's content tokens as an Arrow batch. Saved to a file, it is the point to resume from."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa
from pydantic import TypeAdapter

from workbench.backends.word.batch import WordBatch
from workbench.errors import WorkbenchError
from workbench.paths import atomic_path
from workbench.pipeline.lost_text import LostText
from workbench.tokens import Ints
from workbench.tokens.columns import from_lists


@dataclass
class ShardFacts:
    """What encoding a shard found, beside its tokens."""

    engine: str
    lost_text: LostText
    refused: list[tuple[int, str]] = field(default_factory=list)  # conversations, with the reason
    counts: dict[str, int] = field(default_factory=dict)
    digest: str = ""  # of the records that it was encoded from


@dataclass
class EncodedShard:
    """A row for each record. Text field 0 has the columns tokens0, starts0, pieces0 and so on.

    From a word tokenizer, tokens0 first indexes words0, and has ids once there is a vocabulary.
    """

    table: pa.RecordBatch
    facts: ShardFacts

    def has(self, column: str) -> bool:
        return column in self.table.column_names

    @property
    def records(self) -> Ints:
        """Their numbers, from the shard's start."""
        return np.asarray(self.table["record"])

    @property
    def split_evidence(self) -> dict[str, pa.Array]:
        names = self.table.column_names
        return {name: self.table[name] for name in names if name.startswith("split")}

    def words(self, field: int) -> WordBatch:
        indices, lengths = from_lists(self.table[f"tokens{field}"])
        return WordBatch(self.table[f"words{field}"].flatten(), indices, lengths)

    def with_columns(self, columns: dict[str, pa.Array]) -> "EncodedShard":
        """With these added, or in place of those that have the same names."""
        existing = dict(zip(self.table.column_names, self.table.columns, strict=True))
        return EncodedShard(pa.record_batch(existing | columns), self.facts)

    def save(self, path: Path) -> None:
        schema = self.table.schema.with_metadata({"facts": orjson.dumps(self.facts)})
        checksum = 0
        with atomic_path(path) as draft, draft.open("wb") as file:
            for part in (schema.serialize(), self.table.serialize()):
                file.write(part)
                checksum = zlib.crc32(part, checksum)
            file.write(checksum.to_bytes(4))

    @classmethod
    def load(cls, path: Path) -> "EncodedShard | None":
        """None for a shard that is missing, or that a power cut left damaged."""
        content = memoryview(path.read_bytes() if path.is_file() else b"")
        if len(content) <= 4 or zlib.crc32(content[:-4]) != int.from_bytes(content[-4:]):
            return None
        table = pa.ipc.open_stream(pa.py_buffer(content[:-4])).read_next_batch()
        return cls(table, _FACTS.validate_json(table.schema.metadata[b"facts"]))


class StagedShard(NamedTuple):
    """An encoded shard that waits for its rows to be built."""

    place: Path | EncodedShard
    first_record: int

    def load(self) -> EncodedShard:
        shard = EncodedShard.load(self.place) if isinstance(self.place, Path) else self.place
        if shard is None:
            raise WorkbenchError(
                f"The staged shard {self.place} is missing or damaged. On a cluster, the output "
                "folder must be on a file system that all workers share."
            )
        return shard


_FACTS = TypeAdapter(ShardFacts)
