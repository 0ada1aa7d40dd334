"""From JSON text to rows, with every value as it was written."""

import json
import re
from typing import Any

import numpy as np
import orjson

from workbench.data.blocks import BadRow, Rows
from workbench.data.fields import Row, from_json
from workbench.data.readers.file import NOT_UTF8, is_utf8

REPLACED = "Lone surrogates, which have no UTF-8 form, replaced by U+FFFD"
_NOT_A_RECORD = "is neither a JSON object nor a string"
_LONG_INTEGER = re.compile(rb"[\s:,\[-]\d+\s*[,}\]]")
ESCAPES = re.compile(rb"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})")


def parse_lines(content: bytes) -> Rows:
    lines = content.splitlines()
    try:
        table = list(map(from_json if _may_have_huge_integer(content) else orjson.loads, lines))
        if set(map(type, table)) == {dict}:
            return Rows(table, range(1, len(lines) + 1), len(lines))
    except (orjson.JSONDecodeError, RecursionError):
        pass
    table, places = [], list[int]()
    rows = Rows(table, places, len(lines))
    for number, line in enumerate(lines, 1):
        # Files that were joined end to end keep each one's byte-order mark.
        if line := line.removeprefix(b"\xef\xbb\xbf").strip():
            if isinstance(row := parse_row(line, rows), str):
                rows.bad.append(BadRow(number, row))
            else:
                table.append(row)
                places.append(number)
    return rows


def _may_have_huge_integer(content: bytes) -> bool:
    """numpy finds 19 digits in a row many times as fast as a regex does."""
    run = np.frombuffer(content, np.uint8) - np.uint8(ord("0")) < 10
    for shift in (1, 2, 4, 8, 3):
        run = run[shift:] & run[:-shift]
    return any(_LONG_INTEGER.match(content, start - 1) for start in np.flatnonzero(run).tolist())


def parse_row(line: bytes, rows: Rows) -> Row | str:
    """The row, or why there is none."""
    try:
        return as_row(from_json(line))
    except (orjson.JSONDecodeError, RecursionError):
        line, halves = without_halves(line)
    if not is_utf8(text := line.decode(errors="surrogateescape")):
        return NOT_UTF8
    try:
        value = json.loads(text)  # it also takes the NaN that Python writes
    except json.JSONDecodeError as invalid:
        line_of_many = f"line {invalid.lineno}, " if "\n" in text.strip() else ""
        fault = invalid.msg.removesuffix(" at")
        there = text[invalid.pos : invalid.pos + 20].partition("\n")[0].strip()
        where = f"{line_of_many}column {invalid.colno}" + (f", which has {there}" if there else "")
        return f"is not valid JSON: {fault} at {where}"
    except (RecursionError, ValueError):
        return "is nested too deeply, or has too long a number"
    rows.repairs[REPLACED] += halves
    return as_row(value)


def as_row(value: Any) -> Row | str:
    if isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else _NOT_A_RECORD


def without_halves(content: bytes) -> tuple[bytes, int]:
    halves = sum(map(bool, ESCAPES.findall(content)))
    if halves:
        content = ESCAPES.sub(lambda escape: b"\\ufffd" if escape[1] else escape[0], content)
    return content, halves
