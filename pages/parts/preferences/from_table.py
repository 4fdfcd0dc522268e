"""Options from a table."""

import streamlit as st

from engine.preferences._guesses import likely_name_column, table_attributes
from engine.preferences._options import check_count, with_names
from engine.preferences._table_space import TableSpace
from engine.study._contents import Contents
from pages.parts.choices import lasting_multiselect
from pages.parts.memory import remembered
from pages.parts.preferences.drafts import (
    Draft,
    ask_directions,
)
from pages.parts.tables.step import table_step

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
    unused = [name for name in columns if name not in (name_column, *attributes)]
    hidden = lasting_multiselect("Keep off the cards", unused, key=f"hidden-{key}") if unused else []
    if (rows := len(columns) - len(hidden)) > _EASY_ATTRIBUTES:
        st.info(
            f"Each card will show {rows} things, which is a lot to weigh. Take some out of the attributes, and keep "
            "them off the cards."
        )
    table = table.without(hidden)
    directions = ask_directions(table, attributes, key)

    def make_space() -> TableSpace:
        return TableSpace.checked(
            with_names(table, name_column),
            attributes=attributes,
            directions=directions,
            units=table.units,
            merge_duplicates=True,
        )

    return Draft(make_space, name_column=name_column, to_store=None if chosen.is_stored else chosen)
