"""Which is best?"""

from functools import partial

import streamlit as st

from engine.figures._preferences import ranking_chart
from engine.preferences._explanations import cautions
from engine.preferences._exports import answers_export, described, ranking_export, readable, with_options
from engine.preferences._findings import basis, finding, with_tiers
from pages.parts.charts import ROWS_SHOWN, chart, show_rows
from pages.parts.downloads import table_downloads
from pages.parts.preferences.view import View, has_answers, ranking_of
from pages.parts.text import plain

_CHARTED = 12


def draw(view: View) -> None:
    interview = view.read()
    if not has_answers(interview, then="the ranking appears here"):
        return
    ranking = ranking_of(interview, follow_tree=st.session_state.get("follow_tree", False))
    options = readable(view.shown_options(interview), interview.space.units)
    st.subheader(plain(finding(ranking, partial(described, interview))))
    st.markdown(basis(interview, ranking))
    for caution in cautions(interview):
        st.warning(plain(caution))
    table_downloads(
        "ranking", {"Ranking": lambda: ranking_export(ranking, options), "Answers": lambda: answers_export(interview)}
    )

    left, right = st.columns(2, gap="medium")
    with left:
        chart(
            ranking_chart(ranking.head(_CHARTED), described(interview, ranking.index[:_CHARTED])),
            key="ranking",
            alt="The leading options' values",
        )
        st.caption(
            "Bars are 90% intervals. A hollow dot was never compared: its place is inferred from its attributes."
        )
    with right:
        show_rows(
            with_options(with_tiers(ranking, ROWS_SHOWN), options.loc[ranking.index[:ROWS_SHOWN]]),
            alt="The ranking",
            height=min(38 + 35 * len(ranking), 400),
        )
        more = f" The download holds all {len(ranking):,}." if len(ranking) > ROWS_SHOWN else ""
        st.caption(
            f"“=” marks a tier: options that are the same to the model, in no order. Where likely ranks overlap, "
            f"the order is uncertain.{more}"
        )
    with st.expander("Advanced"):
        st.toggle(
            "Make the ranking follow the tree",
            key="follow_tree",
            help="Orders the tree's last boxes first, and options within each. "
            "Easier to defend, and a little less accurate.",
        )
