"""Where a table starts and whether it has a header: for CSV files and sheets alike."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from workbench.data.blocks import Rows, in_blocks
from workbench.data.fields import Row
from workbench.data.readers.file import File
from workbench.errors import Message, Option, WorkbenchError

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 12
_NUMBER = re.compile(r"[-+(]?[$€£]?\d[\d\s.,:/TZ+-]*[%)]?")  # dates too
_NAME = re.compile(r"[^\W\d][\w.\[\]-]{0,39}")
_USUAL_NAMES = re.compile(
    r"(?i)text|content|body|sentence|article|document|message|comment|review|tweet|title|headline"
    r"|summary|highlights|description|question|answer|prompt|completion|response|instruction"
    r"|input|output|source|target|labels?|category|class|id|index|name|date|url|lang(uage)?|words?"
)
_ENDS_IN_NAME = re.compile(
    f"({_USUAL_NAMES.pattern.removeprefix('(?i)')}|abstract|caption|feedback|paragraph|passage"
    "|phrase|query|transcript)s?$",
    re.IGNORECASE,
)


class Line(NamedTuple):
    place: int
    cells: list[str]
    error: str | None = None


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_header(cells: list[str]) -> bool:
    """Whether the cells alone show it: all are short names, and one is a usual name."""
    names = [cell.strip() for cell in cells if cell.strip()]
    are_short = all(len(name.split()) <= 4 and not name.endswith((".", "!")) for name in names)
    return are_short and any(
        _USUAL_NAMES.fullmatch(name) or (_NAME.fullmatch(name) and _ENDS_IN_NAME.search(name))
        for name in names
    )


def table_rows(lines: Iterable[Line], file: File) -> Iterator[Rows]:
    """Name the cells of each row below the title and the header. Empty rows are not records."""
    lines = islice(lines, file.options.skip_rows, None)
    head, count, size = [], 0, 0
    for line in lines:
        head.append(line)
        count += bool(line.cells or line.error)
        size += sum(map(len, line.cells))
        if count == HEAD_ROWS or (size > 1 << 22 and count > _MAX_TITLE_ROWS):
            break
    filled = [line for line in head if line.error or not _is_empty(line.cells)]
    if not filled:
        return
    start = 0 if file.options.skip_rows is not None else _start_of_table(filled, file)
    first, below = filled[start], [line.cells for line in filled[start + 1 :]]
    below = [cells for cells in below if cells != first.cells]
    if first.error:
        raise WorkbenchError(f"{file.name}, line {first.place} ", first.error, ".")
    has_header = _has_header(first, below, start, file)
    names = _names(first.cells if has_header else [""] * len(first.cells))
    # Above a lone column with no header, blank lines are the column's own.
    top = head.index(first) if has_header or start or len(names) > 1 else 0
    body: Iterable[Line] = chain(head[top + has_header :], lines)
    skipped = Counter[str]()
    if len(names) == 1:
        body = _with_blank_lines(body, file.options.keep_blank_lines, skipped)

    notices = [f"Read past a title above line {first.place}."] if start else []
    if not has_header:
        notices.append("There is no header, so the columns are numbered.")
    header = first.cells if has_header else None
    for rows in in_blocks(_named(body, names, header, filled[start + 1 :])):
        rows.notices += notices
        rows.repairs += skipped
        skipped.clear()
        yield rows


def _with_blank_lines(lines: Iterable[Line], keep: bool, skipped: Counter[str]) -> Iterator[Line]:
    for line in lines:
        if line.cells or line.error:
            yield line
        elif keep:
            yield line._replace(cells=[""])
        else:
            skipped["blank_lines_skipped"] += 1


def _start_of_table(lines: list[Line], file: File) -> int:
    """The position of the header, or else of the first row with as many cells as those below it."""
    fullness = [sum(bool(cell.strip()) for cell in line.cells) for line in lines]
    if lines[0].cells[:1] == [""] and fullness[0] == len(lines[0].cells) - 1:
        return 0  # pandas leaves its index without a name
    usual = min(Counter(fullness[::-1]).most_common(1)[0][0], fullness[-1] or 1)
    for position, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        named = sum(bool(_USUAL_NAMES.fullmatch(cell.strip())) for cell in line.cells)
        # Below rows with as many cells as its own, a row is only the header if every cell is a
        # name.
        is_below_records = fullness[position] in fullness[:position]
        needed = fullness[position] / (1 if is_below_records else 2)
        if not (named >= needed > 0 and (position == 0 or fullness[position] >= usual)):
            continue
        if not is_below_records or _stands_apart(lines, position):
            return position
        if file.options.header is None:
            raise _unclear_start(line, file)
        break
    full = (position for position, count in enumerate(fullness) if count >= usual or count > 2)
    return next(full)


def _stands_apart(lines: list[Line], position: int) -> bool:
    """Whether the row looks like a header under a title: an empty row above it, and none below."""
    if position > _MAX_TITLE_ROWS // 3:
        return False
    places = [line.place for line in lines[position - 1 : position + 2]]
    is_word_list = all(
        len(line.cells) == 1 and " " not in line.cells[0].strip() for line in lines[position:]
    )
    return places[1] > places[0] + 1 and places[-1] <= places[1] + 1 and not is_word_list


def _unclear_start(first: Line, file: File) -> WorkbenchError:
    return WorkbenchError(
        f"{file.name}: the rows above line {first.place} may be a title, a header or records. "
        "Say how many rows are above the table with ",
        Option("skip_rows"),
        ", and then ",
        Option("header", True),
        " or ",
        Option("header", False),
        ".",
    )


def _has_header(first: Line, below: list[list[str]], titles: int, file: File) -> bool:
    if file.options.header is not None and (file.options.header or not titles):
        return file.options.header
    votes = {
        _is_name(
            cell.strip(),
            [row[column].strip() for row in below if len(row) > column],
            len(first.cells) == 1,
        )
        for column, cell in enumerate(first.cells)
        if cell.strip()
    } - {None}
    if votes == {True} and file.options.header is None:
        return True
    if titles:
        raise _unclear_start(first, file)
    if votes == {False}:
        return False
    raise WorkbenchError(
        f"{file.name}, line {first.place} ({_quoted(first.cells)}) may be a header or a record. "
        "Say which with ",
        Option("header", True),
        " or ",
        Option("header", False),
        ".",
    )


def _is_name(cell: str, column: list[str], is_alone: bool) -> bool | None:
    """True if the top cell names its column, False if it is a value, and None if that is
    unclear."""
    values = [value for value in column if value]
    if _USUAL_NAMES.fullmatch(cell) and values.count(cell) <= len(values) / 4:
        return True
    if cell in values:
        return False
    if values and all(map(_NUMBER.fullmatch, values)):
        return not _NUMBER.fullmatch(cell)
    is_prose = sum(" " in value or len(value) > 40 for value in values) > len(values) * 0.8
    if (is_prose or not values) and _NAME.fullmatch(cell) and cell.isascii():
        # With no other column to tell by, a plain word may as well be a record.
        return None if is_alone and cell.isalpha() and not _ENDS_IN_NAME.search(cell) else True
    return False if len(cell.split()) > 4 and not cell.endswith("?") else None


def _names(cells: list[str]) -> list[str]:
    """In lower case and without outer spaces, so that a header typed another way is the same."""
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = cell.strip().lower() or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names.append(name)
    return names


def _named(
    lines: Iterable[Line], names: list[str], header: list[str] | None, below: list[Line]
) -> Iterator[tuple[int, int, Row | str]]:
    width = len(names)
    # Spreadsheets pad a table with columns that hold nothing.
    padding = [
        name
        for column, name in enumerate(names)
        if header and not header[column].strip()
        and not any(line.cells[column : column + 1] not in ([], [""]) for line in below)
    ]  # fmt: skip
    needed = max((n for n, name in enumerate(names, 1) if name not in padding), default=width)
    for place, cells, error in lines:
        size = sum(map(len, cells))
        if error:
            yield place, size, error
        elif _is_empty(cells) and (width > 1 or len(cells) != 1):
            continue
        elif len(cells) < needed or any(cells[width:]) or len(cells) > width == 1:
            yield (
                place,
                size,
                Message(f"has {len(cells)} cells where the table has {width}", _ADVICE),
            )
        elif cells == header and width > 1:
            yield place, size, "repeats the header"
        else:
            row = dict(zip(names, cells, strict=False))
            for name in padding:
                if not row.get(name):
                    row.pop(name, None)
            yield place, size, row


_ADVICE = Message(
    ". Put a cell that holds the separator in quotes, or name another with ", Option("separator")
)


def _is_empty(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _quoted(cells: list[str]) -> str:
    text = ", ".join(filter(None, cells))
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'
