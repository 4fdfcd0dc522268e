"""Showing what was understood of a table."""

import pandas as pd
import streamlit as st

from engine._wording import counted
from engine.tables._reading import Reading
from engine.tables._table import Table
from pages.parts.charts import show_rows
from pages.parts.text import plain

_PREVIEW_ROWS = 50
_MOST_NOTES = 10
KIND_NAMES = {"number": "Numbers", "date": "Dates", "category": "Categories", "text": "Text or identifiers"}


def draw_preview(table: Table, reading: Reading | None = None) -> None:
    frame = table.frame
    account = f"**{counted(len(frame), 'row')} and {counted(len(frame.columns), 'column')}.**"
    if reading is not None:
        account += f" The header is row {reading.header_row}." if reading.header_row else " There is no header."
        account += "".join(f" {plain(note)}" for note in reading.notes[:_MOST_NOTES])
    else:
        account += "".join(f" {plain(note)}" for note in table.notes[:_MOST_NOTES])
    st.markdown(account)
    if reading is not None and reading.cautions:
        with st.container(height=200 if len(reading.cautions) > 3 else "content", border=False):
            for caution in reading.cautions:
                st.warning(plain(caution))
    left, right = st.columns([2, 3])
    height = min(38 + 35 * max(len(frame), len(frame.columns)), 248)
    summary = {
        "Column": list(frame),
        "Type": [
            KIND_NAMES[table.kinds[name]] + (f" ({table.units[name]})" if name in table.units else "") for name in frame
        ],
        "Blanks": [int(frame[name].isna().sum()) for name in frame],
    }
    if reading is not None and any(name in reading.bounds for name in frame):
        summary["Bounds"] = [reading.bounds.get(name, 0) for name in frame]
    left.dataframe(pd.DataFrame(summary), hide_index=True, height=height, alt="Each column's type and blanks")
    with right:
        show_rows(frame.head(_PREVIEW_ROWS), height=height, hide_index=False, alt="The first rows")
