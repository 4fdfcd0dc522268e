"""The three places that options come from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd
import streamlit as st

from engine._wording import counted, named, quoted
from engine.errors import InputError
from engine.preferences._combinations import combinations, typed_levels
from engine.preferences._directions import Way
from engine.preferences._options import check_count, likely_name_column, table_attributes, with_names
from engine.preferences._range_space import MAX_RANGES, RangeSpace, readable_step
from engine.preferences._settings import Goal
from engine.preferences._table_space import TableSpace
from engine.study._contents import Contents
from engine.tables._reading import Table
from pages.parts.choices import lasting_multiselect, withdrawn
from pages.parts.memory import remembered
from pages.parts.table_step import ChosenTable, table_step
from pages.parts.text import plain

T = TypeVar("T")
_EXAMPLE = "Name,Price,Weight,Battery\nAlder,$900,1.2 kg,long\nBirch,$650,1.9 kg,short\nCedar,$780,1.4 kg,long"
_EASY_ATTRIBUTES = 12
_MOST_LEVELS_OFFERED = 12


@dataclass(frozen=True)
class Draft:
    make_space: Callable[[], TableSpace | RangeSpace]
    goal: Goal = "both"
    name_column: str | None = None
    to_store: ChosenTable | None = None


def from_table(study: Contents | None) -> Draft | None:
    st.markdown("One row for each option, and a column for each thing that matters: price, size, a description.")
    chosen = table_step("options", example=_EXAMPLE, study=study)
    if chosen is None:
        return None
    table, key = chosen.table, chosen.source
    check_count(len(table.frame))
    columns = list(table.frame)
    guess = remembered("name-column", chosen.identity, lambda: likely_name_column(table))
    left, right = st.columns([1, 3], gap="medium")
    name_column = left.selectbox(
        "The options' names are in",
        [None, *columns],
        0 if guess is None else columns.index(guess) + 1,
        lambda name: "(none: number them)" if name is None else name,
        key=f"name-{key}-{guess}",
        persist_state="page",
    )
    with right:
        attributes = lasting_multiselect(
            "Attributes that the rules may use",
            [name for name in columns if name != name_column],
            default=table_attributes(table),
            key=f"attributes-{key}",
            help="The other columns are shown on the cards, but not learned from.",
        )
    if len(columns) > _EASY_ATTRIBUTES:
        st.info(
            f"Each card will show {len(columns)} things, which is a lot to weigh. "
            "You can leave columns out under **Correct how it was read**."
        )
    directions = _directions(table, attributes, key)

    def make_space() -> TableSpace:
        return TableSpace.checked(
            with_names(table, name_column),
            attributes=attributes,
            directions=directions,
            units=table.units,
            merge_duplicates=True,
        )

    return Draft(make_space, name_column=name_column, to_store=None if chosen.is_stored else chosen)


def from_levels(_study: Contents | None) -> Draft | None:
    st.markdown("Every combination of the levels becomes an option.")
    hints = [("Price", "$10, $20, $30"), ("Delivery", "next day, within a week"), ("Warranty", "none, 1 year, 3 years")]
    rows = []
    for row in range(_row_count("levels", start=3, most=20)):
        left, right = st.columns([1, 3])
        hint = hints[row] if row < len(hints) else ("", "")
        name = left.text_input(
            f"Attribute {row + 1}", key=f"attribute-{row}", persist_state="page", placeholder=hint[0]
        )
        text = right.text_input(
            f"Levels of attribute {row + 1}, with commas between",
            key=f"levels-{row}",
            persist_state="page",
            placeholder=hint[1],
        )
        rows.append((name.strip(), typed_levels(text)))
    _add_row_button("levels", "Add an attribute")
    levels = _by_name([(name, values) for name, values in rows if name and values])
    if not levels:
        return None
    _point_out_unfinished(
        [name or values[0] for name, values in rows if bool(name) != bool(values)], "a name and levels"
    )

    ruled_out = _ruled_out({row: line for row, line in enumerate(rows) if all(line)})
    table = remembered("combinations", (levels, ruled_out), lambda: combinations(levels, ruled_out))
    understood = " ".join(f"{name}: {' / '.join(values)}." for name, values in levels.items())
    st.markdown(f"**{counted(len(table.frame), 'option')}.** {plain(understood)}")
    check_count(len(table.frame))
    directions = _directions(table, list(levels), "levels")
    return Draft(
        lambda: TableSpace.checked(
            with_names(table, None), attributes=list(levels), directions=directions, units=table.units
        )
    )


def _ruled_out(lines: dict[int, tuple[str, list[str]]]) -> list[list[tuple[str, str]]]:
    # By the attribute's line and not its name, so that renaming it changes nothing.
    offered = [(line, level) for line, (_, levels) in lines.items() for level in levels]
    rules, broken = [], []
    with st.expander("Rule out combinations"):
        st.caption("A combination is dropped when it has all the levels of one line.")
        for row in range(_row_count("ruled-out", start=1, most=50)):
            key = f"ruled-out-{row}"
            rule = lasting_multiselect(
                f"Never together, line {row + 1}",
                offered,
                key=key,
                format_func=lambda pick: f"{lines[pick[0]][0]}: {pick[1]}",
            )
            if gone := withdrawn(key, offered):  # the rest of the line alone would rule out far more
                broken += [level for _, level in gone]
            else:
                rules.append([(lines[line][0], level) for line, level in rule])
        _add_row_button("ruled-out", "Add a line")
    if broken:
        st.warning(
            plain(f"A line that rules out {named(broken)} is not applied, as that level is gone. Choose it again.")
        )
    return rules


def from_ranges(_study: Contents | None) -> Draft | None:
    st.markdown("Weighpoint proposes points inside the ranges, and closes in on the best.")
    rows, unfinished, units = [], [], {}
    for row in range(_row_count("ranges", start=2, most=MAX_RANGES)):
        boxes = st.columns([3, 2, 2, 2, 2])
        name = (
            boxes[0]
            .text_input(
                f"Setting {row + 1}",
                key=f"range-{row}",
                persist_state="page",
                placeholder="" if row else "Room temperature",
            )
            .strip()
        )
        low, high, step = (
            box.number_input(
                label, value=None, format="%g", key=f"{label}-{row}", persist_state="page", placeholder=hint
            )
            for box, label, hint in zip(boxes[1:4], ("Lowest", "Highest", "Step"), ("", "", "Automatic"), strict=True)
        )
        unit = boxes[4].text_input("Unit", key=f"unit-{row}", persist_state="page").strip()
        if name and low is not None and high is not None:
            rows.append((name, (low, high, readable_step(low, high) if step is None else step)))
            units[name] = unit
        elif name or low is not None or high is not None:
            unfinished.append(name or f"Setting {row + 1}")
    _add_row_button("ranges", "Add a setting")
    if not rows:
        return None
    _point_out_unfinished(unfinished, "a name, a lowest and a highest value")
    ranges = _by_name(rows)
    RangeSpace.checked(ranges)
    table = Table(pd.DataFrame(columns=list(ranges)), dict.fromkeys(ranges, "number"), units)
    directions = _directions(table, list(ranges), "ranges")
    return Draft(lambda: RangeSpace.checked(ranges, directions=directions, units=units), goal="best")


def _row_count(key: str, *, start: int, most: int) -> int:
    return min(start + st.session_state.get(f"{key}-added", 0), most)


def _add_row_button(key: str, label: str) -> None:
    added = {f"{key}-added": st.session_state.get(f"{key}-added", 0) + 1}
    st.button(label, type="tertiary", icon=":material/add:", on_click=st.session_state.update, args=(added,))


def _by_name(rows: list[tuple[str, T]]) -> dict[str, T]:
    names = [name for name, _ in rows]
    if repeats := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{quoted(repeats[0])} is named twice. Give each line a name of its own.")
    return dict(rows)


def _point_out_unfinished(names: list[str], needs: str) -> None:
    if names:
        st.warning(plain(f"Not used yet: {named(names)}. Each line needs {needs}."))


def _directions(table: Table, attributes: list[str], key: str) -> dict[str, Way]:
    ordered = [name for name in attributes if table.kinds[name] in ("number", "date")]
    levels = [
        (name, level)
        for name in attributes
        if name not in ordered and len(found := table.frame[name].dropna().unique()) <= _MOST_LEVELS_OFFERED
        for level in found
    ]
    with st.expander("Say which way is better (optional)"):
        st.caption("This gives the model a head start. Answers that go the other way overrule it, and are pointed out.")
        left, middle, right = st.columns(3)
        with left:
            higher = lasting_multiselect("Higher (or later) is better", ordered, key=f"higher-{key}")
        with middle:
            others = [name for name in ordered if name not in higher]
            lower = lasting_multiselect("Lower (or earlier) is better", others, key=f"lower-{key}")
        with right:
            best = lasting_multiselect(
                "Best levels, from the top down", levels, key=f"best-{key}", format_func=": ".join
            )
    directions: dict[str, Way] = dict.fromkeys(higher, "higher") | dict.fromkeys(lower, "lower")
    return directions | {name: [level for other, level in best if other == name] for name, _ in best}
