"""One sheet of a workbook. A cell that is not text is read as a CSV file would hold it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from workbench.data.blocks import Block, loaded
from workbench.data.readers.file import File
from workbench.data.readers.layout import Line, table_rows
from workbench.errors import WorkbenchError


def read(file: File) -> Iterator[Block]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(file.path) as workbook:
        sheet = _sheet(workbook, file)
    if sheet is None:
        return
    lines = (
        Line(number, [_as_text(cell) for cell in cells])
        for number, cells in enumerate(sheet.iter_rows(), 1)
    )
    for rows in table_rows(lines, file):
        rows.notices.append(f'The records are those of the sheet "{sheet.name}".')
        share = rows.places[-1] / (sheet.total_height + 1) if rows.places else None
        yield file.block("row", loaded(rows), share)


def _sheet(workbook: Any, file: File) -> Any:
    from python_calamine import SheetVisibleEnum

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
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
