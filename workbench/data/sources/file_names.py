"""What the names of a folder's files say of their records: the split, and Hive's partitions."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

import pyarrow as pa

from workbench.data.blocks import Block, Rows
from workbench.data.fields import Row
from workbench.data.options import DataOptions
from workbench.errors import WorkbenchError

_WORDS = "train(?:ing)?|test(?:ing)?|validation|valid|val|dev|eval|heldout|holdout"
_AS_A_WORD = re.compile(f"(?<![a-z])({_WORDS})(?![a-z])")
_AS_A_FOLDER = re.compile(f"(?:^|(?<=/))(?:split=)?({_WORDS})/")
_AS_A_FILE = re.compile(rf"({_WORDS})(?:[\d_-]|of)*\.")
_PARTITION = re.compile(r"(\w+)=(.*)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def splits_of(names: list[str], options: DataOptions) -> tuple[dict[str, str], list[str]]:
    """Each file's split, where every name tells one and they are not all the same; and notices."""
    splits = {name: split for name in names if (split := _split_in(name.lower()))}
    kinds, unnamed = set(splits.values()), [name for name in names if name not in splits]
    if not unnamed:
        return splits if len(kinds) > 1 else {}, []
    if not splits or options.split == "all":
        return {}, []
    is_outright = any(p.match(name.lower()) for name in splits for p in (_AS_A_FOLDER, _AS_A_FILE))
    if is_outright or kinds > {"train"} or 10 * len(splits) > len(names):
        raise WorkbenchError(
            f"{options.source} has files for {', '.join(sorted(kinds))}, but the name {unnamed[0]} "
            "tells no split. Rename it, leave it out with a glob, or read all the files as one "
            "split with --split all."
        )
    return {}, [f"All files are read as one split, also {next(iter(splits))}."]


def _split_in(name: str) -> str | None:
    """A folder counts before a word, or train/blood_test.txt would be held out."""
    found = _AS_A_FOLDER.findall(name) or _AS_A_WORD.findall(name)
    return str(found[-1]).removesuffix("ing") if found else None


def partitions_of(names: list[str]) -> dict[str, Row]:
    """The fields of each file that stand in folders such as label=1, and not in the file."""
    found = {
        name: {
            pair[1]: None if pair[2] == _NO_VALUE else unquote(pair[2])
            for pair in map(_PARTITION.fullmatch, PurePosixPath(name).parent.parts)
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
