"""One SQLite file that holds it all: a table for each split, the vocabulary and the config."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from workbench.bundle.formats import sqlite_blocks
from workbench.bundle.formats.base import (
    INPUT_IDS,
    NUMBERS,
    RECORD,
    Format,
    as_cells,
    from_cells,
    is_plain,
    rows_of,
)
from workbench.data.fields import Row, from_stored_json
from workbench.tokens.columns import as_lists, from_lists
from workbench.tokens.spans import bounds_of

FILE_NAME = "tokens.sqlite"
FORMAT_VERSION = 1
_SQL_TYPES = {pa.int64(): "INTEGER", pa.bool_(): "INTEGER", pa.float64(): "REAL", NUMBERS: "BLOB"}
_ROWS_AT_A_TIME = 2048
_VALUES_A_STATEMENT = 999  # the limit of SQLite before 3.32


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Sqlite(Format):
    narrows_ids = can_append = True

    @cached_property
    def _table(self) -> str:
        return _quoted(self.split)

    @cached_property
    def _in_blocks(self) -> list[str]:
        """The columns that compression moves out of the split's table."""
        if not self.options.compress:
            return []
        return [RECORD, *(f.name for f in self.layout.schema if f.type == NUMBERS)]

    @cached_property
    def _in_table(self) -> dict[str, pa.DataType]:
        return {f.name: f.type for f in self.layout.schema if f.name not in self._in_blocks}

    def _number_type(self, column: str) -> str:
        return self.layout.id_type if column in self.layout.id_columns else "int32"

    # Writing. The file is a draft until the bundle is published, so it needs no journal.

    def write(self, rows: pa.RecordBatch) -> None:
        with closing(_open_draft(self.folder)) as store, store:
            first = self._create_and_count(store)
            if self._in_blocks:
                types = {name: self._number_type(name) for name in self._in_blocks[1:]}
                blocks = sqlite_blocks.pack(rows, types, first)
                store.executemany(f"INSERT INTO {self._blocks} VALUES (?, ?, ?, ?)", blocks)
            if self._in_table:
                cells = [self._cells(name, rows[name]) for name in self._in_table]
                lengths = rows[INPUT_IDS].value_lengths().to_numpy().tolist()
                names = ", ".join(map(_quoted, ["row", "length", *self._in_table]))
                numbers = range(first, first + len(rows))
                _insert(store, f"{self._table} ({names})", [numbers, lengths, *cells])

    @property
    def _blocks(self) -> str:
        return _quoted(f"{self.split}-blocks")

    def _create_and_count(self, store: sqlite3.Connection) -> int:
        if self._in_table:
            columns = (
                f"{_quoted(n)} {_SQL_TYPES.get(t, 'TEXT')}" for n, t in self._in_table.items()
            )
            store.execute(
                f"CREATE TABLE IF NOT EXISTS {self._table} "
                f"(row INTEGER PRIMARY KEY, length INTEGER, {', '.join(columns)})"
            )
        last = f"SELECT max(row) + 1 FROM {self._table}"
        if self._in_blocks:
            store.execute(
                f"CREATE TABLE IF NOT EXISTS {self._blocks} "
                "(first_row INTEGER PRIMARY KEY, rows INTEGER, size INTEGER, content BLOB)"
            )
            last = f"SELECT max(first_row) + rows FROM {self._blocks}"
        return int(store.execute(last).fetchone()[0] or 0)

    def _cells(self, name: str, column: pa.Array) -> list[Any]:
        if column.type != NUMBERS:
            return as_cells(column, as_json=not is_plain(column.type))
        values, lengths = from_lists(column)
        values = values.astype(self._number_type(name))
        content, bounds = bytearray(values.data), (bounds_of(lengths) * values.itemsize).tolist()
        return [content[start:end] for start, end in pairwise(bounds)]

    def close(self) -> None:
        self._connections.clear()

    @classmethod
    def finish(cls, splits: list[Any], tokenizer_folder: Path, about: dict[str, str]) -> None:
        files = sorted(path for path in tokenizer_folder.rglob("*") if path.is_file())
        stored = {p.relative_to(tokenizer_folder.parent).as_posix(): p.read_bytes() for p in files}
        with closing(_open_draft(splits[0].folder)) as store, store:
            store.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            store.execute("CREATE TABLE IF NOT EXISTS _files (name TEXT PRIMARY KEY, content)")
            store.executemany("REPLACE INTO _files VALUES (?, ?)", (stored | about).items())
            if words := stored.get("tokenizer/vocabulary.json"):
                store.execute(
                    "CREATE TABLE IF NOT EXISTS _vocabulary (word, id INTEGER PRIMARY KEY)"
                )
                numbered = enumerate(orjson.loads(words)["words"])
                rows = ((word, n) for n, word in numbered if word is not None)
                store.executemany("REPLACE INTO _vocabulary VALUES (?, ?)", rows)

    # Reading

    @cached_property
    def _connections(self) -> dict[tuple[int, int], sqlite3.Connection]:
        return {}

    @property
    def _store(self) -> sqlite3.Connection:
        """One for each process and thread. A published store never changes in place."""
        key = os.getpid(), threading.get_ident()
        if key not in self._connections:
            address = (self.folder / FILE_NAME).resolve().as_uri()
            address = re.sub("^file://(?!/)", "file:////", address)  # a share on Windows
            self._connections[key] = sqlite3.connect(
                f"{address}?immutable=1",
                uri=True,
                check_same_thread=False,  # tf.data may continue a query in any of its threads
            )
        return self._connections[key]

    @cached_property
    def _select(self) -> str:
        return f"SELECT {', '.join(map(_quoted, self._in_table))} FROM {self._table}"

    @cached_property
    def _decoders(self) -> dict[str, Any]:
        def decoder(name: str, kind: pa.DataType) -> Any:
            if kind == NUMBERS:
                stored_as = np.dtype(self._number_type(name))
                return lambda blob: np.frombuffer(blob, stored_as).astype(np.int64)
            if kind == pa.bool_():
                return lambda cell: cell if cell is None else bool(cell)
            return (lambda cell: cell) if is_plain(kind) else from_stored_json

        return {name: decoder(name, kind) for name, kind in self._in_table.items()}

    def row(self, position: int) -> Row:
        if self._in_blocks:
            return rows_of(next(self.between(position, position + 1)))[0]
        cells = self._store.execute(f"{self._select} WHERE row = ?", (position,)).fetchone()
        return {
            name: read(cell)
            for (name, read), cell in zip(self._decoders.items(), cells, strict=True)
        }

    def batches(self) -> Iterator[pa.RecordBatch]:
        return self.between(0, 1 << 62)

    def between(self, start: int, stop: int) -> Iterator[pa.RecordBatch]:
        if not self._in_blocks:
            yield from self._where("row >= ? AND row < ?", [start, stop])
            return
        types = {name: self._number_type(name) for name in self._in_blocks[1:]}
        for first, count, size, content in self._store.execute(
            f"SELECT * FROM {self._blocks} WHERE first_row < :stop AND first_row >= "
            f"(SELECT max(first_row) FROM {self._blocks} WHERE first_row <= :start)",
            {"start": start, "stop": stop},
        ):
            low, high = max(start, first), min(stop, first + count)
            unpacked = sqlite_blocks.unpack(content, count, size, types)
            columns = {
                name: column[low - first : high - first] for name, column in unpacked.items()
            }
            if self._in_table and low < high:
                found = self._store.execute(
                    f"{self._select} WHERE row >= ? AND row < ?", (low, high)
                )
                columns |= self._columns(found.fetchall())
            if low < high:
                yield pa.record_batch(columns, self.layout.schema)

    def matching(self, lengths: range, equal: Row) -> Iterator[pa.RecordBatch]:
        if self._in_blocks or not all(is_plain(self._in_table[name]) for name in equal):
            return super().matching(lengths, equal)
        conditions = ["length >= ? AND length < ?", *(f"{_quoted(name)} IS ?" for name in equal)]
        return self._where(" AND ".join(conditions), [lengths.start, lengths.stop, *equal.values()])

    def _where(self, condition: str, values: list[Any]) -> Iterator[pa.RecordBatch]:
        found = self._store.execute(f"{self._select} WHERE {condition} ORDER BY row", values)
        while rows := found.fetchmany(_ROWS_AT_A_TIME):
            yield pa.record_batch(self._columns(rows), self.layout.schema)

    def _columns(self, rows: list[tuple[Any, ...]]) -> dict[str, pa.Array]:
        columns = {}
        for (name, kind), cells in zip(
            self._in_table.items(), zip(*rows, strict=True), strict=True
        ):
            if kind == NUMBERS:
                values = np.frombuffer(b"".join(cells), self._number_type(name))
                lengths = np.array(list(map(len, cells))) // values.itemsize
                columns[name] = as_lists(values.astype(np.int32), lengths)
            else:
                columns[name] = from_cells(cells, kind, as_json=not is_plain(kind))
        return columns

    def loading_code(self) -> str:
        id_type, columns = self.layout.id_type, len(self._in_blocks)
        reading = f"""query = 'SELECT input_ids FROM {self._table} WHERE row = 0'
ids = np.frombuffer(store.execute(query).fetchone()[0], np.{id_type})"""
        return f"""import sqlite3
import numpy as np

store = sqlite3.connect(f"{{bundle}}/{FILE_NAME}")
{sqlite_blocks.loading_code(self._blocks, id_type, columns) if columns else reading}"""


def _insert(store: sqlite3.Connection, into: str, columns: list[Sequence[Any]]) -> None:
    """Insert many rows per statement, since `executemany` waits for the GIL after every row."""
    width = len(columns)
    cells = list(chain.from_iterable(zip(*columns, strict=True)))
    step, row = max(1, _VALUES_A_STATEMENT // width) * width, f"({', '.join('?' * width)})"
    for start in range(0, len(cells), step):
        values = cells[start : start + step]
        store.execute(
            f"INSERT INTO {into} VALUES {','.join([row] * (len(values) // width))}", values
        )


def _open_draft(folder: Path) -> sqlite3.Connection:
    store = sqlite3.connect(folder / FILE_NAME)
    store.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    return store


FORMAT = Sqlite
