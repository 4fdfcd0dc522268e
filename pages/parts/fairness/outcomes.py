"""Choosing the decisions and groups, and the tabs on their rates and gaps."""

import streamlit as st

from engine.analyses.groups import COMPARED
from engine.analyses.thresholds import left_out_text
from engine.fairness import GAP_MEASURES, GroupMeasure
from engine.figures import MOST_LINES, gaps_by_threshold, rate_chart
from engine.storage import StudyRow
from engine.text.cost_ratio import as_typed, from_typed, typed_range
from engine.text.costs import threshold_text
from engine.text.fairness import (
    cautions,
    detail,
    gap_figures,
    gaps_table,
    headline,
    is_one_decision,
    measures_download,
    measures_table,
)
from engine.text.glossary import meaning_of
from engine.wording import counted, listed, named, quoted
from pages.parts import forms, studies
from pages.parts.columns import ask_groups
from pages.parts.display import chart, plain, show_table, table_downloads
from pages.parts.fairness.view import FairnessView, Subject, open_view
from pages.parts.forms import bound_choice, number_box, tied
from pages.parts.layout import ask_before_deleting, draw_finding, title_row

TITLE = "Fairness"
_MOST_DRAWN = 20
_TABLES = (
    (
        GroupMeasure.FLAGGED,
        GroupMeasure.SENSITIVITY,
        GroupMeasure.FALSE_POSITIVE_RATE,
        GroupMeasure.PPV,
        GroupMeasure.NPV,
    ),
    (GroupMeasure.PREVALENCE, GroupMeasure.CALIBRATION, GroupMeasure.COST, GroupMeasure.NET_BENEFIT),
)
_GUIDE = """
**Choose by what a flag does to a person**
- If it brings help, such as a scan, look at **sensitivity**: who is missed?
- If it does harm, such as a refusal, look at the **false positive rate**: who suffers needlessly?
- If people act on it as a statement of risk, look at **PPV**.
- If the recorded outcome may itself be biased, or shares must be even, look at **parity**.

When the event is commoner in one group, no useful but imperfect rule can close all these gaps at once. Narrowing one
usually widens another.
"""


def draw_header(study: StudyRow, subjects: dict[str, Subject]) -> FairnessView:
    with title_row(TITLE):
        titles = {subject.key: title for title, subject in subjects.items()}
        title = titles[bound_choice("Whose decisions", titles, next(iter(titles)), key="subject", width=440)]
        view = open_view(study, title, subjects[title])
        st.button("Add decisions", on_click=forms.show, args=("fairness",))
        if view.subject.log and st.button("Delete", type="tertiary"):
            _delete(view)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ask_groups(
            view.subject.id,
            view.table,
            view.columns,
            view.group_spec.grouping,
            view.set,
            lambda grouping: grouping.of(view.table.frame, view.table.units),
            lambda: ([group.name for group in view.metrics.groups], view.metrics.reference.name),
        )
        gaps, gap = list(GAP_MEASURES), view.group_spec.gap
        tie = tied(f"gap-{view.subject.id}", gap, lambda new: view.set(gap=new))
        st.selectbox("Judged by", gaps, gaps.index(gap), width=230, help=meaning_of(gap), **tie)
        if view.subject.log:
            _settings_of_a_log(view)
    return view


def _settings_of_a_log(view: FairnessView) -> None:
    decided, name = view.decided, view.subject.id
    if (scorer := decided.scorer) and decided.threshold is not None and decided.scores is not None:
        typed = as_typed(scorer, decided.threshold)
        label = "Flag from a risk of (%)" if scorer.is_risk else "Flag from" if scorer.rises else "Flag up to"
        low, high = typed_range(scorer, decided.scores)
        number_box(
            label,
            typed,
            key=f"threshold-{name}",
            low=low,
            high=high,
            required=True,
            save=lambda new: view.set(threshold=from_typed(scorer, new)),
            width=170,
        )
    if decided.is_known.any():
        worth = float(view.group_spec.cost_ratio)
        help_text = "In false alarms. It sets the cost and the net benefit, not who is flagged."
        number_box(
            "A miss is worth",
            worth,
            key=f"worth-{name}",
            low=0,
            high=1e9,
            required=True,
            save=lambda new: view.set(cost_ratio=new),
            help=help_text,
            width=170,
        )


def _delete(view: FairnessView) -> None:
    def delete() -> None:
        view.contents.delete_log(view.subject.id)
        studies.choose(view.study.name, subject=None)

    lost = (
        f"**{plain(view.title)}** will be erased, with its model and audits. Its table stays in the study, until you "
        "delete it on Home."
    )
    ask_before_deleting("Delete these decisions?", lost, delete)


def draw(view: FairnessView) -> None:
    metrics = view.metrics
    draw_finding(headline(metrics), gap_figures(metrics), cautions(metrics))
    if is_one_decision(metrics) and not view.subject.log:
        studies.page_buttons("costs")
        return
    if view.subject.log and view.subject.log.config.demo_model:
        st.info("The decisions are alike by design. The planted gap is under **Explanations**")
    offered = dict.fromkeys(
        [metrics.main_measure, *COMPARED] if view.decided.is_known.any() else [GroupMeasure.FLAGGED]
    )
    picker, picture = st.columns([1, 4], gap="medium")
    measure = picker.radio("Rate", list(offered), key=f"rate-{list(offered)}", label_visibility="collapsed")
    with picture:
        chart(rate_chart(metrics, measure, most=_MOST_DRAWN), key="rates", alt=f"{measure}, by group")
    for measures in _TABLES if view.decided.is_known.any() else [(GroupMeasure.FLAGGED,)]:
        show_table(measures_table(metrics, measures), alt=f"{listed(measures)}, by group")
    with st.expander("Method"):
        st.markdown(plain(f"{detail(metrics)} {_account(view)}"))
    table_downloads("groups", {"Groups": lambda: measures_download(metrics), "Gaps": lambda: gaps_table(metrics)})


def _account(view: FairnessView) -> str:
    decided, groups, log = view.decided, view.metrics.groups, view.subject.log
    noun = decided.words.case
    text = f"Based on {counted(sum(group.rows for group in groups), noun.one, noun.many)}"
    text += f", without {named(view.group_spec.grouping.left_out)}" if view.group_spec.grouping.left_out else ""
    text += ". " if log else ". They come from the Costs page, whose test rows stay hidden. "
    if decided.scorer and decided.threshold is not None:
        text += f"The threshold is {threshold_text(decided.scorer, decided.threshold)}, on {decided.scorer.name}. "
    if log and log.config.model:
        text += f"The risk is the model's probability of its class “{log.config.model.event_label}”. "
    if decided.left_out:
        text += f"Left out: {left_out_text(decided.left_out)}. "
    if len(groups) > _MOST_DRAWN:
        text += f"The charts show the {_MOST_DRAWN} largest groups. "
    text += "Brackets and bars are 95% intervals, and the dotted line is the group that the others are compared with."
    return text + (
        " Net benefit is in events caught, after paying for the false alarms." if decided.is_known.any() else ""
    )


def draw_gaps(view: FairnessView) -> None:
    metrics, (left, right) = view.metrics, st.columns([3, 2], gap="large")
    reference = plain(quoted(metrics.reference.name))
    with right.expander("Which gap matters?"):
        st.markdown(_GUIDE)
    with left:
        if view.decided.scores is None:
            st.info("These decisions come without a score, so other thresholds cannot be tried.")
        else:
            _by_threshold(view, reference)
    st.markdown(f"**Under this rule, against {reference}**")
    show_table(gaps_table(metrics), alt="Each group's gaps to the reference")
    st.caption("Brackets are 95% intervals. A ratio is the group's rate divided by the reference's.")


def _by_threshold(view: FairnessView, reference: str) -> None:
    measures = (
        (GroupMeasure.FLAGGED, GroupMeasure.SENSITIVITY, GroupMeasure.FALSE_POSITIVE_RATE, GroupMeasure.PPV)
        if view.decided.is_known.any()
        else (GroupMeasure.FLAGGED,)
    )
    measure = st.segmented_control(
        f"The gap to {reference} at every threshold",
        measures,
        default=GroupMeasure.FLAGGED,
        required=True,
        key=f"gap-{len(measures)}",
    )
    chart(gaps_by_threshold(view.metrics, measure), key="gaps", alt="The gap at every threshold")
    if len(view.metrics.others) > MOST_LINES:
        st.caption(f"The {MOST_LINES} largest groups are drawn.")
    if view.decided.threshold is None:
        st.caption("This rule is not one threshold, so it is not marked.")
