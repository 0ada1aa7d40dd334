"""A bundle's columns."""

import pyarrow as pa

from workbench.bundle.kept import Kept
from workbench.bundle.plan import Plan
from workbench.formats import ExportOptions, Layout
from workbench.formats.base import LABELS, NUMBERS, RECORD, TEXT_START


def layout_of(plan: Plan, kept: Kept, options: ExportOptions) -> Layout:
    types = {}
    for names in plan.columns:
        types[names.ids] = NUMBERS
        types |= {LABELS: NUMBERS} if plan.chat else {}
        types |= {names.starts: NUMBERS, names.ends: NUMBERS} if options.offsets else {}
        types |= {names.pieces: pa.list_(pa.large_string())} if options.pieces else {}
        types |= {names.text: pa.large_string()} if options.text else {}
    types |= {TEXT_START: pa.int64()} if plan.cuts_text and options.text and options.offsets else {}
    types |= {RECORD: pa.int64()} if plan.format.holds_more_than_ids else {}
    fields = [pa.field(name, kind, nullable=False) for name, kind in types.items()]
    id_columns = tuple(names.ids for names in plan.columns)
    return Layout(pa.schema([*fields, *kept.fields]), id_columns, plan.id_type)
