"""Options from a table."""

import streamlit as st

from engine._wording import named
from engine.preferences._guesses import likely_name_column, likely_texts, personal_columns, table_attributes
from engine.preferences._options import check_count, with_names
from engine.preferences._table_space import TableSpace
from engine.study._contents import Contents
from pages.parts.choices import kept, lasting_multiselect
from pages.parts.memory import remembered
from pages.parts.preferences.drafts import (
    Draft,
    ask_directions,
)
from pages.parts.tables.step import table_step
from pages.parts.text import plain

_EXAMPLE = "Name,Price,Weight,Battery\nAlder,$900,1.2 kg,long\nBirch,$650,1.9 kg,short\nCedar,$780,1.4 kg,long"
_EASY_ATTRIBUTES = 12


def draw(study: Contents | None) -> Draft | None:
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
        **kept(f"name-{key}-{guess}"),
    )
    with right:
        attributes = lasting_multiselect(
            "Attributes that the rules may use",
            [name for name in columns if name != name_column],
            default=table_attributes(table),
            key=f"attributes-{key}",
        )
    unused = [name for name in columns if name not in (name_column, *attributes)]
    texts, personal = remembered(
        "private", chosen.identity, lambda: (likely_texts(table.frame), personal_columns(table.frame))
    )
    also_shown = (
        lasting_multiselect(
            "Also show on the cards",
            unused,
            default=texts,
            key=f"shown-{key}",
            help="The other columns are only in your own tables and downloads.",
        )
        if unused
        else []
    )
    if exposed := [name for name in personal if name in (name_column, *attributes, *also_shown)]:
        st.warning(f"{plain(named(exposed))} may identify people, and will be on every phone and in the report.")
    if (rows := len(attributes) + len(also_shown)) > _EASY_ATTRIBUTES:
        st.info(f"Each card will show {rows} things, which is a lot to weigh. Take some out.")
    directions = ask_directions(table, attributes, key)

    def make_space() -> TableSpace:
        return TableSpace.checked(
            with_names(table, name_column),
            attributes=attributes,
            directions=directions,
            units=table.units,
            merge_duplicates=True,
            also_shown=also_shown,
        )

    return Draft(make_space, name_column=name_column, table=chosen)
