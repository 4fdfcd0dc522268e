"""Report: the record of a study, as one file."""

import streamlit as st

from engine.study import audit_trail
from engine.text.decision import out_of_date
from engine.wording import quoted
from pages.parts import layout, shortlist, studies
from pages.parts.access import identity
from pages.parts.display import bullets, plain, table_downloads
from pages.parts.study_list import holdings
from pages.parts.validation.background import draw_background

st.title("What goes on the record?")
study = studies.open_study()
held = (
    [
        f"{studies.page_title(page)}: {text}"
        for page, text in holdings(studies.contents(study.id)).items()
        if text and page != "monitoring"
    ]
    if study
    else []
)
if study is None or not held:
    st.markdown("The report is one file with everything that a study holds. Open a study, or begin one.")
    with st.container(horizontal=True):
        studies.page_buttons("home")
        layout.draw_finished_button()
else:
    decision = studies.contents(study.id).decision
    adopted = decision.adopted
    verdict = (
        f"adopt {quoted(adopted.policy.name)}"
        if adopted
        else f"reject {quoted(decision.rejected.score)}"
        if decision.rejected
        else ""
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(
            plain(f"It opens on the decision to {verdict}." if verdict else "It opens on the study's main findings.")
        )
        if not verdict and studies.contents(study.id).analyses.set_ups and st.button("Record a decision"):
            st.switch_page("pages/decision.py")
    if adopted and (changed := decision.changes_since_adoption(adopted)):
        st.warning(plain(f"{out_of_date(changed)} The report will say so."))
    contents = studies.contents(study.id)
    analysis_id = draw_background(contents) if contents.analyses.set_ups else None
    st.markdown(f"It covers:\n{bullets(held)}")
    with_names = st.checkbox(
        "Name the participants of workshops", help="Whoever saved or adopted a policy is always named."
    )
    with st.container(horizontal=True):
        shortlist.report_buttons(study, with_names=with_names, analysis_id=analysis_id)
        shortlist.workbook_button(study, with_names=with_names, analysis_id=analysis_id)
    st.caption("It takes a few seconds. It holds no rows of case data, but options and groups appear by name.")
    st.header("Audit trail")
    with st.container(horizontal=True, vertical_alignment="center"):
        table_downloads("audit trail", {"Audit trail": lambda: audit_trail(contents)})
        identity.draw_menu()
    st.caption("Who changed what in this study, and when. It includes the values entered for a trial's cases.")
