"""A bundle's columns, and one type for each field that is carried beside the ids."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from workbench.bundle.plan import Plan
from workbench.bundle.shards import JSON_TEXT, Encoded, Staged
from workbench.errors import WorkbenchError
from workbench.formats import Layout
from workbench.formats.base import LABELS, NUMBERS, RECORD, as_json_text


@dataclass(frozen=True)
class Kept:
    fields: tuple[pa.Field, ...] = ()

    @classmethod
    def of(cls, plan: Plan, shards: Iterable[Staged]) -> "Kept":
        """The type that fits all shards; where there is none, JSON text."""
        names = list(plan.kept.values())
        kinds: list[set[pa.DataType | None]] = [set() for _ in names]
        has_nulls = [False] * len(names)
        for staged in shards if names else ():
            table = staged.load().table
            for number in range(len(names)):
                field = table.schema.field(f"kept{number}")
                kinds[number].add(None if field.metadata else field.type)
                has_nulls[number] |= bool(table[field.name].null_count)
        return cls(tuple(map(_common, names, kinds, has_nulls)))

    def columns(self, encoded: Encoded) -> Iterator[tuple[str, pa.Array]]:
        for number, field in enumerate(self.fields):
            column = encoded.table[f"kept{number}"]
            is_json = bool(encoded.table.schema.field(f"kept{number}").metadata)
            if field.metadata:
                yield field.name, column if is_json else as_json_text(column)
            elif is_json or _common(field.name, {field.type, column.type}, True).type != field.type:
                raise WorkbenchError(
                    f'The store has "{field.name}" as {field.type}, and these records do not.'
                )
            else:
                yield field.name, column.cast(field.type)


def _common(name: str, kinds: "set[pa.DataType | None]", has_nulls: bool) -> pa.Field:
    try:
        if None not in kinds:
            schemas = [pa.schema([(name, kind)]) for kind in kinds]
            kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            return pa.field(name, pa.large_string() if kind == pa.null() else kind, has_nulls)
    except pa.ArrowTypeError:
        pass
    return pa.field(name, pa.large_string(), False, JSON_TEXT)


def layout_of(plan: Plan, kept: Kept) -> Layout:
    options, types = plan.options, {}
    for names in plan.columns:
        types[names.ids] = NUMBERS
        types |= {LABELS: NUMBERS} if plan.chat else {}
        types |= {names.starts: NUMBERS, names.ends: NUMBERS} if options.offsets else {}
        types |= {names.pieces: pa.list_(pa.large_string())} if options.pieces else {}
        types |= {names.text: pa.large_string()} if options.text else {}
    types |= {RECORD: pa.int64()} if plan.format.holds_more_than_ids else {}
    fields = [pa.field(name, kind, nullable=False) for name, kind in types.items()]
    id_columns = tuple(names.ids for names in plan.columns)
    return Layout(pa.schema([*fields, *kept.fields]), id_columns, plan.id_type)
