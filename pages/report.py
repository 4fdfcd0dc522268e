"""Report: the record of a study, as one file."""

import streamlit as st

from engine.text.decision import out_of_date
from engine.wording import quoted
from pages.parts import layout, shortlist, studies
from pages.parts.display import bullets, plain
from pages.parts.study_list import holdings

st.title("What goes on the record?")
study = studies.open_study()
held = (
    [f"{studies.page_title(page)}: {text}" for page, text in holdings(studies.contents(study.id)).items() if text]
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
    st.subheader(
        plain(
            f"It opens on the decision to adopt {quoted(adopted.policy.name)}."
            if adopted
            else "It opens on the study's main findings."
        )
    )
    if adopted and (changed := decision.changes_since_adoption(adopted)):
        st.warning(plain(f"{out_of_date(changed)} The report will say so."))
    st.markdown(f"It covers:\n{bullets(held)}")
    with_names = st.checkbox("Name the participants", help="Whoever saved or adopted a policy is always named.")
    with st.container(horizontal=True):
        shortlist.report_button(study, with_names=with_names)
        shortlist.workbook_button(study, with_names=with_names)
    st.caption(
        "It takes a few seconds. The file opens in any browser without a network, and prints on A4 or Letter; print "
        "to PDF to send it round. It holds no rows of case data, but options and groups appear by name."
    )
