"""The tree, and how to read it."""

import streamlit as st

from engine.figures._tree_boxes import LEGEND
from engine.figures._tree_graph import tree_graph
from engine.figures._tree_outline import tree_outline
from engine.preferences._interview import Interview
from engine.preferences._tree import Tree, paths


def draw_tree(interview: Interview) -> None:
    if not interview.fit.shape:
        with st.container(border=True, height=220, vertical_alignment="center"):
            st.markdown(f"**No rule yet.** {_why_no_rule(interview)}", text_alignment="center")
        return
    show_tree(interview.tree, LEGEND)


def show_tree(tree: Tree, legend: str) -> None:
    with st.container(key="tree"):
        st.graphviz_chart(tree_graph(tree), alt=str(tree))
        st.html(tree_outline(tree))
    has_alike = any(path[-1].equally for path in paths(tree))
    st.caption(legend + " “Or equally” names another condition that picks the very same options." * has_alike)


def _why_no_rule(interview: Interview) -> str:
    if len(interview.space.options) and not len(interview.space.splits):
        return "The options have no attribute that differs, so they can be ranked, but not explained."
    return "One appears as soon as the answers favour the same kind of option more than once."
