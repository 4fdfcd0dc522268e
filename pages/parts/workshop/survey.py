"""The facilitator's form for a survey: consent, screening, the design, the fielding, the cards and the wording."""

from pathlib import PurePath
from typing import Any

import streamlit as st

from engine.errors import InputError
from engine.preferences import Blocks, TableSpace, fixed_design, sample_size
from engine.study import BackgroundQuestion, PairWorkshop, Plan, Survey, small_picture
from engine.tables import matched
from engine.text.survey import SENTENCES, sample_size_text
from engine.wording import counted, named
from pages.parts import forms
from pages.parts.display import explained, plain
from pages.parts.forms import number_box
from pages.parts.workshop.view import WorkshopView

_MOST_QUESTIONS, _MOST_PICTURES = 12, 400


@st.dialog("The survey", width="large", on_dismiss="rerun")
def change_survey(view: WorkshopView) -> None:
    workshop, plan = view.workshop, view.workshop.plan
    with st.form("survey", border=False, enter_to_submit=False), explained():
        consent, background, questions, fielding, wording = st.tabs(
            ["Consent", "Background", "Questions", "Fielding", "Wording"]
        )
        with consent:
            text = st.text_area("Consent text", plan.survey.consent, height=280, max_chars=20_000)
            st.caption(
                "People agree to it before anything is stored, and their agreement is recorded with its version. If "
                "you change it, everyone is asked again."
            )
        with background:
            typed = _background(plan.survey)
        with questions:
            fields, is_fixed, files = _questions(view, plan)
        with fielding:
            fields |= _fielding(plan.survey)
        with wording:
            fields |= _wording(plan.survey)
        if forms.submit("Save the survey", in_form=True, type="primary"):
            asked = tuple(_background_question(*row) for row in typed if any(row))
            survey = Survey(text.strip(), background=asked, design=design_for(view, plan, is_fixed=is_fixed), **fields)
            if isinstance(workshop, PairWorkshop):
                _store_pictures(workshop, files)
            workshop.set_survey(survey)
            st.rerun()


def _listed(typed: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, typed.split(";")))))


def _background_question(text: str, answers: str, ineligible: str) -> BackgroundQuestion:
    if not text:
        raise InputError("Some answers under Background have no question. Type it, or clear them.")
    spellings = matched(_listed(ineligible), _listed(answers))
    return BackgroundQuestion(text, _listed(answers), tuple(spellings.get(each, each) for each in _listed(ineligible)))


def _background(survey: Survey) -> list[tuple[str, str, str]]:
    st.caption(
        "Separate answers with semicolons. Someone who gives an ineligible one is thanked, and nothing is stored."
    )
    known = [(each.text, "; ".join(each.answers), "; ".join(each.ineligible)) for each in survey.background]
    rows = []
    for number, (question, answers, ineligible) in enumerate([*known, *[("", "", "")] * 4][:_MOST_QUESTIONS], 1):
        first, second, third = st.columns([3, 3, 2])
        rows.append(
            (
                first.text_input(f"Question {number}", question, max_chars=300).strip(),
                second.text_input(f"Answers to {number}", answers, max_chars=2_000, placeholder="Yes; No"),
                third.text_input(f"Ineligible answers to {number}", ineligible, max_chars=2_000),
            )
        )
    return rows


def _questions(view: WorkshopView, plan: Plan) -> tuple[dict[str, Any], bool, list[Any] | None]:
    survey, workshop = plan.survey, view.workshop
    fields: dict[str, Any] = {"has_practice": st.checkbox("Begin with a practice question", survey.has_practice)}
    if not isinstance(workshop, PairWorkshop):
        return fields, False, []
    fields["has_repeat"] = st.checkbox(
        "Repeat the first question at the end, with its sides swapped", survey.has_repeat
    )
    fields["offers_neither"] = st.checkbox("Offer “Neither”", survey.offers_neither)
    space, is_fixed = workshop.space, False
    files: list[Any] = []
    numbers = space.known_values.select_dtypes("number")
    shares = [name for name in numbers if numbers[name].dropna().between(0, 100).all()]
    fields["icon_arrays"] = tuple(st.multiselect("Show as icon arrays, in 100", shares, survey.icon_arrays))
    if isinstance(space, TableSpace):
        is_fixed = st.checkbox("Ask a fixed, balanced design in place of adaptive questions", bool(survey.design))
        files = st.file_uploader("Pictures, each named like its option", ["png", "jpg", "jpeg", "webp"], True)
        if workshop.pictures and st.checkbox(f"Remove the {counted(len(workshop.pictures), 'picture')} in use"):
            return fields, is_fixed, None
    return fields, is_fixed, files


def design_for(view: WorkshopView, plan: Plan, *, is_fixed: bool) -> Blocks:
    """Keep a design that still fits the number of questions, or else make one."""
    workshop, design = view.workshop, plan.survey.design
    if not (is_fixed and isinstance(workshop, PairWorkshop) and isinstance(workshop.space, TableSpace)):
        return ()
    return design if design and len(design[0]) == plan.questions else fixed_design(workshop.space, plan.questions)


def _store_pictures(workshop: PairWorkshop, files: list[Any] | None) -> None:
    """Without `files`, remove them all."""
    if files is None:
        for row in workshop.pictures:
            workshop.set_picture(row, "")
        return
    rows = {str(name): row for row, name in enumerate(workshop.space.options.index)} if files else {}
    options = matched((PurePath(file.name).stem for file in files), rows)
    if strange := [file.name for file in files if PurePath(file.name).stem not in options]:
        raise InputError(
            f"No option is named like {named(strange, most=3)}. Name each file as {named(rows, most=2)} are."
        )
    if len(files) + len(workshop.pictures) > _MOST_PICTURES:
        raise InputError(f"The limit is {_MOST_PICTURES} pictures. Remove some.")
    for row, picture in [
        (rows[options[PurePath(file.name).stem]], small_picture(file.name, file.getvalue())) for file in files
    ]:
        workshop.set_picture(row, picture)


def _fielding(survey: Survey) -> dict[str, Any]:
    with st.container(horizontal=True):
        closes = st.date_input("Last day", survey.closes, width=220)
        quota = number_box(
            "Quota of people who start", survey.quota, key=f"quota-{survey.quota}", low=1, whole=True, width=220
        )
    parameter = st.text_input(
        "The link's parameter that holds a panel id", survey.panel_parameter, placeholder="PROLIFIC_PID"
    )
    redirect = st.text_input(
        "Address to finish at", survey.redirect, max_chars=1_000, placeholder="https://panel.example/done?id={id}"
    )
    st.caption("With a panel id, people are known by it and asked for no name. {id} in the address stands for it.")
    return {"closes": closes, "quota": quota, "panel_parameter": parameter.strip(), "redirect": redirect.strip()}


def _wording(survey: Survey) -> dict[str, Any]:
    language = st.text_input("Language tag, for screen readers", survey.language, max_chars=20, width=260)
    st.caption("Type your own words under any of ours. Keep the parts in braces, which are filled in.")
    with st.container(height=380, border=False):
        typed = {
            key: st.text_input(plain(ours), survey.wording.get(key, ""), max_chars=600, key=f"wording-{key}").strip()
            for key, ours in SENTENCES.items()
        }
    return {"language": language.strip(), "wording": {key: text for key, text in typed.items() if text}}


def draw_design(view: WorkshopView) -> None:
    workshop, design = view.workshop, view.workshop.plan.survey.design
    if design and isinstance(workshop, PairWorkshop) and isinstance(workshop.space, TableSpace):
        st.caption(sample_size_text(sample_size(workshop.space, design), len(design)))
