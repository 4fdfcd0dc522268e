"""Which is best?"""

import pandas as pd
import streamlit as st

from engine._wording import counted, listed
from engine.figures._preferences import ranking_chart
from engine.preferences._explanations import cautions
from engine.preferences._exports import answers_export, beside, described, ranking_export, readable
from engine.preferences._interview import Interview
from engine.preferences._progress import beats_chance
from pages.parts.charts import ROWS_SHOWN, chart, show_table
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
    st.subheader(_finding(interview, ranking))
    st.markdown(_basis(interview, ranking))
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
        show_table(_with_tiers(ranking, options), alt="The ranking", height=min(38 + 35 * len(ranking), 400))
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


def _finding(interview: Interview, ranking: pd.DataFrame) -> str:
    leaders = ranking[ranking["rank"] == 1]
    names = plain(listed(described(interview, leaders.index[:3]), most=3, total=len(leaders)))
    if len(leaders) == len(ranking):
        return "The answers so far do not separate the options."
    if len(leaders) > 1:
        return f"{len(leaders):,} options share first place: {names}."
    worst = leaders["rank_high"].iloc[0]
    if worst > max(3, len(ranking) / 4):
        return f"It is too early to name a winner. {names} leads, but its true place could be as low as {worst:,}."
    return f"{names} comes first" + (f", but its true place could be as low as {worst:,}." if worst > 1 else ".")


def _basis(interview: Interview, ranking: pd.DataFrame) -> str:
    compared = int((ranking["comparisons"] > 0).sum())
    share = "all" if compared == len(ranking) else f"{compared:,} of the"
    text = f"From {counted(len(interview.fit.wins), 'answer')} about {share} {len(ranking):,} options."
    if ranking["comparisons"].iloc[0] == 0:
        text += " The first option was never compared itself."
    if beats_chance(interview):
        text += " The model foresaw the answers better than chance."
    return text


def _with_tiers(ranking: pd.DataFrame, options: pd.DataFrame) -> pd.DataFrame:
    tied = ranking["rank"].duplicated(keep=False).head(ROWS_SHOWN)
    top = ranking.head(ROWS_SHOWN)
    results = {
        "Rank": [f"{'=' * is_tied}{rank}" for rank, is_tied in zip(top["rank"], tied, strict=True)],
        "Option": list(map(str, top.index)),
        "Likely rank": [
            f"{low} to {high}" if low < high else str(low)
            for low, high in zip(top["rank_low"], top["rank_high"], strict=True)
        ],
        "Compared": [counted(count, "time") if count else "never" for count in top["comparisons"]],
    }
    return beside(pd.DataFrame(results), options.loc[top.index])
