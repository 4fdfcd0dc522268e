"""Bringing a log, the advice that went with it and a population, and checking them against each other."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine._wording import named
from engine.demos._outside import templates
from engine.demos._self_check import Rehearsal
from engine.policies._guesses import likely_case_id
from engine.policies._outside._dossier import Columns, File, compile_dossier
from engine.policies._outside._inquiry import Approach
from engine.study._catalogue import StudyRow
from engine.study._outside_audits import Files, OutsideAudit
from engine.tables._downloads import as_csv, as_excel
from engine.tables._matching import matched
from pages.parts import demos, forms, studies
from pages.parts.choices import kept, optional_column
from pages.parts.downloads import download
from pages.parts.layout import title_row
from pages.parts.memory import remembered
from pages.parts.outside.columns import ask_columns
from pages.parts.outside.view import TITLE
from pages.parts.tables.chosen import ChosenTable
from pages.parts.tables.step import is_left_out, table_step
from pages.parts.text import explained, plain

_LOG = "Id,Sex,Income,Debt,Decision\n1,female,31000,9000,refused\n2,male,52000,4000,accepted"
_ADVICE = "Id,Income,Debt\n1,38000,\n1,,2500"
_READINGS = {False: "New values, such as an income of 38,000", True: "Differences, such as +5,000"}
_POPULATION = "Sex,Income,Debt\nfemale,44000,1200\nmale,27000,6100"


def draw(study: StudyRow | None, *, can_go_back: bool, earlier: OutsideAudit | None = None) -> None:
    before = earlier.files if earlier else None
    with title_row(TITLE):
        _templates()
        if study:
            _rehearse(study)
        demos.back_or_demos("outside", can_go_back=can_go_back)
    st.header("1. The log of decisions")
    st.markdown(
        "One row for each case, with its decision and its group. That is enough to start. With the features that "
        "the decisions were made from, Weighpoint also rebuilds the model, and says how faithful the rebuild is."
    )
    log = table_step("decisions", example=_LOG, study=studies.open_contents())
    known = before.columns if before and log and log.is_stored and log.name == before.log else None
    if log and known:
        log = replace(log, source=f"{log.source}-{forms.openings()}")
    with explained():
        if log and (columns := ask_columns(log, known)):
            _other_files(study, log, columns, earlier.approach if earlier and known else None)


def _templates() -> None:
    with st.popover("Templates"):
        st.caption("Filled in with public credit applicants and simulated decisions, so you can try them as they are.")
        download("All three, as sheets (Excel)", "outside-audit.xlsx", lambda: as_excel(templates()))
        for name in ("Log", "Advice", "Population"):
            download(f"{name} (CSV)", f"{name.lower()}.csv", partial(lambda own: as_csv(templates()[own]), name))


def _rehearse(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    trained = {each.name: each.id for each in contents.analyses.listings if each.recipe.learners}
    if not trained:
        return
    with st.popover("Rehearse on your own model"), explained():
        st.caption("Hide a model from the Costs page and audit it, to learn how many decisions to ask for.")
        name = st.selectbox("Analysis", list(trained))
        if st.button("Hide it and audit it", type="primary"):
            analyses, own = contents.analyses, trained[name]
            rehearsal = Rehearsal.of_analysis(own, analyses.open(own), analyses.desk(own).terms)
            audit = contents.outside.add(f"Rehearsal: {name}", rehearsal=rehearsal)
            studies.go_to(study.name, "outside", audit=audit.id)


def _other_files(study: StudyRow | None, log: ChosenTable, columns: Columns, approach: Approach | None) -> None:
    advice = population = None
    if columns.features:
        step = partial(table_step, study=studies.open_contents(), beside=log)
        st.header("3. The advice given to the refused (optional)")
        st.markdown(
            "What would have got each accepted: the case's id, and its new values. A blank means unchanged, and a case "
            "may have several rows or none. A list with the columns Id, Feature and New value works too."
        )
        if advice := step("advice", example=_ADVICE, sheet_names="advice|counterf|recourse|^cf|would"):
            advice_id = _advice_id(advice, columns)
            # No guess is made: either reading gives plausible cases, and the wrong one reverses the finding.
            has_numbers = any(kind == "number" for name, kind in advice.table.kinds.items() if name != advice_id)
            are_added = bool(advice_id and has_numbers) and st.radio(
                "Its numbers are",
                list(_READINGS),
                int(columns.advice_in_differences) if columns.advice_id else None,
                _READINGS.__getitem__,
                horizontal=True,
                **kept(f"differences-{log.source}-{advice.source}"),
            )
            if are_added is None:
                st.info("Say whether the advice gives new values or differences.")
                return
            columns = replace(columns, advice_id=advice_id, advice_in_differences=are_added)
        st.header("4. A population (optional)")
        st.markdown("Cases with the same features and no decisions. With them the gap is estimated more tightly.")
        population = step("population", example=_POPULATION, sheet_names="popul|applicants|customers")
        for key, chosen in (("advice", advice), ("population", population)):
            if chosen is None and not is_left_out(key, log):
                st.info(f"Finish the step for the {key} above, or choose None there.")
                return
    if advice is None:
        columns = replace(columns, advice_id=None, advice_in_differences=False)
    _check_and_start(study, columns, approach, log, advice, population)


def _advice_id(advice: ChosenTable, columns: Columns) -> str | None:
    if columns.id is None:
        return None
    names = list(advice.table.frame)
    wanted = columns.advice_id or columns.id
    guess = matched([wanted], names).get(wanted) or likely_case_id(advice.table, names)
    with st.container(width=320):
        return optional_column("The case's id is in", names, guess, f"advice-id-{advice.source}")


def _check_and_start(
    study: StudyRow | None, columns: Columns, approach: Approach | None, log: ChosenTable, *others: ChosenTable | None
) -> None:
    st.header("The check")
    files = [File(each.name, each.table) if each else None for each in others]
    inputs = columns, log.identity, [each and each.identity for each in others]
    dossier = remembered("checked", inputs, lambda: compile_dossier(columns, File(log.name, log.table), *files))
    st.markdown(plain(dossier.account))
    used = [each.name for each in others if each]
    if unused := [sheet for sheet in log.other_sheets if not any(name.endswith(f", {sheet}") for name in used)]:
        st.info(f"The file also has {plain(named(unused))}. To use a sheet, choose it in step 3 or 4.")
    for note in dossier.notes:
        st.warning(plain(note))
    if st.button("Audit the decisions", type="primary"):
        study = study or studies.new_study(f"Audit of {log.name}")
        contents = studies.contents(study.id)
        log_name = contents.add_table(log.name, log.table)
        stored = Files(
            columns, log_name, *(contents.add_table(each.name, each.table) if each else None for each in others)
        )
        if approach and not set(approach.grouping.columns) <= set(dossier.group_columns):
            approach = None
        studies.go_to(study.name, "outside", audit=contents.outside.add(log_name, files=stored, approach=approach).id)
