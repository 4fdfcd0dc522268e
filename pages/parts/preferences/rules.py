"""By what rules?"""

import streamlit as st

from engine.figures._preferences import scorecard_chart
from engine.figures._tree_graph import tree_graph
from engine.figures._tree_svg import tree_svg
from engine.preferences._explanations import scorecard
from engine.preferences._interview import Interview
from engine.preferences._tree import CAVEAT, sentences
from pages.parts.charts import chart, show_table
from pages.parts.downloads import download
from pages.parts.preferences.tree import draw_tree
from pages.parts.preferences.view import View, has_answers
from pages.parts.text import bullets, plain

_CHARTED = 6


def draw(view: View) -> None:
    interview = view.read()
    if not has_answers(interview, then="the rules appear here"):
        return
    if view.elicitation.setup.hide_tree and interview.ask() is not None:
        st.info("The rules are hidden until the end, so that they cannot sway the answers.")
        st.button("Reveal them now", on_click=view.elicitation.hide_tree, args=(False,))
        return
    tree = interview.tree
    if rules := sentences(tree):
        st.subheader(plain(rules[0]))
        left, right = st.columns([9, 11], gap="medium")
        with left:
            st.markdown(bullets(rules[1:]))
            st.markdown(CAVEAT)
            with st.container(horizontal=True):
                download("Tree (picture)", "tree.svg", lambda: tree_svg(tree, view.listing.name))
                download("Tree (Graphviz)", "tree.dot", lambda: tree_graph(tree).source)
                download(
                    "Rules (text)",
                    "rules.txt",
                    lambda: "\n".join([view.listing.name, "", *rules, "", CAVEAT, "", str(tree), ""]),
                )
        with right:
            draw_tree(interview)
    else:
        draw_tree(interview)
    if interview.settings.model == "hybrid":
        _scorecard(interview)


def _scorecard(interview: Interview) -> None:
    table = scorecard(interview.fit)
    if table.empty:
        return
    st.subheader("The scorecard")
    st.markdown(
        "The tree alone does not explain the ranking. Each attribute also adds or takes away points, and those "
        "that move the points most come first. An option one point ahead is chosen about three times in four. "
        "Small bars may be chance."
    )
    attributes = list(table.groupby("attribute", sort=False))
    for start in range(0, min(len(attributes), _CHARTED), 3):
        for column, (name, levels) in zip(st.columns(3), attributes[start : start + 3], strict=False):
            with column:
                st.markdown(f"**{plain(name)}**")
                figure = scorecard_chart(levels, reach=max(table["points"].abs().max(), 0.1))
                chart(figure, key=f"scorecard-{name}", alt=f"Points for each level of {name}")
    with st.expander("The whole scorecard as a table"):
        show_table(table.round(2).rename(columns=str.capitalize), alt="The scorecard")
