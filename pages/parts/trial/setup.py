"""Setting up a trial in five steps. Each is saved to a draft, which colleagues can open."""

from functools import partial

import streamlit as st

from engine.checks import checked_name
from engine.storage import StudyRow
from engine.study import TrialDraft
from engine.wording import unused_name
from pages.parts import forms, layout, studies
from pages.parts.access import identity
from pages.parts.display import explained, plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept
from pages.parts.layout import draw_open_tab, title_row
from pages.parts.tables.reading import draw_preview
from pages.parts.tables.step import table_step
from pages.parts.trial import setup_design, setup_outcomes, setup_treatment
from pages.parts.trial.view import TITLE, DraftView

_EXAMPLE = "Weight,Dose,Toxicity,Response\n71,30,no,41\n58,25,yes,38"
STEPS = "1. History", "2. Treatment", "3. Outcomes", "4. Design", "5. Protocol"


def draw_start(study: StudyRow | None, *, can_go_back: bool) -> None:
    with title_row(TITLE):
        layout.back_or_demos("trial", can_go_back=can_go_back)
    st.header(STEPS[0])
    st.markdown(
        "Bring past cases, one in each row: what was known beforehand, what was done, and how it went. Some dozens at "
        "least must have had the standard of care, and a few hundred is better."
    )
    if (history := table_step("history", example=_EXAMPLE, study=studies.open_contents())) is None:
        return
    taken = [each.name for each in studies.contents(study.id).trials.everything] if study else []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name of the trial", unused_name("New trial", taken), width=320, **kept(f"name-{len(taken)}")
        )
        who = identity.given_name() or identity.name_box(width=280, key="first-name")
        is_sent = forms.submit("Begin the draft", type="primary")
    with explained():
        if is_sent:
            name = checked_name("trial", name)
            identity.keep(who)
            study = study or studies.new_study(name)
            contents = studies.contents(study.id)
            draft = contents.trials.add_draft(name, contents.add_table(history.name, history.table))
            studies.go_to(study.name, "trial", trial=draft.id, stage=STEPS[1])


def draw_draft(study: StudyRow, draft: TrialDraft) -> None:
    if not identity.is_named():
        return
    contents = studies.contents(study.id)
    table = remembered("draft-history", (draft.id, draft.history), lambda: contents.table(draft.history))
    steps = _draw_history, setup_treatment.draw, setup_outcomes.draw, setup_design.draw, setup_design.draw_protocol
    done = next((place for place, part in enumerate((draft.treatment, draft.endpoints, draft.design)) if not part), 3)
    view = DraftView(study, draft, table, STEPS)
    draw_open_tab(
        {
            title: step if place <= done + 1 else partial(_ask_for, STEPS[done + 1])
            for place, (title, step) in enumerate(zip(STEPS, steps, strict=True))
        },
        view,
        key="stage",
        first=STEPS[done + 1],
    )


def _ask_for(step: str, _view: DraftView) -> None:
    st.info(f"Save “{plain(step)}” first.")


def _draw_history(view: DraftView) -> None:
    st.markdown(f"The past cases are in **{plain(view.draft.history)}**. For another table, begin a new trial.")
    draw_preview(view.table)
