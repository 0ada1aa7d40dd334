"""The base class of export formats."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.config.export import ExportOptions
from workbench.data.fields import Row, as_stored_json, from_stored_json
from workbench.errors import WorkbenchError

RECORD, INPUT_IDS, LABELS, TEXT_START = "record", "input_ids", "labels", "text_start"
NUMBERS = pa.list_(pa.int32())
SHARD_BYTES = 512 << 20  # of rows in memory, after which a sharded format starts a new file


@dataclass(frozen=True)
class Layout:
    """A bundle's columns."""

    schema: pa.Schema
    id_columns: tuple[str, ...]
    id_type: str  # numpy's name for how ids are stored


class Format(ABC):
    """One split of a bundle. A subclass sets FORMAT in its module."""

    holds_more_than_ids: ClassVar[bool] = True
    narrows_ids: ClassVar[bool] = False  # to uint16, where the vocabulary allows
    can_append: ClassVar[bool] = False
    implied: ClassVar[dict[str, Any]] = {}  # export options that this format always sets

    def __init__(self, folder: Path, split: str, layout: Layout, options: ExportOptions) -> None:
        self.folder, self.split, self.layout, self.options = folder, split, layout, options

    @classmethod
    def serialize(cls, layout: Layout, rows: pa.RecordBatch) -> Any:
        """As much of the writing as needs no other rows. Workers run this, in any order."""
        return rows

    @abstractmethod
    def write(self, serialized: Any) -> None:
        """Append what `serialize` returned. One process runs this, in the order of the rows."""

    @abstractmethod
    def close(self) -> None:
        """Finish writing, or release what was opened for reading."""

    @classmethod  # noqa: B027 (most formats have nothing more to write)
    def finish(cls, splits: "list[Any]", tokenizer_folder: Path, about: dict[str, str]) -> None:
        """Called once all splits are closed. `about` has the config's text, by its file name."""

    @abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]: ...

    def row(self, position: int) -> Row:
        raise WorkbenchError(
            f"A {self.options.format} bundle can only be read in order: iterate over it, or use "
            "batches(). For rows by number, export parquet, sqlite or bin."
        )

    def matching(self, lengths: range, equal: Row) -> Iterator[pa.RecordBatch]:
        """The rows whose length is in `lengths`, and whose columns have the values in `equal`."""
        for batch in self.batches():
            length = batch[INPUT_IDS].value_lengths().to_numpy()
            wanted = (length >= lengths.start) & (length < lengths.stop)
            for name, value in equal.items():
                wanted &= _has(batch[name], value)
            yield batch.filter(wanted)

    def between(self, start: int, stop: int) -> Iterator[pa.RecordBatch]:
        for batch in self.batches():
            if start < len(batch):
                yield batch.slice(max(start, 0), stop - max(start, 0))
            start, stop = start - len(batch), stop - len(batch)
            if stop <= 0:
                return

    @abstractmethod
    def loading_code(self) -> str:
        """Python for the README. It reads the first row of the folder `bundle` into `ids`."""

    def files(self, pattern: str) -> list[Path]:
        return sorted(self.folder.glob(pattern))


def _has(column: pa.Array, value: Any) -> Any:
    if not pa.types.is_list(column.type):
        return pc.is_in(column, pa.array([value], column.type)).to_numpy(zero_copy_only=False)
    rows = pc.list_parent_indices(column).to_numpy()[_has(column.flatten(), value)]
    return np.isin(np.arange(len(column)), rows)


def rows_of(batch: pa.RecordBatch) -> list[Row]:
    """Rows as the API gives them: lists of numbers are int64 arrays, as trainers want them."""
    columns = {}
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        if column.type == NUMBERS and not column.null_count:
            bounds = column.offsets.to_numpy()
            values = column.flatten().to_numpy(zero_copy_only=False).astype(np.int64)
            columns[name] = np.split(values, bounds[1:-1] - bounds[0]) if len(column) else []
        else:
            columns[name] = column.to_pylist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_json_text(column: pa.Array) -> pa.Array:
    return json_column(column.to_pylist())


def json_column(values: list[Any]) -> pa.Array:
    return pa.array([as_stored_json(value).decode() for value in values], pa.large_string())


def is_plain(kind: pa.DataType) -> bool:
    return bool(kind in (pa.int64(), pa.float64(), pa.bool_(), pa.large_string()))


def as_cells(column: pa.Array, as_json: bool) -> list[Any]:
    cells: list[Any] = (as_json_text(column) if as_json else column).to_pylist()
    return cells


def from_cells(cells: "list[Any] | tuple[Any, ...]", kind: pa.DataType, as_json: bool) -> pa.Array:
    if as_json:
        return pa.array(list(map(from_stored_json, cells)), kind)
    return pa.array(cells).cast(kind)
