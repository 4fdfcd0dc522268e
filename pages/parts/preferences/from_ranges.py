"""Options from numeric ranges."""

import pandas as pd
import streamlit as st

from engine.preferences._range_space import MAX_RANGES, RangeSpace, readable_step
from engine.study._contents import Contents
from engine.tables._table import Table
from pages.parts.preferences.drafts import (
    Draft,
    add_row_button,
    ask_directions,
    by_name,
    point_out_unfinished,
    row_count,
)


def draw(_study: Contents | None) -> Draft | None:
    st.markdown("Weighpoint proposes points inside the ranges, and closes in on the best.")
    rows, unfinished, units = [], [], {}
    for row in range(row_count("ranges", start=2, most=MAX_RANGES)):
        boxes = st.columns([3, 2, 2, 2, 2])
        hint = "" if row else "Room temperature"
        name = boxes[0].text_input(f"Setting {row + 1}", key=f"range-{row}", persist_state="page", placeholder=hint)
        name = name.strip()
        low, high, step = (
            box.number_input(
                label, value=None, format="%g", key=f"{label}-{row}", persist_state="page", placeholder=default
            )
            for box, label, default in zip(
                boxes[1:4], ("Lowest", "Highest", "Step"), ("", "", "Automatic"), strict=True
            )
        )
        unit = boxes[4].text_input("Unit", key=f"unit-{row}", persist_state="page").strip()
        if name and low is not None and high is not None:
            rows.append((name, (low, high, readable_step(low, high) if step is None else step)))
            units[name] = unit
        elif name or low is not None or high is not None:
            unfinished.append(name or f"Setting {row + 1}")
    add_row_button("ranges", "Add a setting")
    if not rows:
        return None
    point_out_unfinished(unfinished, "a name, a lowest and a highest value")
    ranges = by_name(rows)
    RangeSpace.checked(ranges)
    table = Table(pd.DataFrame(columns=list(ranges)), dict.fromkeys(ranges, "number"), units)
    directions = ask_directions(table, list(ranges), "ranges")
    return Draft(lambda: RangeSpace.checked(ranges, directions=directions, units=units), goal="best")
