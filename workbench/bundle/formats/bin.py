"""Megatron's indexed dataset. The .bin alone is the flat stream that nanoGPT reads."""

import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.bundle.formats.base import INPUT_IDS, Format, Layout
from workbench.data.fields import Row
from workbench.tokens.columns import as_lists, from_lists

# The magic, the version, the id type's code, the sequences, and the documents plus one.
_HEADER = struct.Struct("<9sQBQQ")
_TYPE_CODES = {"uint16": 8, "int32": 4}
_ROWS_AT_A_TIME = 1 << 18


class Bin(Format):
    holds_more_than_ids = False
    narrows_ids = True
    _files: Sequence[tuple[BinaryIO, BinaryIO]] = ()  # the .bin and .idx of each column

    def _path(self, column: str, extension: str) -> Path:
        name = self.split if column == INPUT_IDS else f"{self.split}-{column}"
        return self.folder / f"{name}.{extension}"

    def _open(self, column: str) -> tuple[BinaryIO, BinaryIO]:
        index = self._path(column, "idx").open("w+b")
        index.write(bytes(_HEADER.size))
        return self._path(column, "bin").open("wb"), index

    @classmethod
    def serialize(cls, layout: Layout, rows: pa.RecordBatch) -> list[tuple[Any, Any]]:
        columns = (from_lists(rows[column]) for column in layout.id_columns)
        return [(ids.astype(layout.id_type), lengths.astype("<i4")) for ids, lengths in columns]

    def write(self, serialized: list[tuple[Any, Any]]) -> None:
        self._files = self._files or list(map(self._open, self.layout.id_columns))
        for (stream, index), (ids, lengths) in zip(self._files, serialized, strict=True):
            stream.write(ids.data)
            index.write(lengths.data)

    def close(self) -> None:
        files, self._files = self._files, ()
        for stream, index in files:
            with stream, index:
                self._complete(index)

    def _complete(self, index: BinaryIO) -> None:
        """Append the byte pointers and document indices to the lengths, a block at a time."""
        count, pointer = (index.tell() - _HEADER.size) // 4, 0
        for start in range(0, count, _ROWS_AT_A_TIME):
            index.seek(_HEADER.size + 4 * start)
            lengths = np.frombuffer(index.read(4 * min(_ROWS_AT_A_TIME, count - start)), "<i4")
            sizes = lengths.astype("<i8") * np.dtype(self.layout.id_type).itemsize
            index.seek(0, 2)
            index.write((pointer + np.cumsum(sizes) - sizes).data)
            pointer += int(sizes.sum())
        for start in range(0, count + 1, _ROWS_AT_A_TIME):
            index.write(np.arange(start, min(count + 1, start + _ROWS_AT_A_TIME), dtype="<i8").data)
        index.seek(0)
        code = _TYPE_CODES[self.layout.id_type]
        index.write(_HEADER.pack(b"MMIDIDX\0\0", 1, code, count, count + 1))

    @cached_property
    def _mapped(self) -> dict[str, tuple[NDArray[Any], NDArray[Any], NDArray[Any]]]:
        """Each column's ids, lengths and byte pointers."""
        columns = {}
        for column in self.layout.id_columns:
            index, stream = _map(self._path(column, "idx")), _map(self._path(column, "bin"))
            count = _HEADER.unpack_from(index.data)[3]
            lengths = np.frombuffer(index, "<i4", count, _HEADER.size)
            pointers = np.frombuffer(index, "<i8", count, _HEADER.size + 4 * count)
            columns[column] = stream.view(self.layout.id_type), lengths, pointers
        return columns

    def row(self, position: int) -> Row:
        row = {}
        for column, (ids, lengths, pointers) in self._mapped.items():
            start = int(pointers[position]) // ids.itemsize
            row[column] = ids[start : start + int(lengths[position])].astype(np.int64)
        return row

    def between(self, start: int, stop: int) -> Iterator[pa.RecordBatch]:
        for first in range(start, stop, 2048):
            columns = {}
            for column, (ids, lengths, pointers) in self._mapped.items():
                some_lengths = lengths[first : min(stop, first + 2048)].astype(np.int64)
                values = ids[pointers[first] // ids.itemsize :][: some_lengths.sum()]
                columns[column] = as_lists(values.astype(np.int32), some_lengths)
            yield pa.record_batch(columns, self.layout.schema)

    def batches(self) -> Iterator[pa.RecordBatch]:
        return self.between(0, len(self._mapped[INPUT_IDS][1]))

    def loading_code(self) -> str:
        return f"""import numpy as np

# In Megatron: IndexedDataset(f"{{bundle}}/{self.split}")
stream = np.memmap(f"{{bundle}}/{self.split}.bin", np.{self.layout.id_type}, "r")
first_length = np.fromfile(f"{{bundle}}/{self.split}.idx", np.int32, 1, offset={_HEADER.size})[0]
ids = stream[:first_length]"""


def _map(path: Path) -> NDArray[np.uint8]:
    if not path.stat().st_size:  # an empty file can't be mapped
        return np.empty(0, np.uint8)
    return np.asarray(np.memmap(path, np.uint8, "r"))


FORMAT = Bin
