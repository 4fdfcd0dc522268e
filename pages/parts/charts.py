"""Drawing figures and tables in the same way on every page."""

from typing import Literal

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

# Longer tables are left to the downloads.
ROWS_SHOWN = 2_000


def chart(figure: go.Figure, *, key: str, alt: str) -> None:
    st.plotly_chart(figure, key=key, alt=alt, theme=None, config={"displayModeBar": False})


def show_table(
    frame: pd.DataFrame,
    *,
    alt: str,
    height: int | Literal["auto", "content"] = "auto",
    hide_index: bool = True,
    counts: bool = False,
    wide: str | None = None,
) -> None:
    """With `counts`, numbers get thousands marks, which years and ids should not. A `wide` column holds long names."""
    days = [
        name
        for name in frame.select_dtypes("datetime")
        if (frame[name].dropna().dt.normalize() == frame[name].dropna()).all()
    ]
    formats = {name: st.column_config.DateColumn(format="D MMM YYYY") for name in days}
    if counts:
        formats |= {name: st.column_config.NumberColumn(format="localized") for name in frame.select_dtypes("number")}
    if wide:
        formats[wide] = st.column_config.Column(width="large")
    st.dataframe(frame, alt=alt, height=height, hide_index=hide_index, placeholder="", column_config=formats)
