"""Importing earlier answers from a table."""

import streamlit as st

from engine._wording import counted
from engine.preferences._imports import contradicting, imported_answers, likely_columns, not_yet_given
from engine.preferences._interview import Interview
from pages.parts.preferences.view import View
from pages.parts.tables.chosen import ChosenTable
from pages.parts.tables.step import table_step
from pages.parts.text import explained

_FIRST_WON = "(no column: the first option won)"


def draw(view: View, interview: Interview) -> None:
    ids = interview.options.index
    st.markdown(
        "One row for each answer: the names of the two options, and *first*, *second*, *equal*, *skip* or the "
        "chosen name. Two columns, winner and loser, will do as well."
    )
    chosen = table_step(f"import-{view.key}", example=f"First,Second,Answer\n{ids[0]},{ids[1]},second", as_text=True)
    if chosen is None:
        return
    first, second, answer = _choose_columns(chosen)
    if first is None or second is None or answer is None:
        return
    answer = None if answer == _FIRST_WON else answer
    with explained():
        verdicts = imported_answers(chosen.table.frame, ids, first=first, second=second, answer=answer)
        new = not_yet_given(verdicts, interview.answers)
        if len(new) < len(verdicts):
            st.info(f"Already stored: {len(verdicts) - len(new):,} of this table's {counted(len(verdicts), 'answer')}.")
        if clashes := contradicting(new, interview.answers):
            st.warning(
                f"For {counted(clashes, 'pair')}, another answer is stored already. After the import both count."
            )
        if new:
            st.button(
                f"Import {counted(len(new), 'answer')}",
                type="primary",
                on_click=view.write,
                args=(lambda now: now.answered(not_yet_given(verdicts, now.answers)),),
            )


def _choose_columns(chosen: ChosenTable) -> tuple[str | None, str | None, str | None]:
    columns = list(chosen.table.frame)
    first, second, answer = likely_columns(columns)
    # Only a column called "winner" says that the first option won. Otherwise the user must.
    if first and second and first.lower() == "winner":
        answer = _FIRST_WON

    def choose(label: str, offered: list[str], guess: str | None) -> str | None:
        index = offered.index(guess) if guess else None
        return st.selectbox(label, offered, index, key=f"{label}-{chosen.identity}", placeholder="Choose a column")

    with st.container(horizontal=True):
        return (
            choose("First option (or winner)", columns, first),
            choose("Second option (or loser)", columns, second),
            choose("Answer", [*columns, _FIRST_WON], answer),
        )
