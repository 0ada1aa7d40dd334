"""Data that Python hands over as an object: a list, an iterable, a table or a `datasets` dataset.

A config can only name its source. So an object is registered under a name such as
memory:DataFrame for the length of one call, and is then read like any other source.
"""

import math
import os
import pickle
import sys
import tempfile
import weakref
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.config import DataOptions
from workbench.config.split_names import SPLIT_NAME, split_named_by
from workbench.data.blocks import Block, Rows, in_blocks, loaded
from workbench.data.fields import SPLIT, Row, as_stored_json
from workbench.data.readers.arrow import arrow_rows
from workbench.data.readers.file import File
from workbench.data.sources.base import Source, until_finished
from workbench.errors import NoSourceError, UsageError, WorkbenchError, library_errors

Read = Callable[[frozenset[str] | None], Iterator[Rows]]  # takes the columns that are needed
_ROWS_AT_A_TIME = 1000
_registered: dict[str, "InMemory"] = {}


@dataclass
class InMemory:
    parts: dict[str | None, Read]  # by split; under None for data that has no splits
    rows: dict[str | None, int | None]  # how many each has, where that is known
    lone_split: str | None = None


@contextmanager
def registered(data: Any) -> Iterator[str]:
    """The source's name, for as long as the block runs."""
    in_memory, kind = _in_memory(data), type(data).__name__
    names = (f"memory:{kind}" if number == 1 else f"memory:{kind}-{number}" for number in count(1))
    name = next(name for name in names if _registered.setdefault(name, in_memory) is in_memory)
    try:
        yield name
    finally:
        del _registered[name]


class MemorySource(Source):
    def __init__(self, options: DataOptions) -> None:
        super().__init__(options)
        if options.source not in _registered:
            raise NoSourceError(
                f"{options.source} was an object in a Python session, and is not stored. Pass "
                "that object again, in Python."
            )
        self._data = data = _registered[options.source]
        self.lone_split = data.lone_split
        if None in data.parts and options.split and options.split == data.lone_split:
            self._data = InMemory(
                {options.split: data.parts[None]}, {options.split: data.rows[None]}
            )
        self.choose_splits([split for split in self._data.parts if split], default="all")

    def blocks(
        self, columns: frozenset[str] | None, finished: Container[str | None] = ()
    ) -> Iterator[Block]:
        splits: list[str | None] = [*self.splits] or [None]
        sizes, done = [self._data.rows[split] for split in splits], 0
        total = 0 if None in sizes else sum(filter(None, sizes))
        for split in splits:
            for block in until_finished(self._blocks_of(split, columns), split, finished):
                rows = block.load()
                done += len(rows) + len(rows.bad)
                yield replace(block, share=done / total if total else None)

    def each_file(self) -> Iterator[tuple[str, Iterator[Block]]]:
        splits: list[str | None] = [*self.splits] or [None]
        return ((self._origin(split), self._blocks_of(split, None)) for split in splits)

    def other_first_blocks(self) -> Iterator[Iterator[Block]]:
        return (self._blocks_of(split, None) for split in self.splits[1:])

    def _origin(self, split: str | None) -> str:
        return f"{self.options.source} ({split})" if split else self.options.source

    def _blocks_of(self, split: str | None, columns: frozenset[str] | None) -> Iterator[Block]:
        constants = {SPLIT: split} if split else {}
        for number, rows in enumerate(self._data.parts[split](columns)):
            yield Block(self._origin(split), "row", None, loaded(rows), constants, not number)

    def save(self, folder: Path) -> None:
        """As JSON Lines files that read as the same records and splits. A review needs files."""
        for split in self._data.parts:
            path = folder / f"split={split}" / "data.jsonl" if split else folder / "data.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                for rows in self._data.parts[split](None):
                    if rows.bad and not self.options.skip_bad_rows:
                        raise WorkbenchError(
                            f"A row of {self._origin(split)} {rows.bad[0].reason}."
                        )
                    file.writelines(
                        as_stored_json(row) + b"\n" for row in rows.dicts(range(len(rows)))
                    )


def _in_memory(data: Any) -> InMemory:
    if not isinstance(data, Mapping):
        # A Dataset knows the split that it was loaded as, such as test or test[:10%].
        name = str(data.split).partition("[")[0] if _is_a(data, "datasets", "Dataset") else ""
        return InMemory({None: _reader_of(data)}, {None: _length_of(data)}, split_named_by(name))
    splits = [key for key in data if split_named_by(str(key))]
    if all(map(_is_column, data.values())) and len(splits) < len(data):
        if splits:
            raise UsageError(
                f'The data is a dict of lists, and only some keys name a split, as "{splits[0]}" '
                "does. Pass columns as a DataFrame, and splits as a dict of DataFrames."
            )
        return _in_memory(_records_of_columns(data))
    _require_same_label_names(data)
    data = {
        key: _records_of_columns(part) if isinstance(part, Mapping) else part
        for key, part in data.items()
    }
    names = {key: str(key).lower().replace("-", "_").replace(".", "_") for key in data}
    for key, name in names.items():
        if isinstance(data[key], str) or not isinstance(data[key], Iterable | pa.Table):
            raise UsageError(
                f'The data is a dict, and "{key}" holds neither a column nor a split. To pass one '
                "record, put it in a list."
            )
        if not SPLIT_NAME.fullmatch(name) or list(names.values()).count(name) > 1:
            raise UsageError(
                f'"{key}" can\'t name a split. A name has letters, digits and _, starts with a '
                "letter, and is not all."
            )
    return InMemory(
        {names[key]: _reader_of(part) for key, part in data.items()},
        {names[key]: _length_of(part) for key, part in data.items()},
    )


def _is_column(value: Any) -> bool:
    is_series = _is_a(value, "pandas", "Series") or _is_a(value, "polars", "Series")
    return is_series or isinstance(value, list | tuple | np.ndarray | pa.Array | pa.ChunkedArray)


def _records_of_columns(columns: Mapping[Any, Any]) -> Any:
    if not all(map(_is_column, columns.values())):
        raise UsageError(
            "The data is a dict of dicts whose values are not lists. If it is from "
            "DataFrame.to_dict, pass the DataFrame itself."
        )
    if len(set(map(len, columns.values()))) > 1:
        raise UsageError(
            "The data is a dict of columns, and their lengths differ. If they are splits, name "
            "them like train and test, or pass a dict of DataFrames."
        )
    if any(_is_a(column, "pandas", "Series") for column in columns.values()):
        with library_errors("The columns can't be aligned by their indexes"):
            return sys.modules["pandas"].DataFrame(dict(columns))
    lists = (c.to_pylist() if hasattr(c, "to_pylist") else c for c in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _require_same_label_names(splits: Mapping[Any, Any]) -> None:
    """A ClassLabel is exported as its number, which has to mean the same in every split."""
    seen: dict[str, list[str]] = {}
    for split, part in splits.items():
        features = part.features if _is_a(part, "datasets", "Dataset") else {}
        for column, feature in features.items():
            if _is_a(feature, "datasets", "ClassLabel"):
                pairs = zip(seen.setdefault(column, feature.names), feature.names, strict=False)
                if any(one != other for one, other in pairs):
                    raise UsageError(
                        f'"{column}" numbers its classes differently in {split}. Make the splits '
                        "agree with Dataset.align_labels_with_mapping."
                    )


def _reader_of(data: Any) -> Read:
    if _is_a(data, "polars", "LazyFrame"):
        data = data.collect()
    if _is_a(data, "polars", "Series"):
        data = data.to_frame(data.name or "text")
    if _is_a(data, "datasets", "IterableDataset"):
        data = data.with_format(None)
    if _is_a(data, "pandas", "DataFrame"):
        return _reader_of_frame(data)
    if _is_a(data, "pandas", "Series"):
        if data.dtype == object:  # its items may be texts, dicts or conversations
            name = data.name if isinstance(data.name, str) else "text"
            return partial(_rows_of_items, data.tolist(), name)
        return _reader_of_frame(data.to_frame(data.name if isinstance(data.name, str) else "text"))
    if _is_a(data, "datasets", "Dataset") and data.format["type"] != "custom":
        return partial(_rows_of_dataset, data.with_format("arrow"))
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pa.table({"text": data})
    if hasattr(data, "__arrow_c_stream__"):  # Arrow, and also Polars and DuckDB
        with library_errors(f"The {type(data).__name__} can't be read as an Arrow table"):
            return partial(_rows_of_tables, [pa.table(data)])
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise UsageError(
            f"The data can't be a {type(data).__name__}. Give a path, a list or other iterable of "
            "texts or dicts, a Series, a DataFrame, an Arrow table, a Dataset or a DatasetDict."
        )
    if not isinstance(data, Sequence | np.ndarray):
        return _Replay(_rows_of_items(data, "text", None)).read
    if len(data) and all(map(_is_a_data_file, data)):
        raise UsageError(
            f"The data is a list of paths, such as {data[0]}, and would be read as texts. Give "
            "their folder or a glob."
        )
    return partial(_rows_of_items, data, "text")


def _reader_of_frame(frame: Any) -> Read:
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    frame = frame.set_axis(list(map(_column_name, frame.columns)), axis="columns")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise UsageError(f'The DataFrame has two columns called "{twice}". Rename or drop one.')
    for name, kind in frame.dtypes.items():
        # Arrow would hold a period as a count since 1970, and an interval as its two ends.
        if str(getattr(kind, "categories", frame[name]).dtype).startswith(("period", "interval")):
            frame[name] = frame[name].astype("string")
    if (frame.dtypes == object).any():  # noqa: E721 (it compares each column's type)
        # Arrow would give dicts each other's keys, and refuses a column of mixed types.
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return partial(_rows_of_items, rows, "text")
    with library_errors("The DataFrame can't be read as an Arrow table"):
        return partial(_rows_of_tables, [pa.Table.from_pandas(frame, preserve_index=False)])


def _column_name(label: Any) -> str:
    """A column of a MultiIndex is named by its levels that are not empty."""
    return ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _rows_of_dataset(dataset: Any, columns: frozenset[str] | None) -> Iterator[Rows]:
    return _rows_of_tables(dataset.iter(_ROWS_AT_A_TIME), columns)


def _rows_of_tables(tables: Iterable[pa.Table], columns: frozenset[str] | None) -> Iterator[Rows]:
    for table in tables:
        # Rows that `select` or `shuffle` picked come as a chunk each.
        is_scattered = table.num_columns and table.column(0).num_chunks > 1 + len(table) // 100
        for batch in (table.combine_chunks() if is_scattered else table).to_batches():
            yield from arrow_rows(batch, columns)


def _rows_of_items(
    items: Iterable[Any], text_field: str, columns: frozenset[str] | None
) -> Iterator[Rows]:
    def sized(number: int, item: Any) -> tuple[int, int, Row | str]:
        if type(item) is str:
            return number, len(item), {text_field: item}
        kind, item = type(item).__name__, _plain(item)
        if isinstance(item, list) and all(isinstance(message, dict) for message in item):
            item = {"messages": item}
        elif item is None or isinstance(item, str | bytes):
            item = {text_field: item}
        if not isinstance(item, dict):
            return number, 0, f"has the type {kind}, and is neither a text nor a dict"
        return number, _size_of(item), item

    return in_blocks(sized(number, item) for number, item in enumerate(items, 1))


def _plain(value: Any) -> Any:
    """A copy in Python's own types, as if it were read from JSON."""
    if type(value) in (str, int, bool) or value is None:
        return value
    if type(value) is float:
        return None if math.isnan(value) else value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' other marks of a missing value
        return None
    if isinstance(value, Mapping):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if hasattr(value, "_asdict"):  # a named tuple, as from DataFrame.itertuples
        return _plain(value._asdict())
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return _plain(value.tolist()) if hasattr(value, "tolist") else value  # NumPy's and PyTorch's


def _size_of(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_size_of, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str | bytes) else 8


class _Replay:
    """An iterator can be read only once, so its blocks are kept in a temporary file."""

    def __init__(self, blocks: Iterator[Rows]) -> None:
        self._blocks, self._offsets = blocks, list[int]()
        self._error: BaseException | None = None
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it is closed with this object)
        weakref.finalize(self, self._file.close)

    def read(self, columns: frozenset[str] | None) -> Iterator[Rows]:
        for number in count():
            if number == len(self._offsets) and not self._take_next():
                return
            self._file.seek(self._offsets[number])
            yield pickle.load(self._file)

    def _take_next(self) -> bool:
        if self._error:  # an iterator that has raised would now look as if it had ended
            raise self._error
        try:
            if (rows := next(self._blocks, None)) is None:
                return False
            with library_errors("A record holds a value that can't be stored"):
                content = pickle.dumps(rows)
        except BaseException as error:
            self._error = error
            raise
        self._offsets.append(self._file.seek(0, os.SEEK_END))
        self._file.write(content)
        return True


def _is_a(value: Any, library: str, name: str) -> bool:
    """Without importing the library: if it is not imported yet, the value is not from it."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def _length_of(data: Any) -> int | None:
    return len(data) if isinstance(data, Sized) else None


def _is_a_data_file(item: Any) -> bool:
    is_path = isinstance(item, str | os.PathLike) and os.path.isfile(item)  # noqa: PTH113 (Path raises on a long text)
    return is_path and File(Path(item), "", DataOptions()).format is not None
