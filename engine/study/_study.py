"""The public face of storage."""

import datetime
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

import pandas as pd

from engine.analyses.guesses import likely_scale, with_likely_horizon
from engine.analyses.outside import AuditConfig, BlackBoxAudit, LogColumns, audit_black_box
from engine.analyses.policy import Dating, Monitoring, PolicyComparison
from engine.analyses.thresholds import (
    AnalysisConfig,
    CostSettings,
    Ids,
    Learner,
    ScoreColumn,
    Split,
    analyse,
    first_settings,
)
from engine.checks import check_choice, check_share, checked_name, checked_seed, listed_names
from engine.choices import ChoiceColumns, ChoiceModel
from engine.errors import InputError, InputWarning
from engine.fairness import Grouping
from engine.models import MODEL_NAMES, CalibrationMethod
from engine.preferences import (
    Elicitation,
    ElicitationSettings,
    Goal,
    ModelName,
    RangeSpace,
    RoomResult,
    TableSpace,
    Way,
)
from engine.storage import FACILITATOR, Database, Storage, StudyCatalogue, StudyRow
from engine.study._audit_trail import audit_trail
from engine.study._audits import AuditFiles
from engine.study._evaluation import Columns, StudyAnalysis
from engine.study._outcomes import designed, outcome_in
from engine.study._saved_policies import SavedMatrixPolicy, SavedPolicy, adopted_policy, left_out_notes, saved_policy
from engine.study._store import StudyStore
from engine.tables import Step, Table
from engine.trials import StandardFunction, Trial
from engine.wording import counted, listed, named, quoted


class Study:
    """Tables and answers that outlive the program. Get one from `create_study` or `load_study`."""

    def __init__(self, _database: Database, _row: StudyRow, /) -> None:
        self._name = _row.name
        self.store = StudyStore(_database, _row.id)

    @property
    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        store = self.store
        counts = (
            counted(len(store.analyses.set_ups), "analysis", "analyses"),
            counted(len(store.analyses.shortlist), "policy", "policies"),
            counted(len(store.questions.listings), "question"),
            counted(len(store.choices.listings), "choice study", "choice studies"),
            counted(len(store.outside.listings), "outside audit"),
            counted(len(store.trials.listings), "trial"),
        )
        return f"Study({self.name!r}): {listed(counts, most=len(counts))}"

    def add_analysis(
        self,
        table_name: str,
        table: pd.DataFrame,
        *,
        outcome: str,
        event: object = 1,
        scores: Columns = (),
        lower_is_riskier: Columns = (),
        models: Columns = (),
        features: Columns = (),
        ids: str | None = None,
        time: str | None = None,
        horizon: float | datetime.timedelta | None = None,
        competing: object = None,
        censoring_groups: str | None = None,
        weights: str | None = None,
        prevalence: float | None = None,
        steps: Sequence[Step] = (),
        calibration: CalibrationMethod | Literal["auto", "none"] = "auto",
        test_share: float = 0.25,
        random_state: int | None = 0,
    ) -> StudyAnalysis:
        """Store a table of past cases, set test rows aside, and train and calibrate its scores, as the Costs page does.

        Parameters
        ----------
        outcome, event : the outcome's column, and the label of the event or a list of them.
        scores : columns that hold scores. One between 0 and 1 is taken as a probability, and any other is calibrated.
        lower_is_riskier : those of the scores that fall as the risk rises, such as a chance of survival.
        models : any of "logistic", "boosting" and "network", to be trained on `features`.
        features : name only what is known at the time of the decision.
        ids : the column that one person's rows share. They stay on one side of every split, and widen the intervals.
        time, horizon : the column of the time to the event or to censoring, and the time by which an event counts.
            For a column of timedeltas, the horizon is a timedelta.
        competing : the outcome's label, or list of labels, for a competing event. Any other is then censored.
        censoring_groups : a column, such as the site, between whose groups follow-up differs.
        weights, prevalence : a column of sampling weights; the population's prevalence, for a case-control sample.
        steps : `Keep`, `Merge`, `Bands`, `Derived` and `Codebook` from `engine.tables`, which make the cohort. They are
            replayed on later tables. The columns' labels that `read_table` found are applied after them.
        calibration : "auto", "none", "platt", "isotonic" or "temperature".
        """
        given = Table.of(table)
        cases = given.as_labelled(table.attrs, steps)
        scores, features, falling = (
            tuple(map(cases.known_as, listed_names(names))) for names in (scores, features, lower_is_riskier)
        )
        outcome, ids = cases.known_as(outcome), ids and cases.known_as(ids)
        cases.check_columns(outcome=[outcome], scores=scores, features=features, ids=[ids] if ids else [])
        for name in falling:
            check_choice("Each of lower_is_riskier", name, scores)
        for kind in listed_names(models):
            check_choice("Each of models", kind, MODEL_NAMES)
        check_choice("calibration", calibration, ("auto", "none", *get_args(CalibrationMethod)))
        check_share("test_share", test_share, 0.5)
        if words := [name for name in scores if cases.kinds[name] != "number"]:
            raise InputError(
                f"scores must hold numbers, and {named(words)} does not. Convert it, as with astype(float)."
            )
        config = AnalysisConfig(
            designed(
                outcome_in(cases, outcome, event, "event"),
                cases,
                time=time,
                horizon=horizon,
                competing=competing,
                weights=weights,
                prevalence=prevalence,
                censoring_groups=censoring_groups,
            ),
            tuple(ScoreColumn(name, likely_scale(cases, name), name not in falling) for name in scores),
            tuple(Learner(kind) for kind in MODEL_NAMES if kind in listed_names(models)),
            features,
            calibration,
            Ids(ids, one_decision=False) if ids else None,
            Split(test_share),
            checked_seed(random_state),
        )
        if timing := config.outcome.follow_up:
            config = replace(config, columns=tuple(with_likely_horizon(column, timing) for column in config.columns))
        analysis = analyse(cases, config)
        stored_as = self.store.add_cohort(checked_name("table", table_name), given, cases)
        listing = self.store.analyses.add(analysis, stored_as, first_settings(analysis, CostSettings()))
        other_horizons = [
            f"By its name, {quoted(column.name)} is the risk by another horizon, so only its ranking is judged."
            for column in config.columns
            if column.horizon
        ]
        for note in (*left_out_notes(analysis.rows), *other_horizons):
            warnings.warn(note, InputWarning, stacklevel=2)
        return StudyAnalysis(self.store, listing.id)

    def analysis(self, name: str | None = None) -> StudyAnalysis:
        """Open an analysis by its name, or else the latest that was set up."""
        analyses = self.store.analyses
        if not analyses.listings:
            raise InputError("This study has no analysis. Add one first.")
        ids = {listing.name: listing.id for listing in analyses.listings}
        if name is None:
            return StudyAnalysis(self.store, (analyses.set_ups or analyses.listings)[-1].id)
        check_choice("name", name, ids)
        return StudyAnalysis(self.store, ids[name])

    @property
    def shortlist(self) -> PolicyComparison | None:
        """The saved policies side by side on the same cases, or None if there are none."""
        return self.store.decision.policy_comparison

    def policy(self, name: str) -> SavedPolicy | SavedMatrixPolicy:
        """Open a policy of the shortlist."""
        matrices = {policy.name: policy for policy in self.store.matrix_policies.all()}
        if name in matrices and name not in {policy.name for policy in self.store.analyses.shortlist}:
            return SavedMatrixPolicy(self.store, matrices[name])
        return saved_policy(self.store, name)

    def adopt(
        self, name: str, *, who: str, why: str, conditions: str = "", review: datetime.date | None = None
    ) -> SavedPolicy | SavedMatrixPolicy:
        """Adopt a policy of the shortlist. The report then leads with it, and its test figures count as a look.

        An adoption on `conditions` needs the date of its `review`.
        """
        policy = self.policy(name)
        self.store.decision.adopt(policy._policy, who=who, why=why, conditions=conditions, review=review)
        return policy

    @property
    def adopted(self) -> SavedPolicy | SavedMatrixPolicy | None:
        """The policy in force, or None."""
        return adopted_policy(self.store)

    def monitor(
        self,
        table_name: str,
        table: pd.DataFrame,
        *,
        date: str | None = None,
        period_of: datetime.date | None = None,
        ids: str | None = None,
    ) -> Monitoring:
        """Add an export to the adopted policy's monitoring, and give the result. The same table again adds nothing.

        Parameters
        ----------
        date, period_of : the column of the cases' dates, or else a day in the period that they all belong to.
        ids : the column by which a case is known again in a later export. Without it, its date and values must agree.
            Both columns are by default those of the last export.
        """
        monitor, cases = self.store.monitor, Table.of(table)
        last = monitor.exports[-1].dating if monitor.exports else Dating()
        dating = Dating(date or (None if period_of else last.column), period_of, ids or last.ids)
        notes = (
            ["This table had already been added."]
            if monitor.twin_of(cases)
            else monitor.add(table_name, cases, dating)[1:]
        )
        for note in notes:
            warnings.warn(note, InputWarning, stacklevel=2)
        return monitor.result()

    @property
    def monitoring(self) -> Monitoring:
        """The periods of the policy in force."""
        return self.store.monitor.result()

    def audit_decisions(
        self,
        name: str,
        log: pd.DataFrame,
        *,
        decision: str,
        accepted: object = 1,
        groups: Columns,
        features: Columns = (),
        ids: str | None = None,
        advice: pd.DataFrame | None = None,
        in_differences: bool = False,
        population: pd.DataFrame | None = None,
    ) -> BlackBoxAudit:
        """Audit somebody else's model from a log of its decisions, as the Outside audit page does, and store the audit.

        Parameters
        ----------
        decision, accepted : the decision's column, and the label of an acceptance or a list of them.
        features : what the model may have known. With them, a surrogate is fitted.
        ids : the column of the cases' ids, in the log and in the advice.
        advice : counterfactuals that would have got refused cases accepted, as new values or `in_differences`.
        population : cases with the same features and groups, for which the gaps are then estimated.
        """
        given = {"log": log, "advice": advice, "population": population}
        tables = {part: Table.of(frame, part) for part, frame in given.items() if frame is not None}
        groups, features, id_columns = listed_names(groups), listed_names(features), [ids] if ids else []
        tables["log"].check_columns(decision=[decision], groups=groups, features=features, ids=id_columns)
        if "advice" in tables:
            tables["advice"].check_columns(ids=id_columns)
        columns = LogColumns(
            outcome_in(tables["log"], decision, accepted, "accepted"),
            features,
            ids,
            advice_id=ids if "advice" in tables else None,
            advice_in_differences=in_differences,
        )
        data = AuditFiles(columns, *(part if part in tables else "" for part in given)).audit_data(tables.__getitem__)
        audit = audit_black_box(data, AuditConfig(Grouping(groups)))
        name = checked_name("audit", name)
        stored = {part: self.store.add_table(f"{name}: {part}", table) for part, table in tables.items()}
        files = AuditFiles(columns, stored["log"], stored.get("advice"), stored.get("population"))
        self.store.outside.add(name, files=files, audit_config=audit.audit_config)
        for note in data.notes:
            warnings.warn(note, InputWarning, stacklevel=2)
        return audit

    def start_elicitation(
        self,
        name: str,
        options: pd.DataFrame | Mapping[str, Sequence[float]],
        *,
        goal: Goal | None = None,
        model: ModelName = "hybrid",
        attributes: Sequence[str] | None = None,
        directions: Mapping[str, Way] | None = None,
        units: Mapping[str, str] | None = None,
        noise_to_prior: float | None = None,
        max_depth: int | None = None,
        random_state: int | None = 0,
    ) -> Elicitation:
        """Store a copy of the options, and return the facilitator's round. The app shows `name` as the question.

        `options` and the keywords are those of `Elicitation`, or of `Elicitation.from_ranges` for a mapping.
        """
        space: TableSpace | RangeSpace
        if not isinstance(options, Mapping):
            space = TableSpace.checked(options, attributes=attributes, directions=directions, units=units)
        elif attributes is None:
            space = RangeSpace.checked(options, directions=directions, units=units)
        else:
            raise InputError("attributes chooses among a table's columns. With ranges, leave it out.")
        if goal is None:
            goal = "both" if isinstance(space, TableSpace) else "best"
        self.store.questions.start(
            name, space, ElicitationSettings(goal, model, noise_to_prior, max_depth, checked_seed(random_state))
        )
        return self.elicitation(name)

    def elicitation(self, name: str, *, participant: str = FACILITATOR) -> Elicitation:
        """Open one person's round. Each answer is committed before `tell` returns."""
        return Elicitation._over(self.store.questions.find(name).round(participant))

    def group_ranking(self, name: str) -> pd.DataFrame:
        """The options by id, best first, in the latest well-attended round. Each participant weighs the same.

        Columns: `rank`; `value`, the average of people's standardised values; `spread_low` and `spread_high`, around
        the middle half of those; `rank_low` and `rank_high`, an 80% interval for the rank; and `first_for`, how many
        people rank the option first by their own answers. The facilitator's own answers are left out.
        """
        return self.room(name).ranking.copy()

    def room(self, name: str) -> RoomResult:
        """Pool a question's participants in the latest well-attended round, for the charts of a workshop."""
        return self.store.questions.find(name).workshop.latest_result()

    def add_choices(
        self,
        name: str,
        choices: pd.DataFrame,
        *,
        respondent: str,
        chosen: str,
        attributes: Columns,
        task: str | None = None,
        wide: bool = False,
        background: Columns = (),
        seconds: str | None = None,
    ) -> ChoiceModel:
        """Store a choice study, as the Choices page does, and give its model. The keywords are those of `fit_choices`.

        A `wide` table has a row for each task, and columns such as price1 and price2 for the attribute "price".
        `chosen` then names the alternative, and `task` is optional.
        """
        table, name = Table.of(choices, "choices"), checked_name("choice study", name)
        columns = ChoiceColumns(
            respondent, task, chosen, listed_names(attributes), wide, None, listed_names(background), seconds
        )
        ChoiceModel.of(columns.read(table))  # what cannot be modelled is not stored
        model = self.store.choice_model(self.store.choices.add(name, self.store.add_table(name, table), columns).id)
        for note in model.notes:
            warnings.warn(note, InputWarning, stacklevel=2)
        return model

    def choices(self, name: str) -> ChoiceModel:
        """Give the choice model of imported choices, or of a question's participants."""
        ids = {title: subject for subject, title in self.store.choice_subjects.items()}
        if name not in ids:
            remedy = f"It has {named(ids)}." if ids else "Add some, or let two participants answer a question."
            raise InputError(f"This study has no choices {quoted(name)}. {remedy}")
        return self.store.choice_model(ids[name])

    @property
    def audit_trail(self) -> pd.DataFrame:
        """Every change to the study, oldest first: when, who, what, the old and the new value, and why."""
        return audit_trail(self.store)

    def start_trial(self, name: str, history: pd.DataFrame, *, approval: str = "", **protocol: Any) -> Trial:
        """Lock a protocol under the `approval`'s reference. The other keywords are those of `Trial`.

        The protocol and the bound are stored, and the history is not.
        """
        trial = Trial(history, **protocol)
        self.store.trials.start(name, trial.state, approval=approval)
        return self.trial(name, standard_of_care=trial._function)

    def trial(self, name: str, *, standard_of_care: StandardFunction | None = None) -> Trial:
        """Open a trial.

        Each step is committed before it returns. A standard of care that is a function must be given again.
        """
        trials = self.store.trials
        return Trial._over(trials.journal(trials.find(name).id), standard_of_care)


def _database(storage: Storage, who: str | None) -> Database:
    if who is None:
        return Database(storage)
    name = checked_name("person", who)
    return Database(storage, who=lambda: name)


def create_study(name: str, *, storage: Storage = None, who: str | None = None) -> Study:
    """Create an empty study.

    `storage` is a SQLAlchemy URL: by default WEIGHPOINT_STORAGE, or else a file in the user's data folder.
    The audit trail names `who` for every change; by default WEIGHPOINT_WHO, or else nobody.
    """
    database = _database(storage, who)
    return Study(database, StudyCatalogue(database).add(name))


def load_study(name: str, *, storage: Storage = None, who: str | None = None) -> Study:
    """Open a study that `create_study` or the app made."""
    database = _database(storage, who)
    return Study(database, StudyCatalogue(database).find(name))
