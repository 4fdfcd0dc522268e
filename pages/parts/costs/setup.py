"""Setting up an analysis: the table, its outcome and its scores."""

from dataclasses import replace
from typing import NoReturn

import streamlit as st

from engine._wording import named
from engine.errors import InputError
from engine.policies._advice import first_terms
from engine.policies._analysis import analyse, check_recipe
from engine.policies._column_kinds import outcome_columns
from engine.policies._guesses import likely_outcome, outcome_candidates
from engine.policies._recipe import Recipe
from engine.policies._terms import Terms
from engine.study._analyses import AnalysisListing
from engine.study._catalogue import StudyRow
from engine.study._requests import Training
from engine.tables._table import Table
from pages.parts import demos, forms, jobs, studies
from pages.parts.choices import kept
from pages.parts.costs import setup_rows, setup_scores
from pages.parts.costs.view import View
from pages.parts.layout import title_row
from pages.parts.memory import remembered
from pages.parts.outcome import ask_labels
from pages.parts.tables.chosen import ChosenTable
from pages.parts.tables.step import table_step
from pages.parts.text import explained, plain

_EXAMPLE = "Patient,Sepsis,Risk\n1,yes,0.62\n2,no,0.08\n3,no,0.31"


def draw(study: StudyRow | None, *, can_go_back: bool, before: View | None = None) -> None:
    with title_row("Whom should we flag?"):
        demos.back_or_demos("costs", can_go_back=can_go_back)
    st.header("1. Past cases")
    if before:
        identity = f"{before.listing.id}-{forms.openings()}"
        chosen: ChosenTable | None = ChosenTable(
            before.listing.table, before.analysis.table, identity, identity, is_stored=True
        )
        st.markdown(f"{plain(before.listing.table)}. Your costs are kept, and the earlier analysis stays in the study.")
    else:
        st.markdown(
            "One row for each case, with a column for what happened, and either a risk score or features "
            "to train one from."
        )
        chosen = table_step("cases", example=_EXAMPLE, study=studies.open_contents())
    if chosen is None:
        has_matrix = study and studies.contents(study.id).analyses.matrix
        label = "Open the study's cost matrix" if has_matrix else "I have more than two classes or actions"
        st.button(label, on_click=forms.show, args=("costs", "classes"), type="tertiary")
        return
    with explained():
        recipe = _recipe(chosen, before.analysis.recipe if before else None)
        if recipe is None:
            return
        is_waiting = bool(recipe.learners and not recipe.features)
        if forms.submit(
            "Train and find the threshold" if recipe.learners else "Find the threshold",
            type="primary",
            disabled=is_waiting,
            help="First confirm the features, in step 3." if is_waiting else None,
        ):
            terms = replace(before.terms, threshold=None) if before else Terms()
            if before and not set(recipe.score_names) <= set(before.analysis.fitted):
                terms = replace(terms, score=None)  # the cheapest leads
            run_analysis(study, chosen.name, chosen.table, recipe, terms)


def _recipe(chosen: ChosenTable, before: Recipe | None) -> Recipe | None:
    table = chosen.table
    st.header("2. What happened")
    columns, guess = remembered("outcomes", chosen.identity, lambda: (outcome_columns(table), likely_outcome(table)))
    if not columns:
        raise InputError("No column holds an outcome. Add one with a few labels, such as yes and no.")
    guess = before.outcome.column if before else guess
    left, right = st.columns([1, 3], gap="medium")
    column = left.selectbox(
        "The outcome is in",
        columns,
        columns.index(guess) if guess else None,
        **kept(f"outcome-{chosen.source}-{guess}"),
    )
    if len(rivals := remembered("rivals", chosen.identity, lambda: outcome_candidates(table))) > 1:
        st.caption(
            plain(
                f"The outcome could be {named(rivals, most=4, last='or')}. Take the one that the score predicts, over "
                "the same period."
            )
        )
    if column is None:
        return None
    with right:
        known = before.outcome if before and before.outcome.column == column else None
        outcome = ask_labels(table.frame[column], chosen.source, known)
    if outcome is None:
        return None
    # The rows' roles are needed first, so that the checks on the scores never see a test row.
    scores_box, rows_box = st.container(), st.container()
    with rows_box:
        recipe = setup_rows.draw(chosen, Recipe(outcome), before)
    with scores_box, explained():
        st.header("3. The score")
        return setup_scores.draw(chosen, recipe, before)
    return None


def run_analysis(study: StudyRow | None, table_name: str, table: Table, recipe: Recipe, terms: Terms) -> NoReturn:
    """Training goes to a worker."""
    check_recipe(recipe)
    with st.spinner("Scoring…"):
        analysis = None if recipe.learners else analyse(table, recipe)
        study = study or studies.new_study(recipe.title)
        contents = studies.contents(study.id)
        table_name = contents.add_table(table_name, table)
        if analysis:
            listing = contents.analyses.add(analysis, table_name, first_terms(analysis, terms))
            _open(study, listing, terms)
    jobs.start_alone(contents.jobs, study, Training(table_name, recipe, terms))


def follow_training(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    added = jobs.take_result(contents.jobs, Training, "The training")
    for listing in contents.analyses.listings:
        if added and listing.id == added[1]:
            _open(study, listing, added[0].terms)


def _open(study: StudyRow, listing: AnalysisListing, wanted: Terms) -> NoReturn:
    if replace(listing.first_terms, score=wanted.score) != wanted:
        st.toast(
            "Settings that do not fit the new set-up, under Advanced or Current practice, were switched off.",
            duration="long",
        )
    studies.go_to(study.name, "costs", analysis=listing.id)
