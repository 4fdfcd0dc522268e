"""The tabs of an audit: every threshold, the log alone, fidelity, the surrogate's behaviour and recourse."""

import pandas as pd
import streamlit as st

from engine.analyses.guesses import likely_score, number_columns
from engine.analyses.outside import drivers, map_of, why_no_error_rates
from engine.fairness import METHOD_NAMES, SurrogateMethod
from engine.figures import distributions_chart, estimates_chart, fidelity_chart, map_chart, thresholds_chart
from engine.text.outside import (
    NO_CONCLUSION,
    NO_PROOF,
    across_thresholds,
    bands_table,
    changes_table,
    detail,
    distances_table,
    drivers_table,
    files_summary,
    meanings,
    members_table,
    rates_table,
    reasons_table,
    recourse_finding,
    recourse_table,
    scored_cases,
    try_case,
)
from engine.wording import quoted
from pages.parts import forms
from pages.parts.display import bullets, chart, explained, plain, show_table, table_downloads
from pages.parts.drafts import remembered
from pages.parts.forms import ask_case, tied
from pages.parts.outside.view import AuditView, draw_reveal

_MOST_DRAWN = 12
_ABOUT: dict[SurrogateMethod, str] = {
    "blend": "Up to seven small models, weighed by how well each predicts decisions that it has not seen.",
    "metric": "RECAST, allowing for related features, with its boundary put where the log says.",
    "recast": "The published method: a case is decided like the nearer of a typical refused and accepted case.",
}


def can_conclude(view: AuditView) -> bool:
    if not view.audit.is_informative:
        st.info(f"{NO_CONCLUSION} More decisions, advice or features may help. The log itself can still be read.")
    return view.audit.is_informative


def draw_thresholds(view: AuditView) -> None:
    if not can_conclude(view):
        return
    audit, group = view.audit, view.group
    st.markdown(plain(across_thresholds(audit, group)))
    if audit.parity(group):
        left, right = st.columns(2, gap="medium")
        with left:
            chart(thresholds_chart(audit, group), key="thresholds", alt="The gap at every threshold")
        with right:
            chart(distributions_chart(audit, group), key="distributions", alt="The two groups' scores")
        show_table(distances_table(audit, group), alt="The gaps over all thresholds")
        if audit.why_no_odds:
            st.markdown(f"TIEO, the gap among people with the same outcome, is withheld. {audit.why_no_odds}")
        st.expander("Method").markdown(
            f"Below 0 in the left chart, {plain(quoted(group))} is accepted less often. The table gives that "
            "gap's mean size, and the area shaded on the right, which depends on a scale that decisions do not reveal. "
            "They are the rank and raw forms of threshold-invariant demographic parity (TIDP) and equalised odds "
            "(TIEO). "
            "Shuffled groups stay below chance 19 times in 20. There is no interval, since decisions cannot show the "
            "rebuild's error at other thresholds. "
            f"{NO_PROOF}"
        )
    name = "scored population" if audit.audit_data.population else "scored log"
    table_downloads(name, {"Scores": lambda: scored_cases(audit)}, rows=len(audit.scores))


def draw_log_alone(view: AuditView) -> None:
    audit, audit_data = view.audit, view.audit_data
    largest = sorted(audit.in_log, key=lambda name: -len(audit.in_log[name]))[:_MOST_DRAWN]
    drawn = [name for name in audit.in_log if name in largest]
    figure = estimates_chart(
        [f"{name} ({len(audit.in_log[name]):,})" for name in drawn],
        [audit.log_rate(name).times(100) for name in drawn],
        axis_title="Accepted in the log (%)",
    )
    with st.container(width=760):
        chart(figure.update_xaxes(range=[-2, 102]), key="accepted", alt="The share accepted, by group")
    show_table(rates_table(audit), alt="Acceptance by group")
    why = why_no_error_rates(audit_data.log, audit_data.accepted)
    st.caption(
        "The log alone, with 95% intervals."
        + (f" The chart shows the {_MOST_DRAWN} largest groups." if len(drawn) < len(audit.in_log) else "")
        + (f" Error rates are withheld. {why}" if why else "")
    )
    _bands(view)
    if audit_data.columns.reasons:
        st.header("The reasons given for refusals")
        show_table(reasons_table(audit, view.group), alt="Stated reasons, by group")
        st.caption("As shares of each group's refusals. Among many reasons, one gap may look clear by chance.")
    table_downloads("rates", {"Rates": lambda: rates_table(audit)})


def _bands(view: AuditView) -> None:
    columns = [name for name in view.audit_data.group_columns if name not in view.audit_config.grouping.columns]
    if not columns:
        return
    numbers = [name for name in number_columns(view.audit_data.table) if name in columns]
    st.header("Among like cases")
    features = [name for name in (*numbers, *columns) if name in view.audit_data.columns.features] or numbers or columns
    first = likely_score(features) or features[0]
    column = st.selectbox("Within bands of", columns, columns.index(first), key=f"bands-{view.listing.id}", width=320)
    finding, table = bands_table(view.audit, view.group, column)
    st.markdown(plain(finding))
    show_table(table, alt="The share accepted in each band")
    st.caption("The gap within bands averages those that hold both groups, by their size. Small bands count too.")


def draw_trust(view: AuditView) -> None:
    audit_data, audit_config, surrogate = view.audit_data, view.audit_config, view.audit.surrogate
    st.markdown(plain(detail(view.audit, view.group)))
    st.expander("The files").markdown(
        f"{plain(files_summary(audit_data))} {plain(meanings(audit_data))}\n{bullets(audit_data.notes)}"
    )
    if surrogate:
        left, right = st.columns([3, 2], gap="large")
        with left:
            chart(fidelity_chart(view.audit), key="fidelity", alt="Each method's fidelity, against guessing")
            st.caption(
                "Each decision is predicted by a rebuild that saw neither it nor the advice under its id. There "
                "is no interval: noise in the log, or cases unlike it, move the true figure more than chance does. "
                "Guessing always gives the commoner decision."
            )
        methods = list(METHOD_NAMES)
        right.radio(
            "Rebuild by",
            methods,
            methods.index(audit_config.method),
            METHOD_NAMES.__getitem__,
            captions=[_ABOUT[each] for each in methods],
            **tied(f"method-{view.listing.id}", audit_config.method, lambda new: view.set(method=new)),
        )
    if set(audit_config.grouping.columns) & set(audit_data.columns.features):
        st.toggle(
            "The model may know the group",
            audit_config.group_is_a_feature,
            help="Switch it off if you know that the model is not given it.",
            **tied(
                f"knows-{view.listing.id}",
                audit_config.group_is_a_feature,
                lambda new: view.set(group_is_a_feature=new),
            ),
        )
    if surrogate:
        with st.expander("What is in the blend"):
            show_table(members_table(view.audit), alt="The blend's members")
    if surrogate and view.listing.rehearsal:
        st.header("The truth")
        draw_reveal(view)


def draw_behaviour(view: AuditView) -> None:
    audit = view.audit
    if not can_conclude(view) or audit.surrogate is None:
        return
    left, right = st.columns([5, 4], gap="medium")
    with left:
        found = map_of(audit)
        chart(map_chart(audit), key="map", alt="A map of the cases, their advice, the prototypes and the boundary")
        st.caption(
            f"The prototypes are {found.method}'s summaries of the refused and of the accepted, and the boundary is "
            "its own" + ("." if found.method == audit.method else "; the blend has no straight one.")
        )
    with right:
        st.markdown("**What seems to drive the decision?**")
        show_table(drivers_table(remembered("drivers", audit, lambda: drivers(audit))), alt="The features' effects")
        st.caption(
            "The share of the rebuild's decisions that change when a feature is shuffled. It can take a feature for "
            "a related one, so this is no proof of what the real model uses."
        )
    _one_case(view, view.audit_data.log.features[audit.surrogate.features])


@st.fragment
def _one_case(view: AuditView, log: pd.DataFrame) -> None:
    st.header("Try a case")
    first = log[~view.audit_data.accepted].iloc[0]
    with st.container(horizontal=True):
        case = ask_case(
            dict(log.items()), f"try-{view.listing.id}-{view.listing.rehearsal}", first, view.audit_data.units
        )
    with explained():
        if not forms.has_mistyped():
            st.info(plain(try_case(view.audit, case)))


def draw_recourse(view: AuditView) -> None:
    audit = view.audit
    recourse, fixed = remembered("recourse", audit, lambda: audit.recourse()), audit.fixed_features()
    st.markdown(plain(recourse_finding(audit, recourse, view.group)))
    show_table(recourse_table(audit, recourse), alt="The cost of following the advice, by group")
    st.caption(
        "A changed number counts its size in standard deviations, and a changed category counts 1; each case gets its "
        "cheapest advice. This reflects how the advice was made as much as the model. Brackets are 95% intervals."
    )
    left, right = st.columns([3, 2], gap="large")
    with left:
        show_table(changes_table(audit, view.group), alt="What the advice changes")
    right.multiselect(
        "What a person cannot change",
        view.audit_data.columns.features,
        fixed,
        select_all=False,
        **tied(f"fixed-{view.listing.id}", fixed, lambda new: view.set(fixed=tuple(new))),
    )
