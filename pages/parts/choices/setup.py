"""Importing choices that were collected elsewhere."""

from dataclasses import replace
from pathlib import PurePath

import streamlit as st

from engine.choices import ChoiceColumns, ChoiceModel, wide_attributes
from engine.storage import StudyRow
from engine.tables import Table
from engine.wording import counted
from pages.parts import forms, layout, studies
from pages.parts.choices.view import TITLE
from pages.parts.display import explained, plain, show_rows
from pages.parts.drafts import remembered
from pages.parts.forms import kept, lasting_multiselect, optional_column
from pages.parts.layout import title_row
from pages.parts.preferences.setup import ask_directions
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import table_step

_EXAMPLE = "Respondent,Task,Chosen,Price,Route\n1,1,1,20,pill\n1,1,0,10,injection\n1,2,0,40,pill\n1,2,1,20,injection"
_WHY = "With these, someone who often picks an alternative that is worse in every way is flagged."
_LAYOUTS = {False: "Long: a row for each alternative", True: "Wide: a row for each task"}


def draw(study: StudyRow | None, *, can_go_back: bool) -> None:
    with title_row(TITLE):
        layout.back_or_demos("choices", can_go_back=can_go_back)
    st.header("1. The choices")
    st.markdown("Bring a discrete choice experiment, long or wide. Answers from a workshop appear here by themselves.")
    if (chosen := table_step("choices", example=_EXAMPLE, study=studies.open_contents())) is None:
        return
    st.header("2. The columns")
    with explained():
        columns = _columns(chosen)
        model = remembered("choices", (chosen.identity, columns), lambda: ChoiceModel.of(columns.read(chosen.table)))
        _preview(model)
        options = Table.of(model.choices.options)
        columns = replace(
            columns, directions=list(ask_directions(options, list(options.frame), chosen.source, _WHY).items())
        )
        if forms.submit("Analyse the choices", type="primary"):
            name = PurePath(chosen.name).stem if not chosen.is_stored else chosen.name
            study = study or studies.new_study(name)
            contents = studies.contents(study.id)
            listing = contents.choices.add(name, contents.add_table(chosen.name, chosen.table), columns)
            studies.go_to(study.name, "choices", choices=listing.id)


def _columns(chosen: ChosenTable) -> ChoiceColumns:
    table, names = chosen.table, list(chosen.table.frame)
    first = remembered("layout", chosen.identity, lambda: ChoiceColumns.likely(table)).is_wide
    is_wide = st.radio(
        "Layout",
        list(_LAYOUTS),
        int(first),
        _LAYOUTS.__getitem__,
        horizontal=True,
        label_visibility="collapsed",
        **kept(f"layout-{chosen.source}"),
    )
    key = f"{chosen.source}-{is_wide}"
    guess = remembered("choice-columns", (chosen.identity, is_wide), lambda: ChoiceColumns.likely(table, is_wide))
    questions = {
        "respondent": ("Respondent", "(all one person)"),
        "task": ("Task", "(each row is one)" if is_wide else "(choose)"),
        "chosen": ("Chosen alternative" if is_wide else "Chosen (1 or 0)", "(choose)"),
        "seconds": ("Time taken", "(not recorded)"),
    } | ({} if is_wide else {"alternative": ("Position", "(the order of the rows)")})
    said = {}
    for box, (field, (label, none)) in zip(st.columns(len(questions)), questions.items(), strict=True):
        with box:
            said[field] = optional_column(label, names, getattr(guess, field), f"{field}-{key}", none=none)
    rest = [name for name in names if name not in said.values()]
    offered = [*wide_attributes(names), ChoiceColumns.ALTERNATIVE] if is_wide else rest
    left, right = st.columns(2, gap="medium")
    with left:
        attributes = lasting_multiselect("Attributes", offered, default=guess.attributes, key=f"attributes-{key}")
    with right:
        others = [name for name in rest if name not in attributes]
        background = lasting_multiselect("About the respondent", others, default=guess.background, key=f"about-{key}")
    return replace(guess, **said, attributes=tuple(attributes), background=tuple(background))  # type: ignore[arg-type]


def _preview(model: ChoiceModel) -> None:
    choices = model.choices
    st.markdown(
        f"**{counted(len(choices.respondents), 'respondent')} made {counted(len(choices), 'choice')}.** The first:"
    )
    is_first = choices.task_of_row == 0
    first = choices.options[is_first].set_axis(
        [
            f"{label}{', chosen' * bool(is_chosen)}"
            for label, is_chosen in zip(choices.alternatives[is_first], choices.is_chosen[is_first], strict=True)
        ]
    )
    show_rows(first, alt="The first task", hide_index=False)
    for note in (*choices.notes, *model.coding.notes):
        st.warning(plain(note))
