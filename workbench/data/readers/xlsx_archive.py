"""What calamine does not tell of an xlsx file: its size unpacked, and formulas with no value."""

import html
import re
import zipfile
from functools import reduce
from xml.etree import ElementTree

from workbench.data.readers.file import File
from workbench.errors import WorkbenchError

_MAX_UNPACKED_BYTES = 1 << 30
_UNSAVED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>|<v>0</v>)?</c>')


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
        [own] = (s for s in book.iterfind("{*}sheets/{*}sheet") if s.get("name") == sheet)
        link = next(value for name, value in own.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        [target] = (entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    return {
        (int(row) - 1, _column(letters)): "=" + html.unescape(formula.decode())
        for letters, row, formula in (_UNSAVED.findall(content) if b"</f>" in content else ())
    }


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("@"), letters, 0) - 1
