"""CSV and TSV. Every cell is text, exactly as it was written."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Literal

from workbench.data.blocks import MAX_RECORD_BYTES, TOO_LONG, Block, loaded
from workbench.data.readers.file import NOT_UTF8, File, is_utf8
from workbench.data.readers.layout import HEAD_ROWS, Line, is_header, is_number, table_rows
from workbench.errors import Message, Option, WorkbenchError

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]+')
_THOUSANDS = re.compile(r"\d,\d{3}\b")
_CODE = re.compile(r"[={}$]|\w\(")
_LOOK_AHEAD = 1 << 20
_OPEN = Message(
    "opens a quote that is never closed. If quotes are just text here, use ",
    Option("quotes", False),
)
_STRAY = Message(
    "has text after a closing quote. If quotes are just text here, use ", Option("quotes", False)
)


def read(file: File) -> Iterator[Block]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    with file.open() as stream:
        lines = file.lines(stream)
        head = _take(lines)
        if head and re.fullmatch(r"```\w*\s*", head[0]):
            raise WorkbenchError(
                f"{file.name} starts with a Markdown fence. Remove its first and last ``` lines."
            )
        hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
        if hint:
            head[0] = "\n"
        separator = file.options.separator or (hint[1] if hint else _separator(head, file))
        for rows in table_rows(_cells(chain(head, lines), separator, file), file):
            yield file.block("line", loaded(rows))


def _take(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in lines:
        head.append(line)
        if (size := size + len(line)) > _LOOK_AHEAD and len(head) > 12:
            break
    return head


def _separator(head: list[str], file: File) -> str:
    """The separator that the extension implies, unless the rows show that it is another."""
    usual = "," if file.extension == ".csv" else "\t"

    def first_rows(separator: str) -> list[Line]:
        rows = islice(_parse(head, separator, quotes=True), HEAD_ROWS)
        return [row for row in rows if row.error or any(row.cells)]

    def regularity(separator: str) -> tuple[float, bool, bool, int]:
        rows = first_rows(separator)
        widths = [0 if row.error else len(row.cells) for row in rows]
        tabular = Counter(width for width in widths if width > 1)
        width, count = tabular.most_common(1)[0] if tabular else (1, 0)
        is_table = count > 1 or len(widths) == 1 or separator == usual
        is_prose = all(_is_punctuation(row.cells) for row in rows)
        share = count / len(widths) if count and is_table else 0
        return share, not is_prose, separator == usual, width

    if not head:
        return usual
    best = max(_SEPARATORS, key=regularity)
    share, _, _, width = regularity(best)
    if best == usual or share < 0.3:
        return usual
    rows = [row.cells for row in first_rows(best)]
    table = [cells for cells in rows if len(cells) == width]
    names = [[cell] for cell in table[0]] if _is_punctuation(table[0]) else [table[0]]
    if all(map(is_header, names)):  # "Question, please" is a sentence
        return best
    if len(rows[0]) == 1 and is_header(rows[0]):
        return usual
    if best == "," and all(_THOUSANDS.search(",".join(cells)) for cells in table):
        share = 0
    elif best == "\t" or _parts_cells(best, table, head):
        return best
    if all(_is_punctuation(cells) for cells in table):
        return usual
    if share == 1 and len(table) > 1 and _is_bare_table(table):
        return best
    usual_name = "tab" if usual == "\t" else usual
    raise WorkbenchError(
        f'{file.name}: "{best}" may separate its cells or be part of the text. If it separates '
        "them, use ",
        Option("separator", best),
        ". If not, use ",
        Option("separator", usual_name),
        ".",
    )


def _parts_cells(separator: str, table: list[list[str]], head: list[str]) -> bool:
    """Every row has a number in one column, or a cell is quoted because it holds the separator."""
    if any(separator in cell for cells in table for cell in cells):
        return True
    if all(f'"{separator}"' in line for line in head[-2:]):
        return True
    body = table[1:] or table
    has_numbers = any(all(map(is_number, column)) for column in zip(*body, strict=True))
    return has_numbers and not any(map(_is_punctuation, body))


def _is_bare_table(table: list[list[str]]) -> bool:
    """No row ends in the separator or has a space after it, and the rows do not look like code."""
    is_tight = all(cells[-1] and not _is_punctuation(cells) for cells in table)
    return is_tight and 2 * sum(bool(_CODE.search("".join(cells))) for cells in table) < len(table)


def _is_punctuation(cells: list[str]) -> bool:
    """Each separator ends the line or has a space after it, as in prose and code."""
    return all(not cell or cell.startswith(" ") for cell in cells[1:])


def _cells(lines: Iterator[str], separator: str, file: File) -> Iterator[Line]:
    quotes = file.options.quotes
    if quotes is not None or separator != "\t":
        yield from _parse(lines, separator, quotes is not False)
        return
    # Some programs quote the cells of a TSV and some don't. That shows at its first quote.
    for number, line in enumerate(lines):
        if '"' in line:
            ahead = [line, *_take(lines)]
            quotes = _is_quoted(ahead, number + 1, file)
            yield from _parse(chain(ahead, lines), separator, quotes, number)
        else:
            cells = line.rstrip("\r\n")
            yield Line(number + 1, cells.split("\t") if cells else [], _encoding_error([line]))


def _is_quoted(lines: list[str], number: int, file: File) -> bool:
    plain = [line.cells for line in _parse(lines, "\t", quotes=False) if line.cells]
    as_written = {cell for cells in plain for cell in cells}
    if not any(cell.startswith('"') for cell in as_written):
        return False
    quoted = [line for line in _parse(lines, "\t", quotes=True) if line.cells or line.error]
    if _misfits(plain) > _misfits([line.cells for line in quoted]):
        return True
    if any(line.error in (_OPEN, _STRAY) for line in quoted):
        return False
    with_quotes = [cell for line in quoted for cell in line.cells if '"' in cell]
    if as_written.intersection(with_quotes):
        return False  # a writer that uses quotes would have quoted that cell
    is_header_quoted = number == 1 and all(cell.startswith('"') for cell in plain[0])
    if len(quoted) == len(plain) and (with_quotes or is_header_quoted):
        return True
    raise WorkbenchError(
        f"{file.name}, line {number}: the quotes from here on may enclose cells or be part of "
        "the text. Say which with ",
        Option("quotes", True),
        " or ",
        Option("quotes", False),
        ".",
    )


def _misfits(rows: list[list[str]]) -> int:
    return len(rows) - max(Counter(map(len, rows)).values())


def _parse(lines: Iterable[str], separator: str, quotes: bool, before: int = 0) -> Iterator[Line]:
    """Parse rows. After an error it resumes at the bad row's second line, so no good row is
    lost."""
    source, again, taken = iter(lines), deque[str](), list[str]()

    def feed() -> Iterator[str]:
        size = 0
        while (line := again.popleft() if again else next(source, None)) is not None:
            size = len(line) + (size if taken else 0)
            taken.append(line)
            if size > MAX_RECORD_BYTES:
                raise OverflowError
            yield line

    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, quoting=quoting, strict=True):
                yield Line(before + 1, cells, _encoding_error(taken))
                before += len(taken)
                taken.clear()
            return
        except csv.Error as invalid:
            before += 1
            yield Line(before, [], _STRAY if "expected after" in str(invalid) else _OPEN)
        except OverflowError:
            before += 1
            yield Line(before, [], Message(f"{TOO_LONG}, or ", _OPEN))
        again.extendleft(reversed(taken[1:]))
        taken.clear()


def _encoding_error(lines: list[str]) -> str | None:
    return None if all(map(is_utf8, lines)) else NOT_UTF8
