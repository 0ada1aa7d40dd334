"""Hive's partitions: folders such as lang=de, which give their files' records a field."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

import pyarrow as pa

from workbench.data.blocks import Block, Rows
from workbench.data.fields import Row

PARTITION = re.compile(r"(\w+)=(.*)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def partitions_of(names: list[str]) -> dict[str, Row]:
    """The fields of each file that stand in folders such as label=1, and not in the file."""
    found = {
        name: {
            pair[1]: None if pair[2] == _NO_VALUE else unquote(pair[2])
            for pair in map(PARTITION.fullmatch, PurePosixPath(name).parent.parts)
            if pair
        }
        for name in names
        if "=" in name
    }
    texts = {
        key
        for fields in found.values()
        for key, value in fields.items()
        if value is not None and not _WHOLE_NUMBER.fullmatch(value)
    }
    return {
        name: {key: v if v is None or key in texts else int(v) for key, v in fields.items()}
        for name, fields in found.items()
    }


def load_with(fields: Row, block: Block) -> Rows:
    """A row's own value comes first."""
    rows = block.load()
    if isinstance(table := rows.table, list):
        return replace(rows, table=[fields | row for row in table])
    for name, value in fields.items():
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(value, len(table)))
    return replace(rows, table=table)
