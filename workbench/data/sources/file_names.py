"""What the names of a folder's files say of their records: the split, and Hive's partitions."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from workbench.data.blocks import Block, Rows
from workbench.data.fields import Row
from workbench.data.options import DataOptions
from workbench.errors import WorkbenchError

_CLEAR, _VAGUE = "train|test|validation|valid|val|dev", "training|testing|eval|heldout|holdout"
_AS_WORDS = [re.compile(f"(?<![a-z])({words})(?:set|data)?(?![a-z])") for words in (_CLEAR, _VAGUE)]
_OUTRIGHT = re.compile(rf"split=(.+)|({_CLEAR}|{_VAGUE})(?:[\d_-]|of)*(?:\..*)?")
_SAME = {"training": "train", "testing": "test"}
_PARTITION = re.compile(r"(\w+)=(.*)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class Splits(NamedTuple):
    of_file: dict[str, str]  # empty where all files are read as one split
    lone: str | None = None  # the split that all their names then tell
    notices: tuple[str, ...] = ()


def splits_of(names: list[str], options: DataOptions) -> Splits:
    told = {name: own for name in names if (own := _splits_in(name))}
    kinds = set[str]().union(*told.values())
    unclear = [name for name in names if len(told.get(name, ())) != 1]
    if not unclear and (len(kinds) > 1 or options.split in kinds):
        return Splits({name: min(own) for name, own in told.items()}, notices=_subsets(names))
    if options.split == "all" or all(told.get(name, set()) == kinds for name in names):
        return Splits({}, None if unclear else min(kinds))
    if any(map(_outright, told)) or kinds > {"train"} or 10 * len(told) > len(names):
        raise WorkbenchError(
            f"{options.source} has files for {', '.join(sorted(kinds))}, but the name {unclear[0]} "
            f"tells {' and '.join(sorted(told.get(unclear[0], ['no split'])))}. Rename it, leave "
            "it out with a glob, or read all the files as one split with --split all."
        )
    return Splits({}, notices=(f"All files are read as one split, also {next(iter(told))}.",))


def _splits_in(name: str) -> set[str]:
    """A whole name counts before a word in one, or train/blood_test.txt would be held out."""
    parts = [part for part in name.lower().split("/") if not _PARTITION.fullmatch(part)]
    words = (pattern.findall(part) for part in reversed(parts) for pattern in _AS_WORDS)
    found = _outright(name)[-1:] or next(filter(None, words), [])
    return {_SAME.get(word, word) for word in found}


def _outright(name: str) -> list[str]:
    found = list(filter(None, map(_OUTRIGHT.fullmatch, name.lower().split("/"))))
    return [part[1] for part in found if part[1]] or [part[2] for part in found]


def _subsets(names: list[str]) -> tuple[str, ...]:
    tops = sorted({name.partition("/")[0] for name in names if "/" in name})
    tops = [top for top in tops if not (_splits_in(top) or _PARTITION.fullmatch(top))]
    joined = (
        f"The folders {', '.join(tops[:8])} are joined in each split. Name one to read it alone."
    )
    return (joined,) if len(tops) > 1 else ()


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
