"""JSON Lines: a line for each row."""

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from workbench.bundle.formats.base import Format, Layout, rows_of
from workbench.data.fields import as_stored_json, from_stored_json


class Jsonl(Format):
    _file: BinaryIO | None = None

    @classmethod
    def serialize(cls, layout: Layout, rows: pa.RecordBatch) -> bytes:
        return b"".join(as_stored_json(row) + b"\n" for row in rows_of(rows))

    def write(self, serialized: bytes) -> None:
        self._file = self._file or (self.folder / f"{self.split}.jsonl").open("wb")
        self._file.write(serialized)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def batches(self) -> Iterator[pa.RecordBatch]:
        with (self.folder / f"{self.split}.jsonl").open("rb") as file:
            while lines := file.readlines(1 << 22):
                yield pa.RecordBatch.from_pylist(
                    list(map(from_stored_json, lines)), self.layout.schema
                )

    def loading_code(self) -> str:
        return f"""import json

rows = map(json.loads, open(f"{{bundle}}/{self.split}.jsonl", "rb"))
ids = next(rows)["input_ids"]"""


FORMAT = Jsonl
