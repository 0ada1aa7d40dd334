"""Plain text: a record for each line, paragraph or file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.data.blocks import (
    MAX_RECORD_BYTES,
    TOO_LONG,
    BadRow,
    Block,
    Rows,
    in_blocks,
    loaded,
)
from workbench.data.fields import Row
from workbench.data.readers.file import NOT_UTF8, File, is_utf8
from workbench.errors import Message, Option, WorkbenchError
from workbench.tokens import WHITESPACE


def read(file: File) -> Iterator[Block]:
    if file.options.unit == "line":
        yield from file.line_blocks(partial(_lines, file.options.keep_blank_lines))
        return
    with file.open() as stream:
        lines = enumerate(file.lines(stream), 1)
        records = (
            _paragraphs(lines, file) if file.options.unit == "paragraph" else _whole(lines, file)
        )
        for rows in in_blocks(records):
            rows.notices.append(f"One record per {file.options.unit}.")
            yield file.block("line", loaded(rows))


def _lines(keep_blank: bool, content: bytes) -> Rows:
    lines, bad = content.splitlines(), []
    try:
        texts = pa.array(lines, pa.large_string())
    except pa.ArrowInvalid:
        for position, line in enumerate(lines):
            if not is_utf8(line.decode(errors="surrogateescape")):
                bad.append(BadRow(position + 1, NOT_UTF8))
                lines[position] = b""
        texts = pa.array(lines, pa.large_string())
    if keep_blank:
        is_record = np.ones(len(lines), bool)
        is_record[[row.place - 1 for row in bad]] = False
    else:
        has_text = pc.match_substring_regex(texts, f"[^{WHITESPACE}]")
        is_record = has_text.to_numpy(zero_copy_only=False)
    places = np.flatnonzero(is_record) + 1
    table = pa.record_batch({"text": texts.filter(is_record)})
    skipped = Counter({"blank_lines_skipped": len(lines) - len(places) - len(bad)})
    notice = Message(
        "One record per line. For one per paragraph or file, use ", Option("unit"), "."
    )
    return Rows(table, places.tolist(), len(lines), bad, skipped, [notice])


def _paragraphs(
    lines: Iterable[tuple[int, str]], file: File
) -> Iterator[tuple[int, int, Row | str]]:
    for has_text, run in groupby(lines, lambda line: bool(line[1].strip(WHITESPACE))):
        if has_text:
            yield _record(((number, line.rstrip("\r\n")) for number, line in run), "\n", file)


def _whole(lines: Iterable[tuple[int, str]], file: File) -> Iterator[tuple[int, int, Row | str]]:
    yield _record(lines, "", file)


def _record(lines: Iterable[tuple[int, str]], joint: str, file: File) -> tuple[int, int, Row | str]:
    parts, first, size = [], 0, 0
    for number, line in lines:
        first, size = first or number, size + len(line.encode(errors="surrogateescape"))
        if not is_utf8(line):
            return number, size, NOT_UTF8
        if size > MAX_RECORD_BYTES:
            raise WorkbenchError(
                f"The {file.options.unit} at line {first} of {file.name} {TOO_LONG}. Choose a "
                "smaller ",
                Option("unit"),
                ".",
            )
        parts.append(line)
    return first or 1, size, {"text": joint.join(parts)}
