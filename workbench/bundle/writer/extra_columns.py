"""The fields that are exported beside the ids, such as labels. Each column gets one type."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from workbench.bundle.formats.base import as_json_text, json_column
from workbench.errors import WorkbenchError
from workbench.pipeline.encoded import EncodedShard

_WRITTEN_OUT = (date, time, Decimal, UUID)  # kept as text, which every format holds
JSON_TEXT = {b"holds": b"json"}  # on a column of values that have no common type


class ColumnType(NamedTuple):
    """What one shard's values of a field need."""

    type: pa.DataType | None  # None for JSON text
    has_nulls: bool
    fits_floats: bool

    @classmethod
    def of(cls, shard: EncodedShard, name: str) -> "ColumnType":
        values, is_json = _values_in(shard, name)
        return cls(None if is_json else values.type, bool(values.null_count), _fits_floats(values))


@dataclass(frozen=True)
class ExtraColumns:
    by_source: dict[str, pa.Field]  # each column, by the name of its field in the data

    @property
    def fields(self) -> list[pa.Field]:
        return list(self.by_source.values())

    @classmethod
    def of(cls, columns: dict[str, str], shards: list[dict[str, ColumnType]]) -> "ExtraColumns":
        """Give each column the type that fits all shards. Where there is none, it is JSON text."""
        absent = ColumnType(pa.null(), has_nulls=True, fits_floats=True)
        fields = {}
        for name, column in columns.items():
            kinds, has_nulls, fit_floats = zip(*(t.get(name, absent) for t in shards), strict=True)
            fields[name] = _common(column, set(kinds), any(has_nulls), all(fit_floats))
        return cls(fields)

    def notices(self) -> Iterator[str]:
        for field in self.fields:
            if field.metadata:
                yield f'"{field.name}" is stored as JSON text: its values have no one plain type.'
            elif field.nullable:
                yield f'Some records have no "{field.name}". It is null there.'

    def columns(self, encoded: EncodedShard) -> Iterator[tuple[str, pa.Array]]:
        for name, field in self.by_source.items():
            column, is_json = _values_in(encoded, name)
            if field.metadata:
                yield field.name, column if is_json else as_json_text(column)
            elif is_json or not _holds(field, column):
                raise WorkbenchError(
                    f'The store has "{field.name}" as {field.type}, and these records do not.'
                )
            else:
                yield field.name, column.cast(field.type)


def _holds(field: pa.Field, column: pa.Array) -> bool:
    common = _common(field.name, {field.type, column.type}, True, _fits_floats(column))
    return bool(common.type == field.type and not common.metadata)


def _fits_floats(column: pa.Array) -> bool:
    """A float holds integers up to 2**53 exactly."""
    values = column.flatten() if pa.types.is_list(column.type) else column
    if values.type != pa.int64():
        return True
    return all(abs(end or 0) <= 2**53 for end in pc.min_max(values).as_py().values())


def _common(
    name: str, kinds: "set[pa.DataType | None]", has_nulls: bool, fit_floats: bool
) -> pa.Field:
    try:
        if None not in kinds:
            schemas = [pa.schema([(name, kind)]) for kind in kinds]
            kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            if fit_floats or getattr(kind, "value_type", kind) != pa.float64():
                return pa.field(name, pa.large_string() if kind == pa.null() else kind, has_nulls)
    except pa.ArrowTypeError:
        pass
    return pa.field(name, pa.large_string(), False, JSON_TEXT)


def _values_in(shard: EncodedShard, name: str) -> tuple[pa.Array, bool]:
    """A field's values, and whether they are JSON text. A shard may lack a label altogether."""
    if shard.has(f"json {name}"):
        return shard.table[f"json {name}"], True
    if shard.has(f"extra {name}"):
        return shard.table[f"extra {name}"], False
    return pa.nulls(len(shard.table)), False


def staged_column(name: str, values: list[Any]) -> dict[str, pa.Array]:
    """Numbers, text and lists of one of those keep their type. Anything else is JSON text."""
    plain = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.large_string()}
    values = [str(value) if isinstance(value, _WRITTEN_OUT) else value for value in values]
    present = [value for value in values if value is not None]
    are_lists = bool(present) and all(isinstance(value, list) for value in present)
    kinds = {type(item) for item in ([i for v in present for i in v] if are_lists else present)}
    if kinds == {int, float}:
        kinds = {float}
    if len(kinds) <= 1 and kinds <= set(plain):
        kind = plain[kinds.pop()] if kinds else pa.null()
        try:
            return {f"extra {name}": pa.array(values, pa.list_(kind) if are_lists else kind)}
        except (OverflowError, pa.ArrowInvalid):  # an integer that does not fit
            pass
    return {f"json {name}": json_column(values)}
