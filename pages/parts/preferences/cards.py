"""The two cards of a question, and the tree beside them."""

import streamlit as st

from engine.figures import LEGEND, tree_chart, tree_graph, tree_outline
from engine.preferences import ElicitationState, Tree, paths
from pages.parts.card_html import pair_html
from pages.parts.display import savable


def draw_cards(state: ElicitationState, first: int, second: int, *, name_column: str | None) -> None:
    st.html(pair_html(state, (first, second), name_column))


def draw_tree(state: ElicitationState) -> None:
    if not state.shown_shape:
        with st.container(border=True, height=220, vertical_alignment="center"):
            st.markdown(f"**No rule yet.** {_why_no_rule(state)}", text_alignment="center")
        return
    show_tree(state.tree, LEGEND)


def show_tree(tree: Tree, legend: str, key: str = "tree") -> None:
    with savable(lambda: tree_chart(tree), key=key, alt="The tree"), st.container(key=key):
        st.graphviz_chart(tree_graph(tree), alt=str(tree))
        st.html(tree_outline(tree))
    has_alike = any(path[-1].equally for path in paths(tree))
    st.caption(
        legend + (" “Or equally” names another condition that picks the very same options." if has_alike else "")
    )


def _why_no_rule(state: ElicitationState) -> str:
    if len(state.space.options) and not len(state.space.splits):
        return "The options have no attribute that differs, so they can be ranked, but not explained."
    return "One appears as soon as the answers favour the same kind of option more than once."
