"""Options from attributes and their levels."""

import streamlit as st

from engine._wording import counted, named
from engine.preferences._combinations import combinations
from engine.preferences._options import check_count, with_names
from engine.preferences._table_space import TableSpace
from engine.study._contents import Contents
from engine.tables._typed import typed_list
from pages.parts.choices import has_picks, kept, lasting_multiselect, withdrawn
from pages.parts.memory import remembered
from pages.parts.preferences.drafts import (
    Draft,
    add_row_button,
    ask_directions,
    by_name,
    point_out_unfinished,
    row_count,
)
from pages.parts.text import plain


def draw(_study: Contents | None) -> Draft | None:
    st.markdown("Every combination of the levels becomes an option.")
    hints = [("Price", "$10, $20, $30"), ("Delivery", "next day, within a week"), ("Warranty", "none, 1 year, 3 years")]
    rows = []
    for row in range(row_count("levels", start=3, most=20)):
        left, right = st.columns([1, 3])
        hint = hints[row] if row < len(hints) else ("", "")
        name = left.text_input(f"Attribute {row + 1}", **kept(f"attribute-{row}"), placeholder=hint[0])
        text = right.text_input(
            f"Levels of attribute {row + 1}, with semicolons or commas between",
            **kept(f"levels-{row}"),
            placeholder=hint[1],
        )
        rows.append((name.strip(), typed_list(text)))
    add_row_button("levels", "Add an attribute")
    levels = by_name([(name, values) for name, values in rows if name and values])
    if not levels:
        return None
    point_out_unfinished(
        [name or values[0] for name, values in rows if bool(name) != bool(values)], "a name and levels"
    )

    ruled_out = _ruled_out({row: line for row, line in enumerate(rows) if all(line)})
    table = remembered("combinations", (levels, ruled_out), lambda: combinations(levels, ruled_out))
    understood = " ".join(f"{name}: {' / '.join(values)}." for name, values in levels.items())
    st.markdown(f"**{counted(len(table.frame), 'option')}.** {plain(understood)}")
    check_count(len(table.frame))
    directions = ask_directions(table, list(levels), "levels")
    return Draft(
        lambda: TableSpace.checked(
            with_names(table, None), attributes=list(levels), directions=directions, units=table.units
        )
    )


def _ruled_out(lines: dict[int, tuple[str, list[str]]]) -> list[list[tuple[str, str]]]:
    # By the attribute's line and not its name, so that renaming it changes nothing.
    offered = [(line, level) for line, (_, levels) in lines.items() for level in levels]
    rules, broken = [], []
    rows = range(row_count("ruled-out", start=1, most=50))
    with st.expander("Rule out combinations", any(has_picks(f"ruled-out-{row}") for row in rows)):
        st.caption("A combination is dropped when it has all the levels of one line.")
        for row in rows:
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
        add_row_button("ruled-out", "Add a line")
    if broken:
        st.warning(
            plain(f"A line that rules out {named(broken)} is not applied, as that level is gone. Choose it again.")
        )
    return rules
