"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from engine._wording import named, quoted
from engine.errors import InputError
from engine.tables._cell_formats import apply_number_formats
from engine.tables._grid import Grid, columns_of
from engine.tables._limits import SPARE_ROWS, check_bytes, check_cells, check_shape

# The library holds a sheet as one dense rectangle, and ends the process if that does not fit in memory.
MAX_SHEET_CELLS = 20_000_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\b[^<>]*?\br=["']([A-Z]+)(\d+)["'][^<>]*(?<!/)>""")
_ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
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
        if raw.startswith(b"PK"):
            _check_archive(zipfile.ZipFile(io.BytesIO(raw)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        chosen = _choose_sheet(workbook, sheet)
        rows = _cells(chosen)
        if raw.startswith(b"PK"):
            apply_number_formats(raw, chosen.name, rows)
        columns, _ = columns_of([_as_text(cell) for cell in row] for row in rows)
    except PasswordError as error:
        raise InputError("The workbook is protected by a password. Save a copy without one.") from error
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            "The file is damaged, cut short or not a workbook. Open it in a spreadsheet program and save a "
            "fresh copy as Excel (.xlsx) or CSV."
        ) from error
    return Grid(columns, sheet=chosen.name, sheets=tuple(workbook.sheet_names))


def _check_archive(archive: zipfile.ZipFile) -> None:
    check_bytes(sum(member.file_size for member in archive.infolist()), unpacked=True)
    names = archive.namelist()
    if "content.xml" in names:
        extents = list(_open_document_extents(archive))
    elif "xl/workbook.xml" in names:
        sheets = [name for name in names if name.startswith("xl/") and name.endswith(".xml")]
        extents = [_excel_extent(archive.read(name)) for name in sheets]
    else:
        raise InputError(
            "This file is a zip archive or a document, not an .xlsx or .ods workbook. Unpack it, or save "
            "the table as CSV or Excel (.xlsx)."
        )
    for rows, columns in extents:
        check_shape(rows - SPARE_ROWS, 1)  # columns are counted later, and only on the sheet that is used
        check_cells(rows * columns, MAX_SHEET_CELLS)


def _excel_extent(xml: bytes) -> tuple[int, int]:
    """The last row and column that hold a value. The sheet's declared size also counts formatted blanks."""
    rows, letters = 0, set()
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    columns = [sum((c - 64) * 26**place for place, c in enumerate(reversed(name))) for name in letters]
    return rows, max(columns, default=0)


def _open_document_extents(archive: zipfile.ZipFile) -> Iterator[tuple[int, int]]:
    row = last_row = last_column = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_ODF_TABLE}table-row":
            row += int(element.get(f"{_ODF_TABLE}number-rows-repeated", 1))
            column = 0
            for cell in element:
                column += int(cell.get(f"{_ODF_TABLE}number-columns-repeated", 1))
                if len(cell) or any(name.endswith("value-type") for name in cell.attrib):
                    last_row, last_column = row, max(last_column, column)
            element.clear()
        elif element.tag == f"{_ODF_TABLE}table":
            yield last_row, last_column
            row = last_row = last_column = 0


def _choose_sheet(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    if name is not None:
        if name not in workbook.sheet_names:
            raise InputError(f"There is no sheet {quoted(name)}. The sheets are {named(workbook.sheet_names)}.")
        return workbook.get_sheet_by_name(name)
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    longest = None
    for sheet in map(workbook.get_sheet_by_name, visible):
        if sheet.height > 1 and sheet.width > 1:
            return sheet
        if longest is None or sheet.height > longest.height:
            longest = sheet
    if longest is None:
        raise InputError("The workbook has no visible sheet. Save the table as CSV, and use that file.")
    return longest


def _cells(sheet: CalamineSheet) -> list[list]:
    rows = sheet.to_python(skip_empty_area=False)
    # A cell merged down several rows is read by people as standing in each of them.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        # Spreadsheets show 15 digits, so 0.1 + 0.2 is 0.3 to their users.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else f"{cell:.15g}"
    return str(cell)
