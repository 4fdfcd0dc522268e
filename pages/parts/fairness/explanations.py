"""The stability of explanations: a GESD audit, and one case close up."""

from typing import Literal

import pandas as pd
import streamlit as st

from engine.analyses.groups import MOST_ROWS, CaseExplanation, GesdAudit, GesdConfig
from engine.fairness import Explainers, Form
from engine.figures import MOST_FEATURES, case_chart, causes_chart, stability_chart
from engine.rounding import percent
from engine.study import Auditing, Explaining
from engine.text.explanations import (
    cautions,
    detail,
    explainers_table,
    groups_table,
    headline,
    least_and_most_stable,
    rows_download,
    stability_figures,
    typical_case,
)
from engine.wording import distinct_names, quoted
from pages.parts import forms, jobs
from pages.parts.display import chart, plain, show_rows, show_table, table_downloads
from pages.parts.fairness.view import FairnessView
from pages.parts.forms import number_box
from pages.parts.layout import draw_finding

_FORMS: dict[Form, str] = {"adapted": "Adapted GESD", "published": "GESD as published"}
_EXPLAINERS: dict[Explainers, str] = {"batched": "Batched", "libraries": "The shap and lime packages (far slower)"}
_MOST_DRAWN = 12


def draw(view: FairnessView) -> None:
    if not view.has_a_model:
        st.info("Explanations need the model itself, and these decisions come from a column of the table.")
        if not view.subject.log and view.contents.analyses.open(view.subject.id).config.learners:
            st.markdown("This analysis also has a trained model. Choose it beside the title of the Costs page.")
        st.button("Train a model, or upload one", on_click=forms.show, args=("fairness",))
        return
    work, score = view.contents.jobs, view.score_name
    earlier = [
        job
        for job in work.of(Auditing, view.subject.id)
        if (job.request.score, job.request.settings.grouping) == (score, view.group_spec.grouping)
    ]
    if not earlier:
        st.markdown(
            "A model can treat groups alike and still give one of them reasons that change at the slightest touch. "
            "The audit nudges each case ten times, explains every copy, and compares how far the explanations move. "
            "The gap between the groups is called GESD."
        )
        if st.button("Audit the explanations", type="primary"):
            _start(view, GesdConfig(view.group_spec.grouping))
    elif jobs.is_done(work, earlier[0], "The audit"):
        _result(view, earlier[0].request, work.result(earlier[0]))
    _advanced(view, earlier[0].request.settings if earlier else GesdConfig(view.group_spec.grouping))


def _start(view: FairnessView, settings: GesdConfig) -> None:
    view.start(Auditing(view.subject.id, view.score_name, settings))


def _advanced(view: FairnessView, before: GesdConfig) -> None:
    with st.expander("Advanced"), st.form(f"audit-{view.subject.id}", border=False):
        with st.container(horizontal=True, gap="large"):
            rows = number_box(
                "Cases from each group",
                before.rows_per_group,
                key=f"rows-{view.subject.id}-{before.rows_per_group}",
                low=10,
                high=MOST_ROWS // 2,
                whole=True,
                required=True,
                width=200,
                help=f"Up to {MOST_ROWS:,} in all.",
            )
            form = st.radio(
                "Recipe",
                list(_FORMS),
                list(_FORMS).index(before.form),
                _FORMS.__getitem__,
                help="The published recipe adds noise to categories and to the group itself, and does not put SHAP and "
                "LIME on one scale. Never compare values across recipes.",
            )
            explainers = st.radio(
                "Explainers", list(_EXPLAINERS), list(_EXPLAINERS).index(before.explainers), _EXPLAINERS.__getitem__
            )
        if forms.submit("Audit with these settings", in_form=True) and rows:
            _start(view, GesdConfig(view.group_spec.grouping, form, explainers, int(rows)))


def _result(view: FairnessView, request: Auditing, audit: GesdAudit) -> None:
    draw_finding(headline(audit), stability_figures(audit), cautions(audit))
    least, most = least_and_most_stable(audit)
    reference = view.metrics.reference.name if view.metrics.reference.name in audit.groups else most
    drawn = {least, most, *sorted(audit.groups, key=lambda name: -len(audit.values(name)))[: _MOST_DRAWN - 2]}
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**Each case, and each group's average**")
        chart(
            stability_chart(audit, [name for name in audit.groups if name in drawn]),
            key="stability",
            alt="Stability by group",
        )
        show_table(groups_table(audit, reference), alt="Stability by group")
    with right:
        st.markdown(f"**Which features make the gap of {plain(quoted(least))} to {plain(quoted(most))}?**")
        chart(causes_chart(audit, least, most), key="causes", alt="The gap by feature")
        show_table(explainers_table(audit), alt="The result by explainer")
    st.expander("Method").markdown(
        f"{plain(detail(audit))} {_FORMS[request.settings.form]}, with 95% intervals. The features' parts add "
        "up to the gap; the "
        f"{MOST_FEATURES} largest are drawn. A part shows where the explanation changes, which need not be the "
        "feature whose nudge changed it. One case's stability is too noisy to be a score for that person."
    )
    table_downloads(
        "stability",
        {
            "Cases": lambda: rows_download(audit, view.table.frame.index),
            "Groups": lambda: groups_table(audit, reference),
        },
    )
    _one_case(view, request, audit)


def _one_case(view: FairnessView, audited: Auditing, audit: GesdAudit) -> None:
    st.header("One case, beside its nudged copies")
    numbers, work = view.table.frame.index[audit.positions], view.contents.jobs
    place = st.selectbox(
        "Case",
        range(len(numbers)),
        typical_case(audit),
        lambda at: f"Row {numbers[at]}, {audit.groups[audit.codes[at]]}",
        key=f"case-{audited}",
        width=360,
    )
    request = Explaining(audited.subject, audited.score, audited.settings, int(audit.positions[place]))
    if case := jobs.result_on_request(work, request, "Explain this case", "The explanation"):
        _explained(case, audit.features)


def _explained(case: CaseExplanation, features: list[str]) -> None:
    own, copies = case.risks[0], case.risks[1:]
    st.markdown(
        f"Its risk is {percent(own)}, and its copies' run from {percent(copies.min())} to {percent(copies.max())}."
    )
    explainers: tuple[Literal["SHAP", "LIME"], ...] = ("SHAP", "LIME")
    for column, name in zip(st.columns(2, gap="medium"), explainers, strict=True):
        with column:
            figure = case_chart(case, features, name)
            chart(figure, key=f"case-{name}", alt=f"The {name} explanation of the case and of its copies")
    with st.expander("The copies"):
        names = ["The case", *(f"Copy {number}" for number in range(1, len(case.risks)))]
        rows = [[name, percent(risk), *cells] for name, risk, cells in zip(names, case.risks, case.cells, strict=True)]
        show_rows(
            pd.DataFrame(rows, columns=distinct_names(["Which", "Risk", *features])),
            alt="The case and its copies",
            height=38 + 35 * len(rows),
        )
