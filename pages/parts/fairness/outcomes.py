"""How does each group fare?"""

import streamlit as st

from engine._wording import counted, listed, named
from engine.fairness._outcomes import (
    BENEFIT,
    CALIBRATION,
    CAUGHT,
    COST,
    FALSE_ALARMS,
    FLAGGED,
    PREVALENCE,
    RIGHT_FLAGS,
    RIGHT_PASSES,
)
from engine.figures._groups import rate_chart
from engine.policies._findings import threshold_text
from engine.policies._group_findings import (
    cautions,
    detail,
    gaps_table,
    headline,
    is_one_decision,
    measures_download,
    measures_table,
)
from engine.policies._rows import left_out_text
from pages.parts import studies
from pages.parts.charts import chart, show_table
from pages.parts.downloads import table_downloads
from pages.parts.fairness.view import View
from pages.parts.layout import draw_finding, level_row
from pages.parts.text import plain

_MOST_DRAWN = 20
_TABLES = (FLAGGED, CAUGHT, FALSE_ALARMS, RIGHT_FLAGS, RIGHT_PASSES), (PREVALENCE, CALIBRATION, COST, BENEFIT)


def draw(view: View) -> None:
    breakdown = view.breakdown
    draw_finding(headline(breakdown), detail(breakdown), cautions(breakdown))
    if is_one_decision(breakdown) and not view.subject.log:
        studies.page_buttons("costs")
        return
    if view.subject.log and view.subject.log.recipe.demo_model:
        st.info("The decisions are alike by design. The planted gap is under **Are the explanations as stable?**")
    drawn, (left, right) = breakdown.largest(_MOST_DRAWN), st.columns(2, gap="medium")
    with left:
        level_row("flagged").markdown("**Who is flagged?**")
        chart(rate_chart(drawn, breakdown.reference, FLAGGED), key="flagged", alt="The share flagged, by group")
    if view.decided.is_known.any():
        with right:
            names = {CAUGHT: "Those with the event", FALSE_ALARMS: "Those without it"}
            measure = level_row("errors").segmented_control(
                "Among",
                list(names),
                default=CAUGHT,
                required=True,
                format_func=names.__getitem__,
                key="among",
                label_visibility="collapsed",
            )
            chart(rate_chart(drawn, breakdown.reference, measure), key="errors", alt=f"{measure}, by group")
    for measures in _TABLES if view.decided.is_known.any() else [(FLAGGED,)]:
        show_table(measures_table(breakdown, measures), alt=f"{listed(measures)}, by group")
    st.caption(plain(_account(view)))
    table_downloads("groups", {"Groups": lambda: measures_download(breakdown), "Gaps": lambda: gaps_table(breakdown)})


def _account(view: View) -> str:
    decided, groups, log = view.decided, view.breakdown.groups, view.subject.log
    noun = decided.words.case
    text = f"Based on {counted(sum(group.rows for group in groups), noun.one, noun.many)}"
    text += f", without {named(view.lens.grouping.left_out)}" * bool(view.lens.grouping.left_out)
    text += ". " if log else ". They come from the Costs page, whose test rows stay hidden. "
    if decided.scorer and decided.threshold is not None:
        text += f"The threshold is {threshold_text(decided.scorer, decided.threshold)}, on {decided.scorer.name}. "
    if log and log.recipe.model:
        text += f"The risk is the model's probability of its class “{log.recipe.model.event_label}”. "
    if decided.left_out:
        text += f"Left out: {left_out_text(decided.left_out)}. "
    if len(groups) > _MOST_DRAWN:
        text += f"The charts show the {_MOST_DRAWN} largest groups. "
    text += "Brackets and bars are 95% intervals, and the dotted line is the group that the others are compared with."
    return text + " Net benefit is in events caught, after paying for the false alarms." * bool(decided.is_known.any())
