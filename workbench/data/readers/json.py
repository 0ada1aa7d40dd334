"""JSON Lines and JSON arrays, told apart by their content: people give either name to both."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from workbench.data.blocks import MAX_RECORD_BYTES, TOO_LONG, BadRow, Block, Rows, in_blocks, loaded
from workbench.data.fields import Row
from workbench.data.readers.file import NOT_UTF8, File, Stream, is_utf8
from workbench.errors import WorkbenchError

REPLACED = "Lone surrogates, which have no UTF-8 form, replaced by U+FFFD"
_NOT_A_RECORD = "is neither a JSON object nor a string"
_ESCAPES = re.compile(rb"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})")
_PAIR_BYTES = len(r"\ud83e\udd89")
_HEAD_BYTES = 1 << 20


def read(file: File) -> Iterator[Block]:
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES).lstrip()
    if file.options.table:
        yield from _array(file, file.options.table)
    elif _has_a_value_a_line(head, file):
        yield from file.line_blocks(_lines)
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
    is_whole = not isinstance(_parse(first, Rows([], [])), str)
    return is_whole and any(line.strip() for line in others)


def _lines(content: bytes) -> Rows:
    lines = content.splitlines()
    try:
        table = list(map(orjson.loads, lines))
        if set(map(type, table)) == {dict}:
            return Rows(table, range(1, len(lines) + 1), len(lines))
    except orjson.JSONDecodeError:
        pass
    table, places = [], list[int]()
    rows = Rows(table, places, len(lines))
    for number, line in enumerate(lines, 1):
        # Files that were joined end to end keep each one's byte-order mark.
        if line := line.removeprefix(b"\xef\xbb\xbf").strip():
            if isinstance(row := _parse(line, rows), str):
                rows.bad.append(BadRow(number, row))
            else:
                table.append(row)
                places.append(number)
    return rows


def _parse(line: bytes, rows: Rows) -> Row | str:
    """The row, or why there is none."""
    try:
        return _as_row(orjson.loads(line))
    except orjson.JSONDecodeError:
        line, halves = _without_halves(line)
    if not is_utf8(text := line.decode(errors="surrogateescape")):
        return NOT_UTF8
    try:
        value = json.loads(text)  # it also takes the NaN that Python writes
    except json.JSONDecodeError as invalid:
        line_of_many = f"line {invalid.lineno}, " if "\n" in text.strip() else ""
        fault = invalid.msg.removesuffix(" at")
        return f"is not valid JSON: {fault} at {line_of_many}column {invalid.colno}"
    except (RecursionError, ValueError):
        return "is nested too deeply, or has too long a number"
    rows.repairs[REPLACED] += halves
    return _as_row(value)


def _as_row(value: Any) -> Row | str:
    if isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else _NOT_A_RECORD


def _without_halves(content: bytes) -> tuple[bytes, int]:
    halves = sum(map(bool, _ESCAPES.findall(content)))
    if halves:
        content = _ESCAPES.sub(lambda escape: b"\\ufffd" if escape[1] else escape[0], content)
    return content, halves


class _Mended:
    """The stream as ijson must get it: it would turn half a surrogate pair into "?" unnoticed."""

    def __init__(self, stream: Stream, name: str) -> None:
        self._stream, self._name = stream, name
        self._held = b""
        self.halves = self.unclaimed = 0

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        if self.unclaimed > MAX_RECORD_BYTES:
            raise WorkbenchError(f"An item of {self._name}, or what comes before it, {TOO_LONG}.")
        # ijson scans an unfinished string anew at each read, so reads grow with the item.
        size = max(size, min(self.unclaimed, MAX_RECORD_BYTES - self.unclaimed))
        content = self._held + self._stream.read(size)
        # An escape near the end waits for what follows it.
        end = len(content) - _PAIR_BYTES * bool(self._stream.peek(1))
        end = next((e.end() for e in _ESCAPES.finditer(content) if e.start() < end < e.end()), end)
        content, self._held = content[:end], content[end:]
        self.unclaimed += end
        content, halves = _without_halves(content)
        self.halves += halves
        return content


def _array(file: File, key: str | None) -> Iterator[Block]:
    with file.open() as stream:
        mended = _Mended(stream, file.name)
        for rows in in_blocks(_items(mended, f"{key}.item" if key else "item", file)):
            rows.repairs[REPLACED], mended.halves = mended.halves, 0
            rows.notices += [f'The records are those under "{key}".'] if key else []
            yield file.block("item", loaded(rows))


def _items(mended: _Mended, prefix: str, file: File) -> Iterator[tuple[int, int, Row | str]]:
    import ijson

    number = 0
    try:
        for number, item in enumerate(ijson.items(mended, prefix, use_float=True), 1):
            size, mended.unclaimed = mended.unclaimed, 0
            yield number, size, _as_row(item)
    except ijson.JSONError as invalid:
        reason = invalid.args[0]
        reason = (reason.decode(errors="replace") if isinstance(reason, bytes) else reason).strip()
        if "UTF8" in reason:
            raise WorkbenchError(f"{file.name} {NOT_UTF8}.") from invalid
        raise WorkbenchError(
            f"{file.name} is not valid JSON after item {number}: {' '.join(reason.split()[:30])} "
            "(An array can't be read past a fault. JSON Lines can.)"
        ) from invalid
    if not number and file.options.table:
        raise WorkbenchError(f'{file.name} has no array of records under "{file.options.table}".')


def _object(file: File) -> Iterator[Block]:
    """One object that wraps the records, or is the only one."""
    with file.open() as stream:
        content = stream.read(MAX_RECORD_BYTES + 1)
    if len(content) > MAX_RECORD_BYTES:
        raise WorkbenchError(
            f"{file.name} starts with a large object. Name the key of its records with --table, "
            "or if it has a record a line, use --read-as jsonl."
        )
    rows = Rows([], [1])
    if isinstance(whole := _parse(content, rows), str):
        raise WorkbenchError(f"{file.name} {whole}.")
    arrays = [key for key, value in whole.items() if isinstance(value, list) and value]
    if not arrays:
        rows.table = [whole]
        yield file.block("item", loaded(rows))
    elif len(arrays) == 1 and "text" not in whole:
        yield from _array(file, arrays[0])
    else:
        raise WorkbenchError(
            f"{file.name} is one object, with arrays under: {', '.join(arrays)}. Choose one with "
            "--table, or read the object as one record with --read-as jsonl."
        )
