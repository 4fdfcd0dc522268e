"""Drawing figures and tables in the same way on every page."""

import re
from html import escape
from typing import Literal

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from engine.figures._style import narrowed
from engine.tables._display import cell_text

# Longer tables are left to the downloads.
ROWS_SHOWN = 2_000
_INTERVAL = re.compile(r"\([^()\s]{1,14} to [^()\s]{1,14}\)")


def chart(figure: go.Figure, *, key: str, alt: str) -> None:
    if "Mobi" in st.context.headers.get("User-Agent", ""):
        figure = narrowed(figure)
    st.plotly_chart(figure, key=key, alt=alt, theme=None, config={"displayModeBar": False})


def show_table(frame: pd.DataFrame, *, alt: str) -> None:
    """A table of results. Its text wraps, and where columns would be too narrow, each row becomes a block."""
    names, rows = [escape(str(name)) for name in frame.columns], []
    for first, *others in frame.head(ROWS_SHOWN).itertuples(index=False, name=None):
        cells = (
            f'<td data-name="{name}"><span>{_cell(value)}</span></td>'
            for name, value in zip(names[1:], others, strict=True)
        )
        rows.append(f'<tr><th scope="row">{_cell(first)}</th>{"".join(cells)}</tr>')
    head = "".join(f'<th scope="col">{name}</th>' for name in names)
    breadth = "wide" if len(names) > 3 else ""
    st.html(
        f'<div class="results {breadth}" role="region" aria-label="{escape(alt)}" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _cell(value: object) -> str:
    return _INTERVAL.sub(r"<small>\g<0></small>", escape(cell_text(value)))


def show_rows(
    frame: pd.DataFrame,
    *,
    alt: str,
    height: int | Literal["auto"] = "auto",
    hide_index: bool = True,
) -> None:
    """A grid that scrolls and sorts, for rows of the user's own data."""
    days = [
        name
        for name in frame.select_dtypes("datetime")
        if (frame[name].dropna().dt.normalize() == frame[name].dropna()).all()
    ]
    formats = {name: st.column_config.DateColumn(format="D MMM YYYY") for name in days}
    st.dataframe(frame, alt=alt, height=height, hide_index=hide_index, placeholder="", column_config=formats)
