"""Options from numeric ranges."""

import pandas as pd
import streamlit as st

from engine.preferences._range_space import MAX_RANGES, RangeSpace, readable_step
from engine.study._contents import Contents
from engine.tables._table import Table
from pages.parts.choices import kept
from pages.parts.numbers import number_box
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
        name = boxes[0].text_input(f"Setting {row + 1}", **kept(f"range-{row}"), placeholder=hint)
        name = name.strip()
        unit, numbers = boxes[4].text_input("Unit", **kept(f"unit-{row}")).strip(), []
        for box, label, hint in zip(boxes[1:4], ("Lowest", "Highest", "Step"), ("", "", "Automatic"), strict=True):
            with box:
                numbers.append(number_box(label, placeholder=hint, **kept(f"{label}-{row}")))
        low, high, step = numbers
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
