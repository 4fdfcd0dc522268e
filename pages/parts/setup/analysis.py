"""Setting up an analysis: its table, outcome, scores and rows."""

from dataclasses import replace
from typing import NoReturn

import streamlit as st

from engine.analyses.guesses import (
    label_columns,
    likely_event_time,
    likely_id,
    likely_one_decision,
    likely_outcome,
    likely_role,
    likely_scale,
    likely_scores,
    likely_split,
    likely_time,
    looks_reversed,
    number_columns,
    outcome_candidates,
    outcome_columns,
    with_likely_horizon,
)
from engine.analyses.thresholds import (
    TOPS,
    AnalysisConfig,
    CostSettings,
    FollowUp,
    Ids,
    Learner,
    Outcome,
    Role,
    ScoreColumn,
    ScoreScale,
    Split,
    analyse,
    check_config,
    first_settings,
)
from engine.errors import InputError
from engine.models import MODEL_NAMES, id_columns
from engine.storage import StudyRow
from engine.study import AnalysisListing, Training
from engine.tables import Table, Translation, label_counts
from engine.wording import capitalised, counted, named, quoted
from pages.parts import drafts, forms, jobs, layout, studies
from pages.parts.columns import ask_features
from pages.parts.costs.view import CostsView, open_view
from pages.parts.display import explained, plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept, lasting_multiselect, number_box, optional_column
from pages.parts.layout import title_row
from pages.parts.setup.cohort import draw_cohort
from pages.parts.setup.outcome import ask_outcome
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import preselecting, table_step

_CALIBRATIONS = {
    "auto": "Only where needed, by Platt",
    "platt": "Platt",
    "isotonic": "Isotonic (needs many rows)",
    "temperature": "Temperature",
    "none": "None",
}
_ROLES = {Role.TRAIN: "Train", Role.CHOOSE: "Choose the threshold", Role.TEST: "Test", None: "Leave out"}
_SCALES: dict[ScoreScale, str] = {
    "probability": "Probabilities, 0 to 1",
    "percent": "Percentages, 0 to 100",
    "points": "Points or a measurement",
    "margin": "Margins or log odds",
}
_WAYS = {True: "A higher risk of the event", False: "A lower risk (such as survival)"}
_EXAMPLE = "Patient,Sepsis,Risk\n1,yes,0.62\n2,no,0.08\n3,no,0.31"


def draw_setup_rows(chosen: ChosenTable, config: AnalysisConfig, before: AnalysisConfig | None) -> AnalysisConfig:
    table, key = chosen.table, chosen.source
    others = [name for name in table.frame if name not in config.outcome.columns]
    found, id_guess, split_guess, labelled = remembered(
        "row-guesses",
        chosen.identity,
        lambda: (id_columns(table), likely_id(table), likely_split(table), label_columns(table)),
    )
    if before:
        id_guess, split_guess = before.ids.column if before.ids else None, before.split.column
    old = before or config
    st.header("4. The rows")
    left, right = st.columns([1, 3], gap="medium")
    with left:
        id_column = optional_column("An id, if a case has several rows", others, id_guess, f"id-{key}")
    with right:
        ids = _ids(chosen, id_column, config.outcome, old.ids) if id_column else None
    other_ids = lasting_multiselect(
        "Other ids: no model learns from them, and rows that share one stay together",
        [name for name in others if name != id_column],
        default=[name for name in dict.fromkeys([*old.other_ids, *found]) if name not in old.not_ids],
        key=f"other-ids-{key}",
    )
    not_ids = [name for name in found if name not in (id_column, *other_ids)]
    config = replace(config, other_ids=tuple(other_ids), not_ids=tuple(not_ids))
    left, middle, right = st.columns(3, gap="medium")
    with left:
        column = optional_column(
            "Your own split is in", [name for name in labelled if name in others], split_guess, f"split-{key}"
        )
    with middle:
        split = _own_split(chosen, column, old.split) if column else _random_split(key, old.split)
    methods = list(_CALIBRATIONS)
    calibration = right.selectbox(
        "Calibration",
        methods,
        methods.index(old.calibration),
        _CALIBRATIONS.__getitem__,
        **kept(f"calibration-{key}"),
        help="It turns a score into a risk that comes true as often as it says. Points, margins and trained models "
        "need it; probabilities are otherwise taken at their word.",
    )
    return replace(config, ids=ids, split=split, calibration=calibration)


def _ids(chosen: ChosenTable, column: str, outcome: Outcome, before: Ids | None) -> Ids:
    table, key = chosen.table, f"{chosen.source}-{column}"
    distinct, rows = remembered(
        "ids", (chosen.identity, column), lambda: (table.frame[column].nunique(), table.frame[column].count())
    )
    if distinct == rows:
        st.caption(f"No {plain(quoted(column))} repeats, so each row is one case.")
        return Ids(column, one_decision=False)
    answers = {
        True: "One for each id: flagged if any score before the event reaches the threshold",
        False: "One for each row",
    }
    if before and before.column == column:
        guess = before.one_decision
    else:
        inputs = chosen.identity, column, outcome
        guess = not outcome.follow_up and remembered(
            "one-decision", inputs, lambda: likely_one_decision(table, column, outcome)
        )
    one_decision = st.radio(
        f"{counted(rows, 'row')} share {counted(distinct, 'id')}. What is one decision?",
        list(answers),
        int(not guess),
        answers.__getitem__,
        **kept(f"decision-{key}-{guess}"),
    )
    if not one_decision:
        return Ids(column, one_decision=False)
    times = [name for name, kind in table.kinds.items() if kind in ("number", "date") and name != column]
    left, right = st.columns(2)
    with left:
        time = optional_column(
            "Time of each score",
            times,
            before.time if before else likely_time(times),
            f"time-{key}",
            none="(the order of the rows)",
        )
    with right:
        event_time = optional_column(
            "Time of the event",
            times,
            before.event_time if before else likely_event_time(times),
            f"onset-{key}",
            none="(not in the table)",
        )
    if not event_time:
        st.caption(
            "If the outcome changes within an id, only the rows before the first with the event count. If it never "
            "does, every score counts, so remove any that were taken after the event."
        )
    return Ids(column, True, time, event_time)


def _random_split(key: str, before: Split) -> Split:
    return Split(
        st.slider("Keep hidden for a test (%)", 0, 50, round(100 * before.test_share), 5, **kept(f"share-{key}")) / 100
    )


def _own_split(chosen: ChosenTable, column: str, before: Split) -> Split:
    roles, options = {}, list(_ROLES)
    for label, count in label_counts(chosen.table.frame[column], purpose="a split").items():
        guess = before.roles.get(label) if before.column == column else likely_role(label)
        roles[label] = st.selectbox(
            f"{plain(quoted(label))} ({count:,})",
            options,
            options.index(guess),
            _ROLES.__getitem__,
            **kept(f"role-{chosen.source}-{column}-{label}"),
        )
    return Split(column=column, roles={label: role for label, role in roles.items() if role is not None})


def draw_setup_scores(chosen: ChosenTable, config: AnalysisConfig, before: AnalysisConfig | None) -> AnalysisConfig:
    table, key = chosen.table, chosen.source
    taken = config.reserved_columns
    guess = remembered(
        "scores", (chosen.identity, config.outcome.column), lambda: likely_scores(table, config.outcome.column)
    )
    learners = {name: Learner(kind) for kind, name in MODEL_NAMES.items()} | {
        each.name: each for each in (before.trainable if before else ())
    }
    left, right = st.columns(2, gap="medium")
    with left:
        names = lasting_multiselect(
            "Scores that the table already has",
            [name for name in number_columns(table) if name not in taken],
            default=[column.name for column in before.columns] if before else guess,
            key=f"scores-{key}",
            help="Choose several to compare them. Each keeps its own rows.",
        )
    with right:
        default = [each.name for each in before.trainable] if before else [] if guess else [MODEL_NAMES["logistic"]]
        trained = lasting_multiselect("Or models to train here", list(learners), default=default, key=f"models-{key}")
    known = {column.name: column for column in before.columns} if before else {}
    columns = tuple(ask_about_score(chosen, config, name, known.get(name)) for name in names)
    features = ask_features(chosen, config, before.features if before else ()) if trained else []
    return replace(
        config, columns=columns, learners=tuple(learners[name] for name in trained), features=tuple(features)
    )


def ask_about_score(
    chosen: ChosenTable, config: AnalysisConfig | None, name: str, known: ScoreColumn | None = None
) -> ScoreColumn:
    """Ask what a score holds. Without a `config`, there is no outcome to check its direction by."""
    key, scales = f"{chosen.source}-{name}", list(_SCALES)
    left, right = st.columns(2, gap="medium")
    first = scales.index(known.scale if known else likely_scale(chosen.table, name))
    scale = left.selectbox(f"**{plain(name)}** holds", scales, first, _SCALES.__getitem__, **kept(f"scale-{key}"))

    def is_reversed(rises: bool) -> bool:
        if config is None:
            return False
        column = ScoreColumn(name, scale, rises)
        inputs = chosen.identity, config.what_draws_the_test, column
        return remembered(
            f"reversed-{name}-{rises}", inputs, lambda: looks_reversed(chosen.table.frame, config, column)
        )

    guess = known.rises if known else not is_reversed(True)
    rises = right.radio(
        f"A higher **{plain(name)}** means",
        list(_WAYS),
        int(not guess),
        _WAYS.__getitem__,
        horizontal=True,
        **kept(f"way-{key}-{guess}"),
    )
    if is_reversed(rises):
        st.warning(
            f"{plain(quoted(name))} looks reversed: cases with the event mostly have {'lower' if rises else 'higher'} "
            f"values. Choose **{_WAYS[not rises]}**, or check which label is the event."
        )
    elif not (rises or known):
        st.info(
            f"Cases with the event mostly have a lower {plain(quoted(name))}, so low values will be flagged. If that "
            "surprises you, check which label is the event."
        )
    column = ScoreColumn(name, scale, rises)
    timing = config and config.outcome.follow_up
    return _with_horizon(column, timing, known, key) if timing and scale in TOPS else column


def _with_horizon(column: ScoreColumn, timing: FollowUp, known: ScoreColumn | None, key: str) -> ScoreColumn:
    first = (known and known.horizon) or with_likely_horizon(column, timing).horizon or timing.horizon
    label = f"**{plain(column.name)}** is the risk within"
    horizon = number_box(
        label, first, unit=timing.unit, low=1e-9, required=True, width=320, **kept(f"own-horizon-{key}-{first}")
    )
    if horizon is None or timing.is_about(horizon):
        return column
    st.warning(
        plain(
            f"The outcome is within {timing.span()}, so the calibration of {quoted(column.name)} cannot be "
            "judged, only "
            f"its ranking. To judge both, set the horizon to {timing.span(horizon)}."
        )
    )
    return replace(column, horizon=horizon)


def open_or_set_up(study: StudyRow | None, title: str) -> CostsView | None:
    """Give the open analysis. While there is none, or its set-up is asked for, draw that and give None."""
    form, listings = forms.open_on(drafts.page()), studies.contents(study.id).analyses.listings if study else []
    with st.container():  # always there, so that what follows keeps its place
        if study:
            _follow_training(study)
    if study and listings and form not in ("new", "change"):
        return open_view(study)
    with title_row(title):
        layout.back_or_demos("costs", can_go_back=bool(listings))
    _draw(study, open_view(study) if study and listings and form == "change" else None)
    return None


def _offer_scored_tables(study: StudyRow | None) -> None:
    for log in studies.contents(study.id).logs.listings if study else ():
        if file := log.config.model:
            st.button(
                f"Use the risks of {plain(quoted(file.name))}",
                key=f"scored-{log.id}",
                on_click=st.session_state.update,
                args=(preselecting("cases", log.table),),
            )


def _draw(study: StudyRow | None, before: CostsView | None) -> None:
    st.header("1. Past cases")
    if before:
        chosen: ChosenTable | None = _earlier_table(before)
        st.markdown(f"{plain(before.listing.table)}. Your costs are kept, and the earlier analysis stays in the study.")
    else:
        st.markdown(
            "One row for each case, with a column for what happened, and either a risk score or features to "
            "train one from."
        )
        _offer_scored_tables(study)
        chosen = table_step("cases", example=_EXAMPLE, study=studies.open_contents(), with_labels=False)
    if chosen is None:
        has_matrix = study and studies.contents(study.id).analyses.matrix
        label = "Open the study's cost matrix" if has_matrix else "I have more than two classes or actions"
        if drafts.page() == "costs":
            st.button(label, on_click=forms.show, args=("costs", "classes"), type="tertiary")
        return
    with explained():
        earlier = before.analysis.table.steps if before else ()
        cohort = draw_cohort(chosen, earlier[len(chosen.table.steps) :])
        translation = Translation(earlier, cohort.table.steps)
        config = _config(cohort, before.analysis.config.relabelled(translation) if before else None)
        if config is None:
            return
        is_waiting = bool(config.learners and not config.features)
        action = "validate" if drafts.page() == "validation" else "find the threshold"
        if forms.submit(
            f"Train and {action}" if config.learners else capitalised(action),
            type="primary",
            disabled=is_waiting,
            help="First confirm the features, in step 3." if is_waiting else None,
        ):
            settings = _carried_over(before, config, translation) if before else CostSettings()
            if drafts.page() == "validation" and settings.score is None:  # on Costs, the cheapest leads
                settings = replace(settings, score=config.score_names[0])
            _run(study, chosen, cohort.table, config, settings)


def _carried_over(before: CostsView, config: AnalysisConfig, translation: Translation) -> CostSettings:
    """Keep the settings. A typed threshold stays only on the very same ready-made score."""
    settings, old = before.settings.relabelled(translation), before.analysis.config.relabelled(translation)
    name = translation.name(before.analysis.scorer(before.settings.score).name)
    if settings.threshold is not None:
        if any(column.name == name and column in old.columns for column in config.columns):
            return replace(settings, score=name)
        st.toast("The threshold that you typed was for another score, and is no longer in use.", duration="long")
    score = settings.score if set(config.score_names) <= set(old.score_names) else None
    return replace(settings, threshold=None, score=score)


def _earlier_table(before: CostsView) -> ChosenTable:
    """Give the table that an analysis's cohort was made from, if the study still has it, and else the cohort."""
    contents, identity = before.contents, f"{before.listing.id}-{forms.openings()}"
    name, table = contents.source_of(before.listing.table), before.analysis.table
    if name != before.listing.table and name in contents.table_names:
        source = remembered("source-table", identity, lambda: contents.table(name))
        if source.steps == table.steps[: len(source.steps)] and len(source.frame) + sum(source.removed) == len(
            table.frame
        ) + sum(table.removed):
            return ChosenTable(name, source, identity, identity, is_stored=True)
    return ChosenTable(before.listing.table, table, identity, identity, is_stored=True)


def _config(chosen: ChosenTable, before: AnalysisConfig | None) -> AnalysisConfig | None:
    table = chosen.table
    st.header("2. What happened")
    columns, guess = remembered("outcomes", chosen.identity, lambda: (outcome_columns(table), likely_outcome(table)))
    if not columns:
        raise InputError("No column holds an outcome. Add one with a few labels, such as yes and no.")
    guess = before.outcome.column if before and before.outcome.column in columns else guess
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
    if (outcome := ask_outcome(chosen, column, before.outcome if before else None, right)) is None:
        return None
    # The rows' roles are needed first, so that the checks on the scores never see a test row.
    scores_box, rows_box = st.container(), st.container()
    with rows_box:
        config = draw_setup_rows(chosen, AnalysisConfig(outcome), before)
    with scores_box, explained():
        st.header("3. The score")
        return draw_setup_scores(chosen, config, before)
    return None


def set_up_again(view: CostsView, config: AnalysisConfig, settings: CostSettings | None = None) -> None:
    """Run another set-up on an analysis's own table."""
    chosen = ChosenTable(view.listing.table, view.analysis.table, view.listing.id, view.listing.id, is_stored=True)
    with explained():
        _run(view.study, chosen, chosen.table, config, settings or replace(view.settings, threshold=None))


def _run(
    study: StudyRow | None, chosen: ChosenTable, cohort: Table, config: AnalysisConfig, settings: CostSettings
) -> NoReturn:
    """Store the table and its analysis, and open that. Training goes to a worker."""
    check_config(config)
    with st.spinner("Scoring…"):
        analysis = None if config.learners else analyse(cohort, config)
        first = analysis and first_settings(analysis, settings)
        study = study or studies.new_study(config.title)
        contents = studies.contents(study.id)
        table_name = contents.add_cohort(chosen.name, chosen.table, cohort)
        if analysis and first:
            _open(study, contents.analyses.add(analysis, table_name, first), settings)
    jobs.start_alone(contents.jobs, study, Training(table_name, config, settings))


def _follow_training(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    added = jobs.take_result(contents.jobs, Training, "The training")
    for listing in contents.analyses.listings:
        if added and listing.id == added[1]:
            _open(study, listing, added[0].settings)


def _open(study: StudyRow, listing: AnalysisListing, wanted: CostSettings) -> NoReturn:
    if replace(listing.first_settings, score=wanted.score) != wanted:
        st.toast(
            "Settings that do not fit the new set-up, such as limits or current practice, were switched off.",
            duration="long",
        )
    studies.go_to(study.name, drafts.page(), analysis=listing.id)
