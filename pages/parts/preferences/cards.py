"""The two cards of a question, and the tree beside them."""

import streamlit as st

from engine.figures import LEGEND, tree_chart, tree_graph, tree_outline, what_changed
from engine.preferences import ElicitationState, Tree, paths
from pages.parts.card_html import pair_html
from pages.parts.display import savable


def draw_cards(state: ElicitationState, first: int, second: int, *, name_column: str | None) -> None:
    st.html(pair_html(state, (first, second), name_column))


def draw_tree(state: ElicitationState, *, before: Tree | None = None, height: int | None = None) -> None:
    """With the tree from `before` the last answer, what that answer changed is marked."""
    if not state.shown_shape:
        with st.container(border=True, height=height or 220, vertical_alignment="center"):
            st.markdown(f"**No rule yet.** {_why_no_rule(state)}", text_alignment="center")
        return
    show_tree(state.tree, LEGEND, before=before, height=height)


def show_tree(
    tree: Tree, legend: str, key: str = "tree", *, before: Tree | None = None, height: int | None = None
) -> None:
    with (
        savable(lambda: tree_chart(tree), key=key, alt="The tree"),
        st.container(key=key, height=height or "content", border=False),
    ):
        st.graphviz_chart(tree_graph(tree, before), alt=str(tree))
        st.html(tree_outline(tree, before))
    has_alike = any(path[-1].equally for path in paths(tree))
    alike = " “Or equally” names another condition that picks the very same options." if has_alike else ""
    if legend:
        st.caption("How to read it" if before is None else what_changed(tree, before), help=legend + alike)


def _why_no_rule(state: ElicitationState) -> str:
    if len(state.space.options) and not len(state.space.splits):
        return "The options have no attribute that differs, so they can be ranked, but not explained."
    return "One appears as soon as the answers favour the same kind of option more than once."
