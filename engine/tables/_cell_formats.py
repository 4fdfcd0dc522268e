"""The number formats of an .xlsx file that change what a cell says: 12%, $12 and 007."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable

from engine.tables._numbers import CURRENCY_SIGNS

_ROWS_INSPECTED = 200
_MAY_MATTER = re.compile(rf'numFmtId="([5-9]|10|42|44)"|formatCode="(00+"|[^"]*[%{CURRENCY_SIGNS}])')

Spelling = Callable[[float], str]


def apply_number_formats(raw: bytes, sheet: str, rows: list[list]) -> None:
    """Replace such numbers by their text. Further down, a column keeps the last format that was inspected."""
    archive = zipfile.ZipFile(io.BytesIO(raw))
    if "xl/styles.xml" not in archive.namelist() or not _MAY_MATTER.search(archive.read("xl/styles.xml").decode()):
        return
    formats = _first_formats(raw, sheet, len(rows[0]) if rows else 0)
    current: dict[int, Spelling] = {}
    for number, row in enumerate(rows):
        for column, code in enumerate(formats[number] if number < len(formats) else ()):
            if type(row[column]) in (int, float):
                current.pop(column, None)
                current |= {column: spelling} if (spelling := _spelling(code)) else {}
        for column, spelling in current.items():
            if type(row[column]) in (int, float):
                row[column] = spelling(row[column])


def _first_formats(raw: bytes, sheet: str, width: int) -> list[list[str]]:
    import openpyxl  # the fast reader gives no formats, and this one is slow to import

    with warnings.catch_warnings(action="ignore"):  # about parts of the workbook that we do not use
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, keep_links=False)
        rows = book[sheet].iter_rows(1, _ROWS_INSPECTED, 1, max(width, 1))
        return [[cell.number_format or "" for cell in row] for row in rows]


def _spelling(code: str) -> Spelling | None:
    if "%" in re.sub(r'"[^"]*"|\\.', "", code):  # in quotes, the sign is only a label
        return lambda value: f"{100 * value:.13g}%"
    if re.fullmatch("00+", code):
        return lambda value: f"{value:0{len(code)}.15g}"
    if sign := re.search(f"[{CURRENCY_SIGNS}]", code.replace("[$", "[")):
        return lambda value: f"{sign[0]}{value:.15g}"
    return None
