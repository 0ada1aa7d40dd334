"""Columns for formats that hold only numbers, text and lists of numbers: the rest is JSON text."""

from typing import Any

import pyarrow as pa

from workbench.data.fields import from_stored_json
from workbench.formats.base import as_json_text


def is_plain(kind: pa.DataType) -> bool:
    return bool(kind in (pa.int64(), pa.float64(), pa.bool_(), pa.large_string()))


def as_cells(column: pa.Array, as_json: bool) -> list[Any]:
    cells: list[Any] = (as_json_text(column) if as_json else column).to_pylist()
    return cells


def from_cells(cells: "list[Any] | tuple[Any, ...]", kind: pa.DataType, as_json: bool) -> pa.Array:
    if as_json:
        return pa.array(list(map(from_stored_json, cells)), kind)
    return pa.array(cells).cast(kind)
