"""The Report page: what the report opens on, its downloads, what only people know, and the audit trail."""

from dataclasses import asdict, dataclass, replace
from functools import partial

import streamlit as st

from engine.storage import StudyRow
from engine.study import audit_trail
from engine.text.cohort import BACKGROUND
from engine.text.decision import out_of_date
from engine.text.key_figures import KeyFigure
from engine.wording import quoted
from pages.parts import shortlist, studies
from pages.parts.access import identity
from pages.parts.display import bullets, explained, table_downloads
from pages.parts.forms import bound_choice, tied
from pages.parts.layout import View, draw_finding
from pages.parts.navigation import TITLES
from pages.parts.progress import holdings

_LONGEST = 2_000


@dataclass(frozen=True)
class ReportView(View):
    held: dict[str, str]  # by page
    analysis_id: str | None  # the one that is validated


def draw_header(study: StudyRow) -> ReportView | None:
    """Draw the summary and the downloads. Give None for a study that holds nothing."""
    contents = studies.contents(study.id)
    if not (held := {page: text for page, text in holdings(contents).items() if text and page != "monitoring"}):
        return None
    decision, finding, buttons = (
        contents.decision,
        st.container(),
        st.container(horizontal=True, vertical_alignment="center"),
    )
    adopted, rejected = decision.adopted, decision.rejected
    decided = adopted.policy.analysis if adopted else rejected.analysis if rejected else None
    is_settled = any(listing.id == decided for listing in contents.analyses.listings)
    titles = {listing.id: listing.name for listing in contents.analyses.set_ups}
    analysis_id = decided if is_settled else next(reversed(titles), None)
    if analysis_id and not is_settled and len(titles) > 1:
        analysis_id = bound_choice("The analysis to validate", titles, analysis_id, key="analysis", width=420)
    with buttons:
        downloads = st.container(horizontal=True, width="content")
        with_names = st.checkbox("Name the participants", help="Whoever saved or adopted a policy is always named.")
        if titles and not (decided or decision.adopted_matrix) and st.button("Record a decision"):
            st.switch_page("pages/decision.py")
    with downloads:
        shortlist.report_buttons(study, with_names=with_names, analysis_id=None if is_settled else analysis_id)
        shortlist.workbook_button(study, with_names=with_names, analysis_id=None if is_settled else analysis_id)
    view = ReportView(study, held, analysis_id)
    with finding:
        _draw_summary(view)
    return view


def _draw_summary(view: ReportView) -> None:
    contents, decision = view.contents, view.contents.decision
    verdict, changed = "the study's main findings", []
    if adopted := decision.adopted:
        verdict, changed = (
            f"the decision to adopt {quoted(adopted.policy.name)}",
            decision.changes_since_adoption(adopted),
        )
    elif matrix := decision.adopted_matrix:
        verdict = f"the decision to adopt {quoted(matrix.policy_name)}"
    elif rejected := decision.rejected:
        verdict = f"the decision to reject {quoted(rejected.score)}"
    figures = [
        KeyFigure("Parts", f"{len(view.held)}", "", "Listed under Contents"),
        KeyFigure("Tables", f"{len(contents.table_names)}", "", "None of their rows is printed"),
    ]
    if view.analysis_id:
        answered = sum(map(bool, asdict(contents.analyses.plan(view.analysis_id).background).values()))
        figures += [
            KeyFigure("Background", f"{answered}", f"of {len(BACKGROUND)}", "Questions answered"),
            KeyFigure("Looks at test rows", f"{contents.analyses.look_count}", "", "Each one is reported"),
        ]
    draw_finding(
        f"The report opens on {verdict}.",
        figures,
        [f"{out_of_date(changed)} The report will say so."] if changed else [],
    )


def draw_questions(view: ReportView) -> None:
    analyses, analysis_id = view.contents.analyses, view.analysis_id
    assert analysis_id

    def save(name: str, text: str) -> None:
        with explained():
            analyses.change_plan(
                analysis_id, lambda plan: replace(plan, background=replace(plan.background, **{name: text}))
            )

    st.caption("Each answer is saved as you leave its box.")
    answers, fields = asdict(analyses.plan(analysis_id).background), list(BACKGROUND.items())
    for start in range(0, len(fields), 2):
        for column, (name, (title, example)) in zip(
            st.columns(2, gap="medium"), fields[start : start + 2], strict=True
        ):
            tie = tied(f"background-{analysis_id}-{name}", answers[name], partial(save, name))
            most = max(_LONGEST, len(answers[name]))
            column.text_area(title, answers[name], height=68, max_chars=most, placeholder=f"Such as: {example}", **tie)


def draw_contents(view: ReportView) -> None:
    st.markdown(bullets(f"{TITLES[page]}: {text}" for page, text in view.held.items()))
    st.caption("It holds no rows of case data, but options and groups appear by name.")


def draw_audit_trail(view: ReportView) -> None:
    st.markdown("Who changed what in this study, and when. It includes the values entered for a trial's cases.")
    with st.container(horizontal=True, vertical_alignment="center"):
        table_downloads("audit trail", {"Audit trail": partial(audit_trail, view.contents)})
        identity.draw_menu()
