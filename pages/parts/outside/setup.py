"""Setting up an audit: the log and its columns, the advice and the population."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analyses.guesses import (
    label_columns,
    likely_acceptances,
    likely_case_id,
    likely_decision,
    likely_features,
    likely_give_aways,
    likely_good_outcomes,
    likely_reasons,
    likely_result,
    likely_set_afterwards,
    outcome_columns,
    rival_outcomes,
)
from engine.analyses.outside import AuditConfig, AuditFile, LogColumns, compile_audit_data
from engine.analyses.thresholds import Outcome, read_labels
from engine.demos import templates
from engine.errors import InputError
from engine.simulators import Rehearsal
from engine.storage import StudyRow
from engine.study import AuditFiles, OutsideAudit
from engine.tables import as_csv, as_excel, matched
from engine.text.outside import files_summary
from engine.wording import named
from pages.parts import forms, layout, studies
from pages.parts.columns import Asking, are_known_in_time, ask_labels
from pages.parts.display import download, explained, plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept, lasting_multiselect, optional_column
from pages.parts.layout import title_row
from pages.parts.outside.view import TITLE
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import is_left_out, table_step

_ACCEPTANCES = Asking("a decision", "Accepted", "Refused", "Say which label is an acceptance.", likely_acceptances)
_GOOD = Asking(
    "an outcome", "It went well", "It went badly", "Say which label is the good outcome.", likely_good_outcomes
)
_SAMPLES = {
    True: "All the decisions, or a random sample",
    False: "A selection, such as complaints or equal numbers of each",
}
_LOG = "Id,Sex,Income,Debt,Decision\n1,female,31000,9000,refused\n2,male,52000,4000,accepted"
_ADVICE = "Id,Income,Debt\n1,38000,\n1,,2500"
_READINGS = {False: "New values, such as an income of 38,000", True: "Differences, such as +5,000"}
_POPULATION = "Sex,Income,Debt\nfemale,44000,1200\nmale,27000,6100"


def ask_columns(log: ChosenTable, before: LogColumns | None) -> LogColumns | None:
    """Ask what the log's columns are, and give None while a question is open.

    The answers start as they were `before`, or else as guesses.
    """
    st.header("2. Its columns")
    table, key = log.table, log.source
    if not (labelled := remembered("labelled", log.identity, lambda: outcome_columns(table))):
        raise InputError("No column holds a decision. Add one with a few labels, such as accepted and refused.")
    few = remembered("few-labels", log.identity, lambda: label_columns(table))
    guess = likely_decision([name for name in few if name not in likely_reasons(few)])
    name, decision = _labelled(log, "The decision is in", labelled, before.decision if before else guess, _ACCEPTANCES)
    if name is None:
        st.info("Choose the column that holds the decision.")
    if decision is None:
        return None
    rest = [each for each in labelled if each != name]
    first = before.outcome if before else likely_result([each for each in rest if each in few])
    known, outcome = _labelled(log, "The true outcome, if known, is in", rest, first, _GOOD)
    if known and outcome is None:
        return None
    free = [each for each in table.frame if each not in (name, known)]
    left, right = st.columns([1, 3], gap="medium")
    with left:
        case = optional_column(
            "The case's id is in", free, before.id if before else likely_case_id(table, free), f"id-{key}"
        )
    free = [each for each in free if each != case]
    with right:
        reasons = lasting_multiselect(
            "Stated reasons for refusal",
            free,
            default=before.reasons if before else likely_reasons(free),
            key=f"why-{key}",
        )
    accepted = read_labels(table.frame, decision)[0]
    late = [each for each in likely_set_afterwards(table.frame[free], accepted) if each not in reasons]
    outcomes = [each for each in rival_outcomes(table, name or "") if each in free]
    usable = [each for each in likely_features(table) if each in free and each not in (*late, *reasons, *outcomes)]
    telling = remembered(
        "give-aways", (log.identity, decision, usable), lambda: likely_give_aways(table.frame[usable], accepted)
    )
    features = lasting_multiselect(
        "Features: what the model may have known. Leave out anything that was set after the decision.",
        [each for each in free if each not in reasons],
        default=before.features if before else [each for each in usable if each not in telling],
        key=f"known-{key}",
    )
    if late:
        st.warning(
            f"Filled in mostly for one kind of decision, and so probably set after it: {plain(named(late))}. "
            + ("With that as a feature, the rebuild only looks faithful." if set(late) & set(features) else "Left out.")
        )
    if telling:
        st.warning(
            f"The decision can be read from {plain(named(telling, last='or'))} alone. If that is the model's own "
            "score, it hides what drives the decision. "
            + ("**In use.**" if set(telling) & set(features) else "Left out.")
        )
    if left_out := [each for each in outcomes if each not in features]:
        st.caption(f"Left out, as probably what became of the case: {plain(named(left_out))}.")
    if features and not are_known_in_time(features, key, before.features if before else ()):
        return None
    was_selected = before is not None and not before.is_random
    is_random = st.radio(
        "The log is", list(_SAMPLES), int(was_selected), _SAMPLES.__getitem__, **kept(f"random-{key}"), horizontal=True
    )
    return replace(
        before or LogColumns(decision),
        decision=decision,
        features=tuple(features),
        id=case,
        outcome=outcome,
        reasons=tuple(reasons),
        is_random=is_random,
    )


def _labelled(
    log: ChosenTable, label: str, columns: list[str], first: Outcome | str | None, asking: Asking
) -> tuple[str | None, Outcome | None]:
    """Ask for a column and its labels. `first` is an earlier answer, or the column that is guessed."""
    before, guess = (first, first.column) if isinstance(first, Outcome) else (None, first)
    left, right = st.columns([1, 3], gap="medium")
    with left:
        name = optional_column(label, columns, guess, f"{asking.purpose}-{log.source}")
    with right:
        known = before if name == guess else None
        return name, ask_labels(log.table.frame[name], log.source, known, asking=asking) if name else None


def draw(study: StudyRow | None, *, can_go_back: bool, earlier: OutsideAudit | None = None) -> None:
    before = earlier.files if earlier else None
    with title_row(TITLE):
        _templates()
        if study:
            _rehearse(study)
        layout.back_or_demos("outside", can_go_back=can_go_back)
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
            _other_files(study, log, columns, earlier.audit_config if earlier and known else None)


def _templates() -> None:
    with st.popover("Templates"):
        st.caption("Filled in with public credit applicants and simulated decisions, so you can try them as they are.")
        download("All three, as sheets (Excel)", "outside-audit.xlsx", lambda: as_excel(templates()))
        for name in ("Log", "Advice", "Population"):
            download(f"{name} (CSV)", f"{name.lower()}.csv", partial(lambda own: as_csv(templates()[own]), name))


def _rehearse(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    trained = {each.name: each.id for each in contents.analyses.listings if each.config.learners}
    if not trained:
        return
    with st.popover("Rehearse on your own model"), explained():
        st.caption("Hide a model from the Costs page and audit it, to learn how many decisions to ask for.")
        name = st.selectbox("Analysis", list(trained))
        if st.button("Hide it and audit it", type="primary"):
            analyses, own = contents.analyses, trained[name]
            rehearsal = Rehearsal.of_analysis(own, analyses.open(own), analyses.settings_store(own).settings)
            audit = contents.outside.add(f"Rehearsal: {name}", rehearsal=rehearsal)
            studies.go_to(study.name, "outside", audit=audit.id)


def _other_files(
    study: StudyRow | None, log: ChosenTable, columns: LogColumns, audit_config: AuditConfig | None
) -> None:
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
    _check_and_start(study, columns, audit_config, log, advice, population)


def _advice_id(advice: ChosenTable, columns: LogColumns) -> str | None:
    if columns.id is None:
        return None
    names = list(advice.table.frame)
    wanted = columns.advice_id or columns.id
    guess = matched([wanted], names).get(wanted) or likely_case_id(advice.table, names)
    with st.container(width=320):
        return optional_column("The case's id is in", names, guess, f"advice-id-{advice.source}")


def _check_and_start(
    study: StudyRow | None,
    columns: LogColumns,
    audit_config: AuditConfig | None,
    log: ChosenTable,
    *others: ChosenTable | None,
) -> None:
    st.header("The check")
    files = [AuditFile(each.name, each.table) if each else None for each in others]
    inputs = columns, log.identity, [each and each.identity for each in others]
    audit_data = remembered(
        "checked", inputs, lambda: compile_audit_data(columns, AuditFile(log.name, log.table), *files)
    )
    st.markdown(plain(files_summary(audit_data)))
    used = [each.name for each in others if each]
    if unused := [sheet for sheet in log.other_sheets if not any(name.endswith(f", {sheet}") for name in used)]:
        st.info(f"The file also has {plain(named(unused))}. To use a sheet, choose it in step 3 or 4.")
    for note in audit_data.notes:
        st.warning(plain(note))
    if st.button("Audit the decisions", type="primary"):
        study = study or studies.new_study(f"Audit of {log.name}")
        contents = studies.contents(study.id)
        log_name = contents.add_table(log.name, log.table)
        stored = AuditFiles(
            columns, log_name, *(contents.add_table(each.name, each.table) if each else None for each in others)
        )
        if audit_config and not set(audit_config.grouping.columns) <= set(audit_data.group_columns):
            audit_config = None
        studies.go_to(
            study.name, "outside", audit=contents.outside.add(log_name, files=stored, audit_config=audit_config).id
        )
