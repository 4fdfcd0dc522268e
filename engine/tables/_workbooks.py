"""Excel and OpenDocument workbooks: their cells, number formats, hidden lines and formulas."""

import io
import posixpath
import re
import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache, lru_cache, partial
from itertools import pairwise
from xml.etree import ElementTree
from xml.parsers import expat
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from engine.errors import InputError
from engine.tables._grid import (
    MAX_COLUMNS,
    MAX_ROWS,
    SPARE_ROWS,
    Grid,
    check_bytes,
    check_cells,
    check_shape,
    columns_of,
)
from engine.tables._numbers import CURRENCY_SIGNS, NUMBER
from engine.wording import named, quoted

_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_CURRENCY = re.compile(rf"[{CURRENCY_SIGNS}]|\b(USD|EUR|GBP|CHF|CAD|AUD|SEK|NOK|DKK)\b")
Spelling = Callable[[float], str]
Place = tuple[int, int]  # a row and a column, counted from 0
_FAR = 5_000  # empty rows above a stray cell
_MOST_STRAY_ROWS = 20
_BUILT_IN_FORMATS = {**dict.fromkeys((5, 6, 7, 8, 42, 44), "$0"), 9: "0%", 10: "0%"}
_ROW = re.compile(rb"<(?:\w+:)?row\b([^<>]*)>|</(?:\w+:)?sheetData>")
_COLUMN = re.compile(rb"<(?:\w+:)?col\b([^<>]*)>")
_CELL = re.compile(rb"<(?:\w+:)?c\b([^<>]*?)(?:/>|>(.*?)</(?:\w+:)?c>)", re.DOTALL)
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\b[^<>]*?\br=["']([A-Z]+)[^<>]*(?<!/)>(?!\s*</)""")
_CONTENT = re.compile(rb"[<:](?:v|is|f)[ >/]")
_FORMULA = re.compile(rb"[<:]f[ >]")
_RESULT = re.compile(rb"[<:]v>([^<]+)<")
_ATTRIBUTE = re.compile(rb"""(\w+)=["']([^"']*)""")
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


@lru_cache(1_000)
def spelling_of(code: str) -> Spelling | None:
    """How a spreadsheet's format code writes a number, or None if it only rounds or groups the digits."""
    code = code.partition(";")[0]
    bare, text = _LITERAL.sub("", code), _LITERAL.sub(r"\1\2", code)
    if "%" in bare:
        return lambda value: f"{100 * value:.13g}%"
    if re.fullmatch("00[0 -]*", text):
        return lambda value: _padded(value, text)
    if sign := _CURRENCY.search(text.replace("[$", "[")):
        return lambda value: f"{sign[0]}{value:.15g}"
    # A comma after the digits shows thousands, as in 12 k, while the cell holds the whole number.
    label = re.fullmatch(r"(?:[#,0.]*[#0]|General) ?([^\d#,]+)", text)
    if label and NUMBER.match(f"1 {label[1].strip()}"):
        return lambda value: f"{value:.15g} {label[1].strip()}"
    return None


def _padded(value: float, pattern: str) -> str:
    digits = f"{value:0{pattern.count('0')}.15g}"
    return pattern.replace("0", "{}").format(*digits) if len(digits) == pattern.count("0") else digits


def code_of(shown: str) -> str:
    """A format code that gives a number the signs, label or leading zeros of this text."""
    if re.fullmatch(r"0\d[\d -]*", shown):
        return re.sub(r"\d", "0", shown)
    number = NUMBER.match(shown)
    unit = number and (number["before"] or number["after"] or number["word"])
    return f'0"{unit}"' if unit else "General"


@dataclass
class SheetDetails:
    member: str = ""  # its part of the archive
    width: int = 0  # to the last cell that holds something; a sheet's declared size also counts formatted blanks
    filled_rows: dict[int, tuple[int, int]] = field(default_factory=dict)  # the bytes of the part that each takes
    formats: defaultdict[str, list[Place]] = field(default_factory=lambda: defaultdict(list))  # by format code
    hidden_columns: set[int] = field(default_factory=set)
    hidden_rows: list[int] = field(default_factory=list)
    uncalculated: list[Place] = field(default_factory=list)

    @property
    def far_rows(self) -> list[int]:
        """The few rows that lie thousands of empty ones below all the others."""
        last = list(self.filled_rows)[-_MOST_STRAY_ROWS - 1 :]
        above = len(self.filled_rows) - len(last)
        for place, (row, following) in enumerate(pairwise(last), 1):
            if following - row > _FAR and above + place > len(last) - place:
                return last[place:]
        return []

    @property
    def height(self) -> int:
        far = set(self.far_rows)
        return next((row + 1 for row in reversed(self.filled_rows) if row not in far), 0)


def excel_details(archive: zipfile.ZipFile, sheet: str) -> SheetDetails:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    details = SheetDetails(_excel_member(archive, book, sheet))
    xml, codes = archive.read(details.member), _excel_formats(archive)
    details.width = max(map(_column_number, set(_FILLED_CELL.findall(xml))), default=-1) + 1
    first_row = _ROW.search(xml)
    for column in map(_attributes, _COLUMN.findall(xml, 0, first_row.start() if first_row else 0)):
        if _is_set(column.get(b"hidden")):
            details.hidden_columns.update(range(int(column[b"min"]) - 1, min(int(column[b"max"]), MAX_COLUMNS)))
    has_formulas = bool(_FORMULA.search(xml))
    results: dict[Place, bytes] = {}
    row = -1
    for tag, following in pairwise(_ROW.finditer(xml)):
        attributes = _attributes(tag[1])
        row = int(attributes.get(b"r", row + 2)) - 1
        if not _CONTENT.search(xml, tag.end(), following.start()):
            continue
        details.filled_rows[row] = tag.start(), following.start()
        if _is_set(attributes.get(b"hidden")):
            details.hidden_rows.append(row)
        for position, cell, content in (
            _excel_cells(xml[tag.end() : following.start()]) if codes or has_formulas else ()
        ):
            if code := codes.get(cell.get(b"s", b"0")):
                details.formats[code].append((row, position))
            if has_formulas and _FORMULA.search(content) and cell.get(b"t") != b"str":
                results[row, position] = result[1] if (result := _RESULT.search(content)) else b""
    # Programs that cannot calculate write 0 for every formula, and ask the spreadsheet to calculate on opening.
    asks = any(_is_set(part.get("fullCalcOnLoad", "").encode()) for part in book.iterfind("{*}calcPr"))
    no_result = {b"", b"0"} if asks and set(results.values()) <= {b"", b"0"} else {b""}
    details.uncalculated = [place for place, result in results.items() if result in no_result]
    return details


def _excel_member(archive: zipfile.ZipFile, book: ElementTree.Element, sheet: str) -> str:
    entry = {entry.get("name"): entry for entry in book.iterfind("{*}sheets/{*}sheet")}[sheet]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    link_id = {name.rpartition("}")[2]: value for name, value in entry.attrib.items()}["id"]
    return posixpath.normpath(posixpath.join("/xl", targets[link_id])).lstrip("/")


def _excel_formats(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """The format codes that matter, by the number of the cell style."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN_FORMATS | {
        int(entry.attrib["numFmtId"]): entry.attrib["formatCode"] for entry in styles.iterfind("{*}numFmts/*")
    }
    used = (codes.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % number: code for number, code in enumerate(used) if spelling_of(code)}


def _excel_cells(row: bytes) -> Iterator[tuple[int, dict[bytes, bytes], bytes]]:
    """Yield each filled cell's column, attributes and content. A cell without an address follows the one before."""
    position = -1
    for tag, content in _CELL.findall(row):
        cell = _attributes(tag)
        position = _column_number(cell[b"r"].rstrip(b"0123456789")) if b"r" in cell else position + 1
        if content:
            yield position, cell, content


def _attributes(tag: bytes) -> dict[bytes, bytes]:
    return dict(_ATTRIBUTE.findall(tag))


def _is_set(flag: bytes | None) -> bool:
    return flag in (b"1", b"true")


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - 64
    return number - 1


def old_excel_details(raw: bytes, sheet: str) -> SheetDetails:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=raw, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
        cells, details = book.sheet_by_name(sheet), SheetDetails()
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError, IndexError) as error:
        raise ValueError("The workbook is damaged.") from error
    codes = [getattr(book.format_map.get(style.format_key), "format_str", None) or "" for style in book.xf_list]
    for row in range(cells.nrows):
        for position, kind in enumerate(cells.row_types(row)):
            if kind == xlrd.XL_CELL_NUMBER and spelling_of(code := codes[cells.cell_xf_index(row, position)]):
                details.formats[code].append((row, position))
    details.hidden_columns = {position for position, column in cells.colinfo_map.items() if column.hidden}
    details.hidden_rows = [number for number, row in cells.rowinfo_map.items() if row.hidden]
    return details


class OpenDocumentDetails:
    """Reads every sheet's details, since one part of the archive holds them all."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.sheets: dict[str, SheetDetails] = {}
        self._sheet = SheetDetails()
        self._row = self._column = self._declared_columns = self._row_start = 0
        self._row_tag: dict[str, str] = {}
        self._cell_tag: dict[str, str] = {}
        self._shown, self._is_row_filled = "", False
        self._xml = archive.read("content.xml")
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.CharacterDataHandler = self._add_text
        self._parser.Parse(self._xml, True)

    def _start(self, name: str, tag: dict[str, str]) -> None:
        if name == "table:table":
            self._sheet = self.sheets[tag["table:name"]] = SheetDetails("content.xml")
            self._row = self._declared_columns = 0
        elif name == "table:table-column":
            first = self._declared_columns
            self._declared_columns += int(tag.get("table:number-columns-repeated", 1))
            if tag.get("table:visibility", "visible") != "visible":
                self._sheet.hidden_columns.update(range(first, min(self._declared_columns, MAX_COLUMNS)))
        elif name == "table:table-row":
            self._row_tag, self._row_start = tag, self._parser.CurrentByteIndex
            self._column, self._is_row_filled = 0, False
        elif name.endswith("table-cell"):
            self._cell_tag, self._shown = tag, ""

    def _add_text(self, text: str) -> None:
        self._shown = (self._shown + text)[:100]

    def _rows(self) -> range:
        return range(self._row, self._row + min(int(self._row_tag.get("table:number-rows-repeated", 1)), 2 * MAX_ROWS))

    def _end(self, name: str) -> None:
        if name.endswith("table-cell"):
            self._end_cell()
        elif name == "table:table-row":
            rows = self._rows()
            if self._is_row_filled:
                span = self._row_start, self._xml.index(b">", self._parser.CurrentByteIndex) + 1
                # A run of equal rows is one element, so its first and last rows stand for it.
                self._sheet.filled_rows |= dict.fromkeys(
                    [*rows[:_MOST_STRAY_ROWS], *rows[-_MOST_STRAY_ROWS - 1 :]], span
                )
                if self._row_tag.get("table:visibility", "visible") != "visible":
                    self._sheet.hidden_rows += rows[:MAX_ROWS]
            self._row = rows.stop

    def _end_cell(self) -> None:
        tag, first = self._cell_tag, self._column
        self._column += int(tag.get("table:number-columns-repeated", 1))
        kind = tag.get("office:value-type")
        if kind is None and "table:formula" in tag and not self._shown:
            self._sheet.uncalculated.append((self._row, first))
        elif kind is None and not self._shown.strip():
            return
        self._is_row_filled, self._sheet.width = True, max(self._sheet.width, self._column)
        code = "0%" if kind == "percentage" else code_of(self._shown.strip()) if kind in ("float", "currency") else ""
        if kind == "currency" and not spelling_of(code):
            code = f"0 [${tag.get('office:currency', '')}]"
        columns, rows = range(first, self._column), self._rows()
        if spelling_of(code) and len(columns) <= MAX_COLUMNS and len(rows) * len(columns) <= MAX_ROWS:
            self._sheet.formats[code] += [(row, column) for row in rows for column in columns]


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
