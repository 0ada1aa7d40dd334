"""Blocks of rows, which readers yield. Each has about 2 MiB.

A block is loaded lazily and pickles, so any worker can load it. How a source is divided into blocks
depends only on the source, and never on the number of workers.
"""

import lzma
import struct
import sys
import tarfile
import zipfile
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import orjson
import pyarrow as pa

from workbench.data.fields import MISSING, Row, from_json, steps_of, value_at
from workbench.errors import WorkbenchError, library_errors

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

BLOCK_BYTES = 2 << 20
MAX_RECORD_BYTES = 64 << 20
TOO_LONG = f"is over {MAX_RECORD_BYTES >> 20} MiB, the limit for one record"
_LARGE_COLUMN, _MAX_RATIO = 256 << 20, 1000
_OF_DAMAGED_FILES = (
    *(
        OSError,
        EOFError,
        UnicodeError,
        OverflowError,
        RecursionError,
        struct.error,
        pa.ArrowException,
    ),
    *(zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError),
)


class BadRow(NamedTuple):
    place: int
    reason: str


class FileStart(NamedTuple):
    """Where one file starts, in a block that holds several small files."""

    before: int  # the lines or rows of the files before it
    name: str
    unit: str


def file_at(files: Sequence[FileStart], place: int) -> FileStart:
    return files[bisect_left(files, (place,)) - 1]


@dataclass
class Rows:
    table: "list[Row] | pa.RecordBatch"
    places: Sequence[int]  # each row's line or row number, from 1
    extent: int = 0  # the lines or rows that it covers, if `places` count from the block's start
    bad: list[BadRow] = field(default_factory=list)
    repairs: Counter[str] = field(default_factory=Counter)
    notices: list[str] = field(default_factory=list)
    files: list[FileStart] = field(default_factory=list)  # if it holds several files

    @classmethod
    def of_arrow(cls, batch: pa.RecordBatch) -> "Rows":
        return cls(with_plain_types(batch), range(1, len(batch) + 1), len(batch))

    def __len__(self) -> int:
        return len(self.table)

    def dicts(self, positions: Sequence[int]) -> list[Row]:
        if isinstance(self.table, list):
            return [self.table[position] for position in positions]
        rows: list[Row] = self.table.take(pa.array(positions, pa.int64())).to_pylist()
        return rows

    @cached_property
    def names(self) -> set[str]:
        """The fields that any of the rows has at its top level."""
        if isinstance(self.table, list):
            return set[str]().union(*self.table)
        return set(self.table.column_names)

    def values(self, path: str) -> list[Any]:
        if isinstance(self.table, list):
            # The usual case is inlined, since a function call for each row is slow.
            return [row[path] if path in row else value_at(row, path) for row in self.table]
        if path in self.table.column_names:
            values: list[Any] = self.table[path].to_pylist()
            return values
        if (root := steps_of(path)[0]) in self.table.column_names:
            return [value_at({root: value}, path) for value in self.table[root].to_pylist()]
        return [MISSING] * len(self)


@dataclass(frozen=True)
class Block:
    origin: str  # the file, as messages name it
    unit: str  # what its places count: line, row, item
    share: float | None  # of the source that has been read once this block is
    load: Callable[[], Rows]
    constants: dict[str, str] = field(default_factory=dict)  # fields that all its rows share
    opens_file: bool = False
    is_reference: bool = False  # it holds a position in a file, and not the rows themselves


def refuse_if_huge(unpacked: int, packed: int, rows: int, which: str, groups: str) -> None:
    """Refuse a compressed column whose stated size shows that a record is over the limit."""
    if unpacked > max(1, rows) * MAX_RECORD_BYTES:
        raise WorkbenchError(f"{which} {TOO_LONG}.")
    if unpacked > max(_LARGE_COLUMN, _MAX_RATIO * packed):
        raise WorkbenchError(
            f"{which} most likely {TOO_LONG}: a column there unpacks to {unpacked >> 20:,} MiB, "
            f"over {_MAX_RATIO:,} times its size. If none is, save it in smaller {groups}."
        )


def loaded(rows: Rows) -> Callable[[], Rows]:
    """A `load` function for rows that are already in memory, as those of a stream are."""
    return partial(_itself, rows)


def _itself(rows: Rows) -> Rows:
    return rows


def in_blocks(items: Iterable[tuple[int, int, Row | str]]) -> Iterator[Rows]:
    """Group (place, size, row) items into blocks. For a bad row, `row` is the reason."""
    table: list[Row] = []
    places: list[int] = []
    bad: list[BadRow] = []
    total = 0
    try:
        for place, size, row in items:
            if isinstance(row, str):
                bad.append(BadRow(place, row))
            else:
                table.append(row)
                places.append(place)
            total += size + 64  # 64 bytes for each row's Python object
            if total >= BLOCK_BYTES:
                yield Rows(table, places, bad=bad)
                table, places, bad, total = [], [], [], 0
    except WorkbenchError:
        if table or bad:  # these rows may be enough for a limit
            yield Rows(table, places, bad=bad)
        raise
    if table or bad:
        yield Rows(table, places, bad=bad)


def with_plain_types(batch: pa.RecordBatch) -> "pa.RecordBatch | list[Row]":
    """Cast rare Arrow types to common ones.

    Rows with a JSON field become dicts, as its type varies.
    """
    schema = plain_schema(batch.schema)
    if not schema.equals(batch.schema):
        # Arrow can't decode a dictionary of string views, which is how Polars holds categories.
        coded = pa.schema(_plain_field(field, keeps_codes=True) for field in batch.schema)
        batch = batch.cast(coded).cast(schema)
    row = pa.struct(schema)
    return [_decoded(values, row) for values in batch.to_pylist()] if _has_json(row) else batch


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema(map(_plain_field, schema))


def _plain_field(field: pa.Field, keeps_codes: bool = False) -> pa.Field:
    kind = field.type
    if pa.types.is_dictionary(kind):
        plain = _plain_field(field.with_type(kind.value_type))
        return plain.with_type(pa.dictionary(kind.index_type, plain.type)) if keeps_codes else plain
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(_plain_field(inner, keeps_codes) for inner in kind))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        same = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return field.with_type(same(_plain_field(kind.value_field, keeps_codes)))
    if getattr(kind, "unit", None) == "ns":  # which Python's times can't hold
        return field.with_type(pa.int64() if pa.types.is_duration(kind) else pa.large_string())
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return field.with_type(next((plain for view, plain in views.items() if kind == view), kind))


def _has_json(kind: pa.DataType) -> bool:
    inner = (kind.field(number).type for number in range(kind.num_fields))
    return isinstance(kind, pa.JsonType) or any(map(_has_json, inner))


def _decoded(value: Any, kind: pa.DataType) -> Any:
    """Parse the JSON fields. `datasets` stores mixed values as JSON, but some texts unquoted."""
    if isinstance(kind, pa.JsonType) and isinstance(value, str):
        with suppress(orjson.JSONDecodeError):
            return from_json(value)
    if isinstance(value, dict) and pa.types.is_struct(kind):
        return {field.name: _decoded(value[field.name], field.type) for field in kind}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_decoded(item, kind.value_type) for item in value]
    return value


def reading_errors(what: str) -> AbstractContextManager[None]:
    """For our own readers: only the errors that a damaged or missing file causes."""
    return library_errors(f"{what} can't be read", only=_OF_DAMAGED_FILES)
