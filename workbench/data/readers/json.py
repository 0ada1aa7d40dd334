"""JSON Lines and JSON arrays, told apart by their content: people give either name to both."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import orjson

from workbench.data.blocks import MAX_RECORD_BYTES, TOO_LONG, BadRow, Block, Rows, in_blocks, loaded
from workbench.data.fields import Row, from_json, text_by_path
from workbench.data.readers.file import NOT_UTF8, File, Stream, is_utf8
from workbench.errors import Option, WorkbenchError

_PAIR_BYTES = len(r"\ud83e\udd89")
_HEAD_BYTES = 1 << 20
_TEXT_KEYS = ("text", "content", "body", "article", "abstract")
_PROSE_KEYS = ("description", "summary", "question", "instructions")
_RECORD_KEYS = ("data", "records", "rows", "items", "results", "examples", "instances")
_METADATA_TEXT = 60  # characters: room for a name and a version, and not for a document
_NOT_A_RECORD = "is neither a JSON object nor a string"
_LONG_INTEGER = re.compile(rb"[\s:,\[-]\d+\s*[,}\]]")
ESCAPES = re.compile(rb"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})")


def read(file: File) -> Iterator[Block]:
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES).lstrip()
    if file.options.table:
        yield from _array(file, file.options.table)
    elif _has_a_value_a_line(head, file):
        yield from file.line_blocks(parse_lines)
    elif head.startswith(b"["):
        yield from _array(file, None)
    else:
        yield from _object(file)


def _has_a_value_a_line(head: bytes, file: File) -> bool:
    if head.startswith(b"["):
        return False
    first, *others = head.splitlines() or [b""]
    if (file.options.read_as or file.extension[1:]) != "json" or not first:
        return first.strip() != b"{"
    is_whole = not isinstance(parse_row(first, Rows([], [])), str)
    return is_whole and any(line.strip() for line in others)


class _RepairedStream:
    """Replaces lone surrogates before ijson sees them, since it would silently turn them into
    "?"."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._held = b""
        self.lone_surrogates = self.unclaimed = 0

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        if self.unclaimed > MAX_RECORD_BYTES:
            raise OverflowError
        # ijson scans an unfinished string anew at each read, so reads grow with the item.
        size = max(size, min(self.unclaimed, MAX_RECORD_BYTES - self.unclaimed))
        content = self._held + self._stream.read(size)
        # An escape near the end waits for what follows it.
        end = len(content) - _PAIR_BYTES if self._stream.peek(1) else len(content)
        end = next((e.end() for e in ESCAPES.finditer(content) if e.start() < end < e.end()), end)
        content, self._held = content[:end], content[end:]
        self.unclaimed += end
        content, lone_surrogates = replace_lone_surrogates(content)
        self.lone_surrogates += lone_surrogates
        return content


def _array(file: File, key: str | None) -> Iterator[Block]:
    with file.open() as stream:
        repaired = _RepairedStream(stream)
        for rows in in_blocks(_items(repaired, f"{key}.item" if key else "item", file)):
            rows.repairs["lone_surrogates"], repaired.lone_surrogates = repaired.lone_surrogates, 0
            if key:
                rows.notices.append(f'The records are those under "{key}".')
            yield file.block("item", loaded(rows))


def _items(
    repaired: _RepairedStream, prefix: str, file: File
) -> Iterator[tuple[int, int, Row | str]]:
    import ijson

    number = 0
    try:
        for number, item in enumerate(ijson.items(repaired, prefix), 1):
            size, repaired.unclaimed = repaired.unclaimed, 0
            yield number, size, as_row(_with_floats(item))
    except OverflowError:
        raise WorkbenchError(
            f"{file.name}, item {number + 1}, or what comes before it, {TOO_LONG}."
        ) from None
    except ijson.JSONError as invalid:
        reason = invalid.args[0]
        reason = (reason.decode(errors="replace") if isinstance(reason, bytes) else reason).strip()
        if "UTF8" in reason:
            raise WorkbenchError(f"{file.name} ", NOT_UTF8, ".") from invalid
        raise WorkbenchError(
            f"{file.name} is not valid JSON after item {number}: {' '.join(reason.split()[:30])} "
            "(An array can't be read past an error. JSON Lines can.)"
        ) from invalid
    if not number and file.options.table:
        raise WorkbenchError(f'{file.name} has no array of records under "{file.options.table}".')


def _object(file: File) -> Iterator[Block]:
    """One object that wraps the records, or is the only one."""
    with file.open() as stream:
        content = stream.read(MAX_RECORD_BYTES + 1)
    if len(content) > MAX_RECORD_BYTES:
        raise WorkbenchError(
            f"{file.name} starts with a large object. Name the key of its records with ",
            Option("table"),
            ", or if it has one record per line, use ",
            Option("read_as", "jsonl"),
            ".",
        )
    rows = Rows([], [1])
    if isinstance(whole := parse_row(content, rows), str):
        raise WorkbenchError(f"{file.name} ", whole, ".")
    arrays = [key for key, value in whole.items() if isinstance(value, list) and value]
    if file.options.read_as == "jsonl" or _is_a_document(whole, arrays):
        rows.table = [whole]
        yield file.block("item", loaded(rows))
    elif table := _numbered(whole):
        rows.table, rows.places = table, range(1, len(table) + 1)
        yield file.block("item", loaded(rows))
    elif _are_alike(list(whole.values())):
        raise WorkbenchError(
            f"{file.name} is one object of objects, which may be records, columns or one record. "
            'Save it as JSON Lines (in pandas, with orient="records" and lines=True).'
        )
    elif not arrays:
        rows.table = [whole]
        yield file.block("item", loaded(rows))
    elif len(arrays) == 1 and _only_wraps(whole, arrays[0]):
        yield from _array(file, arrays[0])
    else:
        raise WorkbenchError(
            f"{file.name} is one object, with arrays under: {', '.join(arrays)}. Choose one with ",
            Option("table"),
            ", or read the object as one record with ",
            Option("read_as", "jsonl"),
            ".",
        )


def _is_a_document(whole: Row, arrays: list[str]) -> bool:
    """Whether the object is one record: it has a text, and its arrays are only short tags."""
    text_length = sum(len(whole[key]) for key in _texts_in(whole))
    items = [item for key in arrays for item in whole[key]]
    is_plain = not any(isinstance(item, dict | list) for item in items)
    return text_length > 0 and is_plain and all(len(str(item)) < text_length for item in items)


def _only_wraps(whole: Row, key: str) -> bool:
    """Whether the array is the data, and nothing beside it could be the text that the user
    wants."""
    if _texts_in(whole):
        return False
    beside = text_by_path([{name: value for name, value in whole.items() if name != key}]).total()
    has_objects = all(isinstance(item, dict) for item in whole[key])
    if key.lower() in _RECORD_KEYS:
        return has_objects or beside <= _METADATA_TEXT
    is_described = any(name.lower() in _PROSE_KEYS for name in whole)
    return not beside or (has_objects and beside <= _METADATA_TEXT and not is_described)


def _texts_in(whole: Row) -> list[str]:
    return [key for key in whole if key.lower() in _TEXT_KEYS and isinstance(whole[key], str)]


def _numbered(whole: Row) -> list[Row]:
    """What pandas' `to_json()` writes, with row numbers as keys: outside, or in each column."""
    if all(map(str.isdecimal, whole)):
        rows = [row for row in map(as_row, whole.values()) if isinstance(row, dict)]
        return rows if len(rows) == len(whole) else []
    if not all(isinstance(c, dict) and all(map(str.isdecimal, c)) for c in whole.values()):
        return []
    numbers = dict.fromkeys(chain(*whole.values()))
    return [{name: column.get(number) for name, column in whole.items()} for number in numbers]


def _are_alike(values: list[Any]) -> bool:
    """Several objects that share most of their keys."""
    if len(values) < 2 or set(map(type, values)) != {dict}:
        return False
    return 2 * len(set(values[0]).intersection(*values)) > max(map(len, values))


def _with_floats(value: Any) -> Any:
    """Convert ijson's decimals to floats. Its own option for that refuses large integers."""
    if isinstance(value, dict):
        return {name: _with_floats(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_floats, value))
    return float(value) if isinstance(value, Decimal) else value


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
        line, lone_surrogates = replace_lone_surrogates(line)
    if not is_utf8(text := line.decode(errors="surrogateescape")):
        return NOT_UTF8
    try:
        value = json.loads(text)  # it also takes the NaN that Python writes
    except json.JSONDecodeError as invalid:
        line_of_many = f"line {invalid.lineno}, " if "\n" in text.strip() else ""
        error = invalid.msg.removesuffix(" at")
        there = text[invalid.pos : invalid.pos + 20].partition("\n")[0].strip()
        where = f"{line_of_many}column {invalid.colno}" + (f", which has {there}" if there else "")
        return f"is not valid JSON: {error} at {where}"
    except (RecursionError, ValueError):
        return "is nested too deeply, or has too long a number"
    rows.repairs["lone_surrogates"] += lone_surrogates
    return as_row(value)


def as_row(value: Any) -> Row | str:
    if isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else _NOT_A_RECORD


def replace_lone_surrogates(content: bytes) -> tuple[bytes, int]:
    lone_surrogates = sum(map(bool, ESCAPES.findall(content)))
    if lone_surrogates:
        content = ESCAPES.sub(lambda escape: b"\\ufffd" if escape[1] else escape[0], content)
    return content, lone_surrogates
