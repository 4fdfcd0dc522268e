"""Bringing decisions, scores or a model that were made elsewhere."""

from dataclasses import replace

import streamlit as st

from engine.analyses.groups import DecidedCases, GroupSpec, LogConfig
from engine.analyses.guesses import (
    label_columns,
    likely_decision,
    likely_outcome,
    likely_scores,
    number_columns,
    outcome_columns,
)
from engine.analyses.thresholds import AnalysisConfig, Outcome, Split
from engine.fairness import Grouping
from engine.models import CONVERSION, PickleError, checked_types, repeated_ids
from engine.storage import StudyRow
from engine.study import Scoring
from engine.wording import quoted
from pages.parts import jobs, layout, studies
from pages.parts.columns import FLAGS, ask_labels
from pages.parts.display import explained, plain
from pages.parts.drafts import remembered
from pages.parts.fairness.outcomes import TITLE
from pages.parts.fairness.view import log_title
from pages.parts.forms import kept, lasting_multiselect, optional_column
from pages.parts.layout import title_row
from pages.parts.setup.analysis import ask_about_score
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import table_step

_EXAMPLE = "Sex,Decision,Defaulted\nfemale,refused,no\nmale,approved,no\nmale,refused,yes"
_DECISIONS, _SCORE, _MODEL = "A column of decisions", "A score and a threshold", "A model file (ONNX or .skops)"
_CLASSES = {None: "The one named like the event", 0: "Its first", 1: "Its second"}


def draw(study: StudyRow | None, *, can_go_back: bool) -> None:
    with title_row(TITLE):
        layout.back_or_demos("fairness", can_go_back=can_go_back)
    st.header("1. The cases")
    st.markdown(
        "One row for each case, with a column for its group, and a decision, a score or a model's features. What "
        "happened is optional. Policies from the Costs page appear here by themselves."
    )
    st.page_link("pages/costs.py", label="Or train a model on the Costs page", icon=":material/arrow_forward:")
    chosen = table_step("log", example=_EXAMPLE, study=studies.open_contents())
    if chosen is None:
        return
    with explained():
        labelled, guess = remembered(
            "outcomes", chosen.identity, lambda: (outcome_columns(chosen.table), likely_outcome(chosen.table))
        )
        decision = likely_decision(remembered("labelled", chosen.identity, lambda: label_columns(chosen.table)))
        st.header("2. What happened")
        left, right = st.columns([1, 3], gap="medium")
        with left:
            column = optional_column(
                "The outcome is in",
                labelled,
                None if guess == decision else guess,
                f"outcome-{chosen.source}",
                none="(not known)",
            )
        with right:
            outcome = ask_labels(chosen.table.frame[column], chosen.source) if column else None
        if outcome or not column:
            _source(study, chosen, outcome, [name for name in labelled if name != column], decision)


def _source(
    study: StudyRow | None, chosen: ChosenTable, outcome: Outcome | None, labelled: list[str], decision: str | None
) -> None:
    st.header("3. Who is flagged")
    scores = likely_scores(chosen.table, outcome.column if outcome else "")
    first = int(bool(scores) and decision is None)
    source = st.radio(
        "By",
        (_DECISIONS, _SCORE, _MODEL),
        first,
        horizontal=True,
        **kept(f"by-{chosen.source}"),
        label_visibility="collapsed",
    )
    with st.container(width=380):
        guess = remembered("repeated-id", chosen.identity, lambda: next(iter(repeated_ids(chosen.table)), None))
        id_column = optional_column(
            "An id, if a person has several rows", list(chosen.table.frame), guess, f"id-{chosen.source}"
        )
    exposed = studies.contents(study.id).analyses.keeping_test_rows_of(chosen.name) if study and outcome else None
    if exposed:
        st.warning(
            f"{plain(quoted(exposed.name))} keeps some of this table's rows for a test. This will show them, "
            "and count a look."
        )
    if source == _MODEL:
        _model(study, chosen, LogConfig(outcome, id=id_column))
        return
    config = (
        _decisions(chosen, outcome, labelled, decision) if source == _DECISIONS else _score(chosen, outcome, scores)
    )
    if config and st.button("See how each group fares", type="primary"):
        config = replace(config, id=id_column)
        DecidedCases.of_log(chosen.table, config, GroupSpec(Grouping(())))  # so that what cannot be read is not stored
        study = study or studies.new_study(config.title)
        contents = studies.contents(study.id)
        log = contents.add_log(contents.add_table(chosen.name, chosen.table), config)
        studies.go_to(study.name, "fairness", subject=log_title(log))


def _decisions(chosen: ChosenTable, outcome: Outcome | None, columns: list[str], guess: str | None) -> LogConfig | None:
    left, right = st.columns([1, 3], gap="medium")
    column = left.selectbox(
        "The decision is in",
        columns,
        columns.index(guess) if guess in columns else None,
        **kept(f"decision-{chosen.source}"),
    )
    with right:
        flags = ask_labels(chosen.table.frame[column], chosen.source, asking=FLAGS) if column else None
    return LogConfig(outcome, flags) if flags else None


def _score(chosen: ChosenTable, outcome: Outcome | None, guesses: list[str]) -> LogConfig | None:
    columns = [name for name in number_columns(chosen.table) if not outcome or name != outcome.column]
    name = st.selectbox(
        "The score is in",
        columns,
        columns.index(guesses[0]) if guesses else None,
        **kept(f"score-{chosen.source}"),
        width=380,
    )
    if name is None:
        return None
    checks = AnalysisConfig(outcome, split=Split(0)) if outcome else None
    score = ask_about_score(chosen, checks, name)
    st.caption("You set the threshold next.")
    return LogConfig(outcome, score=score)


def _model(study: StudyRow | None, chosen: ChosenTable, config: LogConfig) -> None:
    file = st.file_uploader("A classifier of two classes, as ONNX or saved with skops", key="model-file")
    if file is None:
        return
    try:
        remembered("model-types", file.file_id, lambda: checked_types(file.getvalue()))
    except PickleError as error:
        st.error(plain(error))
        st.code(CONVERSION)
        return
    columns = lasting_multiselect(
        "If it was fitted without column names, its columns in order",
        list(chosen.table.frame),
        key=f"model-columns-{chosen.source}",
    )
    event_class = st.selectbox(
        "Which of its classes is the event?",
        list(_CLASSES),
        format_func=_CLASSES.__getitem__,
        width=380,
        key=f"class-{file.file_id}",
    )
    if st.button("Score the table with this model", type="primary"):
        study = study or studies.new_study(file.name)
        contents = studies.contents(study.id)
        model = replace(
            contents.logs.store_model(file.name, file.getvalue()), columns=tuple(columns), event_class=event_class
        )
        request = Scoring(contents.add_table(chosen.name, chosen.table), replace(config, model=model))
        jobs.start_alone(contents.jobs, study, request)


def follow_scoring(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    added = jobs.take_result(contents.jobs, Scoring, "The scoring")
    for log in contents.logs.listings:
        if added and log.id == added[1]:
            studies.go_to(study.name, "fairness", subject=log_title(log))
