"""Turning words in the options' text into attributes."""

import streamlit as st

from engine._wording import counted
from engine.preferences._guesses import text_columns
from engine.preferences._interview import Interview
from engine.preferences._table_space import TableSpace
from engine.preferences._words import Mention, common_words
from pages.parts.memory import remembered
from pages.parts.preferences.view import View
from pages.parts.text import explained, plain


def draw(view: View, interview: Interview) -> None:
    space = interview.space
    columns = (
        remembered("text-columns", view.listing.id, lambda: text_columns(space.table))
        if isinstance(space, TableSpace)
        else []
    )
    if set(columns) - {view.listing.name_column} and st.button("Use words in the text", size="small"):
        _dialog(view, sorted(columns, key=lambda name: name == view.listing.name_column))


@st.dialog("Turn words into an attribute", on_dismiss="rerun")
def _dialog(view: View, columns: list[str]) -> None:
    space = view.elicitation.setup.space
    assert isinstance(space, TableSpace)
    st.markdown(
        "The model cannot read text. Name the words that matter, and it can use them in rules. Your answers are kept."
    )
    column = st.selectbox("Text", columns)
    with st.form("words", border=False), explained():
        typed = st.text_input("Words or phrases, with commas between", placeholder="chest pain, breathless")
        st.caption(
            "Any one of them counts, in any letter case. "
            "“bleed” also finds “bleeding”, and “pain” also finds “no pain”."
        )
        if st.form_submit_button("Add the attribute", type="primary"):
            mention = Mention.typed(column, typed)
            view.elicitation.change_mentions(add=mention)
            st.toast(f"The rules can now use: {plain(mention.name)}.")
            st.rerun()
    for name, mention in space.mention_names.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{plain(name)} ({counted(int(space.options[name].sum()), 'option')})", width="stretch")
            st.button("Remove", f"remove-{name}", on_click=view.elicitation.change_mentions, kwargs={"remove": mention})
    if ideas := remembered("words", (view.listing.id, column), lambda: common_words(space.table[column])):
        st.caption(f"Words that recur in this text: {plain(', '.join(ideas))}.")
