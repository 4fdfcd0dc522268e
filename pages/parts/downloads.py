"""Download buttons. A file is made only when it is asked for."""

import re
from collections.abc import Callable, Mapping

import pandas as pd
import streamlit as st

from engine.tables._downloads import as_csv, as_excel

_MOST_WORKBOOK_ROWS = 100_000


def file_name(title: str, suffix: str) -> str:
    return (re.sub(r"\W+", "-", title).strip("-")[:80] or "study") + suffix


def download(label: str, name: str, make: Callable[[], bytes | str], *, is_main: bool = False) -> None:
    st.download_button(
        label, make, name, type="primary" if is_main else "secondary", on_click="ignore", icon=":material/download:"
    )


def table_downloads(name: str, sheets: Mapping[str, Callable[[], pd.DataFrame]], *, rows: int = 0) -> None:
    """The first sheet as CSV, and all of them as a workbook, unless that many `rows` would take minutes."""
    first, stem = next(iter(sheets.values())), name.replace(" ", "-").replace("'", "")
    with st.container(horizontal=True):
        download(f"{name.capitalize()} (CSV)", f"{stem}.csv", lambda: as_csv(first()))
        if rows > _MOST_WORKBOOK_ROWS:
            return
        download(
            f"{name.capitalize()} (Excel)",
            f"{stem}.xlsx",
            lambda: as_excel({sheet: make() for sheet, make in sheets.items()}),
        )
