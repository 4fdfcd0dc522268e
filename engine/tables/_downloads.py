"""Writing tables for spreadsheet programs, in which users' text never becomes a formula."""

import io
import re
from collections.abc import Mapping

import pandas as pd

# Where the list separator is ";", Excel starts a new cell after each one, whatever the quotes say.
_BEFORE_FORMULA = re.compile(r"(^|;)(?=[=+\-@\t\r])")
_DEFUSED = re.compile(r"(^|;)'(?=[=+\-@\t\r])")


def as_csv(frame: pd.DataFrame) -> bytes:
    """UTF-8 with a byte-order mark, without which Excel garbles accents. The index is not written."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        safe[name] = frame[name].astype(object).map(_defused)
    return safe.rename(columns=_defused).to_csv(index=False).encode("utf-8-sig")


def _defused(cell: object) -> object:
    return _BEFORE_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell


def undefused(text: str) -> str:
    """The text as it was before `as_csv` protected it."""
    return _DEFUSED.sub(r"\1", text)


def as_excel(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="xlsxwriter") as writer:
        for name, frame in sheets.items():
            sheet = writer.book.add_worksheet(name)
            # The library's own switches still let "{=...}" through as an array formula.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0)
            zoned = {column: frame[column].dt.tz_convert(None) for column in frame.select_dtypes("datetimetz")}
            frame.assign(**zoned).to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            sheet.set_column(0, len(frame.columns), 16)
    return file.getvalue()
