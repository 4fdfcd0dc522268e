"""Typing in one case."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from engine.tables._labels import as_labels
from pages.parts.numbers import number_box, with_unit
from pages.parts.text import plain

_WIDTH = 200


def ask_case(
    like: Mapping[str, pd.Series],
    key: str,
    first: pd.Series | None = None,
    units: Mapping[str, str] | None = None,
    *,
    takes_new_levels: bool = False,
) -> dict[str, object]:
    """A box for each column of `like`. An empty or mistyped one gives None, so end with `forms.submit`."""
    case: dict[str, object] = {}
    for name, column in like.items():
        value = None if first is None or pd.isna(first[name]) else first[name]
        unit = (units or {}).get(name, "")
        label = with_unit(plain(name), unit)
        common: dict[str, Any] = {"key": f"{key}-{name}", "width": _WIDTH}
        if column.dtype.kind in "iuf":
            number = None if value is None else float(value)
            case[name] = number_box(label, number, unit=unit, **common)
        elif column.dtype.kind == "M":
            day = st.date_input(label, value, pd.Timestamp.min.ceil("D"), pd.Timestamp.max.floor("D"), **common)
            case[name] = None if day is None else pd.Timestamp(day)
        else:
            levels = list(as_labels(column).categories)
            # Without an index, the box can be cleared.
            st.session_state.setdefault(common["key"], value if value in levels else None)
            case[name] = st.selectbox(
                label, levels, None, placeholder="(blank)", accept_new_options=takes_new_levels, **common
            )
    return case
