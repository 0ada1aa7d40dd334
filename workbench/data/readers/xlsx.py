"""One sheet of a workbook. A cell that is not text is read as a CSV file would hold it."""

import html
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from workbench.data.blocks import Block, loaded
from workbench.data.readers.file import File
from workbench.data.readers.layout import Line, table_rows
from workbench.errors import Option, WorkbenchError, library_errors

_MAX_UNPACKED_BYTES = 1 << 30
_UNSAVED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>|<v>0</v>)?</c>')


def read(file: File) -> Iterator[Block]:
    unreadable = f"{file.name} can't be read"
    with library_errors(unreadable, only=(NotImplementedError,)):  # zipfile, on a damaged header
        check_size(file)
    with library_errors(unreadable), CalamineWorkbook.from_path(file.path) as workbook:
        sheet = _sheet(workbook, file)
    if sheet is None:
        return
    with library_errors(unreadable, only=(KeyError, ValueError, ElementTree.ParseError)):
        formulas = unsaved_formulas(file, sheet.name)
    repairs = Counter[str]()
    for rows in table_rows(_lines(sheet, formulas, repairs), file):
        rows.notices.append(f'The records are those of the sheet "{sheet.name}".')
        rows.repairs += repairs
        repairs.clear()
        share = rows.places[-1] / (sheet.total_height + 1) if rows.places else None
        yield file.block("row", loaded(rows), share)


def _lines(
    sheet: Any, formulas: dict[tuple[int, int], str], repairs: Counter[str]
) -> Iterator[Line]:
    rows = sheet.iter_rows(preserve_errors=True)
    if formulas:
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        width = max(sheet.total_width, *(column for _, column in formulas)) + 1
        rows += [[] for _ in range(len(rows), max(formulas)[0] + 1)]
        rows = [cells + [""] * (width - len(cells)) for cells in rows]
        for (row, column), text in formulas.items():
            rows[row][column] = text
        repairs["unsaved_formulas"] = len(formulas)
    for number, cells in enumerate(rows, 1):
        repairs["error_cells"] += list(map(type, cells)).count(CellError)
        yield Line(number, list(map(_as_text, cells)))


def _sheet(workbook: Any, file: File) -> Any:
    by_name = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if file.options.table in workbook.sheet_names:
        return by_name(file.options.table)
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    filled = [sheet for sheet in map(by_name, visible) if sheet.height]
    if len(filled) > 1 or file.options.table:
        raise WorkbenchError(
            f"{file.name} has the sheets: {', '.join(sheet.name for sheet in filled)}. Choose "
            "one with ",
            Option("table"),
            ".",
        )
    return filled[0] if filled else None


def _as_text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def check_size(file: File) -> None:
    if zipfile.is_zipfile(file.path):
        with zipfile.ZipFile(file.path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise WorkbenchError(
                    f"{file.name} unpacks to over 1 GiB, the limit for a workbook. Save it as CSV."
                )


def unsaved_formulas(file: File, sheet: str) -> dict[tuple[int, int], str]:
    """By row and column. Programs such as pandas store any text that starts with "=" as one."""
    if file.extension not in (".xlsx", ".xlsm"):
        return {}
    with zipfile.ZipFile(file.path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        if book.find("{*}calcPr[@fullCalcOnLoad='1']") is None:
            return {}  # a spreadsheet has saved it, with the values
        [element] = (s for s in book.iterfind("{*}sheets/{*}sheet") if s.get("name") == sheet)
        link = next(value for name, value in element.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        [target] = (entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if b"</f>" not in content:  # much faster than the regex
        return {}
    return {
        (int(row) - 1, _column(letters)): "=" + html.unescape(formula.decode())
        for letters, row, formula in _UNSAVED.findall(content)
    }


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("@"), letters, 0) - 1
