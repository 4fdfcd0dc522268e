"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from engine.errors import InputError
from engine.tables._grid import SPARE_ROWS, Grid, check_bytes, check_cells, check_shape, columns_of
from engine.tables._sheet_details import (
    OpenDocumentDetails,
    SheetDetails,
    excel_details,
    old_excel_details,
    spelling_of,
)
from engine.wording import named, quoted

# The library holds a sheet as one dense rectangle, and ends the process if that does not fit in memory.
MAX_SHEET_CELLS = 20_000_000
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    ExpatError,
    EOFError,
    KeyError,
    TypeError,
    OSError,
    RuntimeError,
    ValueError,
)


def workbook_grid(raw: bytes, sheet: str | None) -> Grid:
    """The named sheet, or else the first visible one that holds a table."""
    try:
        workbook = _Workbook(raw)
        chosen = workbook.choose(sheet)
        details = workbook.details(chosen.name)
        columns, _ = columns_of([_as_text(cell) for cell in row] for row in _cells(chosen, details))
    except PasswordError as error:
        raise InputError("The workbook is protected by a password. Save a copy without one.") from error
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            "The file is damaged, cut short or not a workbook. Open it in a spreadsheet program and save a "
            "fresh copy as Excel (.xlsx) or CSV."
        ) from error
    uncalculated = defaultdict(list)
    for row, column in details.uncalculated:
        uncalculated[column].append(row)
    return Grid(
        columns,
        sheet=chosen.name,
        sheets=tuple(workbook.book.sheet_names),
        hidden_columns=frozenset(details.hidden_columns),
        hidden_rows=details.hidden_rows,
        uncalculated=uncalculated,
        far_rows=details.far_rows,
    )


class _Workbook:
    """Measures a sheet, and cuts off its stray rows, before the library claims memory for it."""

    def __init__(self, raw: bytes) -> None:
        self._raw, self._loads_by_sheet = raw, False
        self.details: Callable[[str], SheetDetails] = cache(partial(old_excel_details, raw))
        if raw.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(raw))
            check_bytes(sum(member.file_size for member in archive.infolist()), unpacked=True)
            if "xl/workbook.xml" in archive.namelist():
                self.details, self._loads_by_sheet = cache(partial(excel_details, archive)), True
            elif "content.xml" in archive.namelist():  # the library loads all its sheets on opening
                sheets = OpenDocumentDetails(archive).sheets
                self.details, self._raw = sheets.__getitem__, _checked(raw, list(sheets.values()))
            else:
                raise InputError(
                    "This file is a zip archive or a document, not an .xlsx or .ods workbook. Unpack it, or save "
                    "the table as CSV or Excel (.xlsx)."
                )
        self.book = CalamineWorkbook.from_filelike(io.BytesIO(self._raw))

    def choose(self, name: str | None) -> CalamineSheet:
        if name is not None:
            if name not in self.book.sheet_names:
                raise InputError(f"There is no sheet {quoted(name)}. The sheets are {named(self.book.sheet_names)}.")
            return self._load(name)
        visible = [sheet.name for sheet in self.book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        longest = None
        for sheet in map(self._load, visible):
            if sheet.height > 1 and sheet.width > 1:
                return sheet
            if longest is None or sheet.height > longest.height:
                longest = sheet
        if longest is None:
            raise InputError("The workbook has no visible sheet. Save the table as CSV, and use that file.")
        return longest

    def _load(self, name: str) -> CalamineSheet:
        book = self.book
        if self._loads_by_sheet and (raw := _checked(self._raw, [self.details(name)])) is not self._raw:
            book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        return book.get_sheet_by_name(name)


def _checked(raw: bytes, sheets: list[SheetDetails]) -> bytes:
    """Refuse sheets that are too large. Returns the archive without their far rows; they share one of its parts."""
    for sheet in sheets:
        check_shape(sheet.height - SPARE_ROWS, 1)  # columns are counted later, and only on the sheet that is used
        check_cells(sheet.height * sheet.width, MAX_SHEET_CELLS)
    cuts = sorted({sheet.filled_rows[row] for sheet in sheets for row in sheet.far_rows}, reverse=True)
    if not cuts:
        return raw
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(raw)) as old, zipfile.ZipFile(file, "w") as new:
        for member in old.namelist():
            content = bytearray(old.read(member))
            for start, end in cuts if member == sheets[0].member else ():
                del content[start:end]
            new.writestr(member, content)
    return file.getvalue()


def _cells(sheet: CalamineSheet, details: SheetDetails) -> list[list]:
    rows: list[list] = sheet.to_python(skip_empty_area=False)
    height, width = len(rows), len(rows[0]) if rows else 0
    for code, places in details.formats.items():
        spelling = spelling_of(code)
        for row, column in places:
            if spelling and row < height and column < width and type(rows[row][column]) in (int, float):
                rows[row][column] = spelling(rows[row][column])
    for row, column in details.uncalculated:
        if row < height and column < width:
            rows[row][column] = ""
    # A cell merged down several rows is read by people as standing in each of them.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for cells in rows[top + 1 : bottom + 1]:
                cells[left] = rows[top][left]
    return rows


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, timedelta):
        return f"{cell / timedelta(hours=1):.15g} h"
    if isinstance(cell, float):
        # Spreadsheets show 15 digits, so 0.1 + 0.2 is 0.3 to their users.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else f"{cell:.15g}"
    return str(cell)
