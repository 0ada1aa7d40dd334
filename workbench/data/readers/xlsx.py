"""One sheet of a workbook. A cell that is not text is read as a CSV file would hold it."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from workbench.data.blocks import Block, loaded
from workbench.data.readers.file import File
from workbench.data.readers.layout import Line, table_rows
from workbench.data.readers.xlsx_archive import check_size, unsaved_formulas
from workbench.errors import WorkbenchError


def read(file: File) -> Iterator[Block]:
    check_size(file)
    with CalamineWorkbook.from_path(file.path) as workbook:
        sheet = _sheet(workbook, file)
    if sheet is None:
        return
    repairs = Counter[str]()
    for rows in table_rows(_lines(sheet, unsaved_formulas(file, sheet.name), repairs), file):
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
        repairs["Formulas with no saved value, read as they are written"] = len(formulas)
    for number, cells in enumerate(rows, 1):
        repairs["Cells with an error, read as its name"] += list(map(type, cells)).count(CellError)
        yield Line(number, list(map(_as_text, cells)))


def _sheet(workbook: Any, file: File) -> Any:
    by_name = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if file.options.table in workbook.sheet_names:
        return by_name(file.options.table)
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    filled = [sheet for sheet in map(by_name, visible) if sheet.height]
    if len(filled) > 1 or file.options.table:
        raise WorkbenchError(
            f"{file.name} has the sheets: {', '.join(sheet.name for sheet in filled)}. "
            "Choose one with --table."
        )
    return filled[0] if filled else None


def _as_text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
