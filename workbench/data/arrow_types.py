"""Arrow's rarer types, as the few that the rest of the program knows."""

from contextlib import suppress
from typing import Any

import orjson
import pyarrow as pa

from workbench.data.fields import Row, from_json


def plainly(batch: pa.RecordBatch) -> "pa.RecordBatch | list[Row]":
    """Rows with JSON inside become Python's, since only there can a field change its type."""
    schema = plain_schema(batch.schema)
    batch = batch if schema.equals(batch.schema) else batch.cast(schema)
    row = pa.struct(schema)
    return [_decoded(values, row) for values in batch.to_pylist()] if _has_json(row) else batch


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema(map(_plain_field, schema))


def _plain_field(field: pa.Field) -> pa.Field:
    kind = field.type
    if pa.types.is_dictionary(kind):
        return _plain_field(field.with_type(kind.value_type))
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_plain_field, kind)))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        same = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return field.with_type(same(_plain_field(kind.value_field)))
    if getattr(kind, "unit", None) == "ns":  # which Python's times can't hold
        return field.with_type(pa.int64() if pa.types.is_duration(kind) else pa.large_string())
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return field.with_type(next((plain for view, plain in views.items() if kind == view), kind))


def _has_json(kind: pa.DataType) -> bool:
    inner = (kind.field(number).type for number in range(kind.num_fields))
    return isinstance(kind, pa.JsonType) or any(map(_has_json, inner))


def _decoded(value: Any, kind: pa.DataType) -> Any:
    """`datasets` stores a field of mixed values as JSON, and some texts bare among it."""
    if isinstance(kind, pa.JsonType) and isinstance(value, str):
        with suppress(orjson.JSONDecodeError):
            return from_json(value)
    if isinstance(value, dict) and pa.types.is_struct(kind):
        return {field.name: _decoded(value[field.name], field.type) for field in kind}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_decoded(item, kind.value_type) for item in value]
    return value
