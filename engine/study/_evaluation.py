"""Evaluating a model in a study: its analyses, its searches, and the policies that they put on the shortlist."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from numbers import Real

import pandas as pd

from engine.analyses.groups import CaseExplanation, DecidedCases, GesdAudit, GesdConfig, GroupMetrics, GroupSpec
from engine.analyses.guesses import likely_outcomes, likely_time_unit
from engine.analyses.performance import Background, Flow, Subgroups, ValidatedRule, ValidatedScore, ValidationPlan
from engine.analyses.policy import (
    Application,
    MatrixPolicy,
    Policy,
    apply_matrix_policy,
    apply_policy,
    later_outcome,
    prepared,
)
from engine.analyses.search import (
    FEU_OBJECTIVES,
    IN_USE,
    Candidate,
    Front,
    SearchConfig,
    SearchResult,
    as_analysis,
    check_searchable,
    cost_objectives,
)
from engine.analyses.thresholds import (
    Analysis,
    CostSettings,
    FollowUp,
    OperatingPoint,
    Outcome,
    Role,
    Rows,
    check_config,
    choose_operating_point,
    left_out_text,
    operating_point_of,
)
from engine.checks import check_choice, check_share, check_whole, checked_name, checked_seed, listed_names
from engine.costs import Capacity, CostRoom, Costs, DecisionRule, Limits
from engine.errors import InputError, InputWarning
from engine.fairness import GAP_RATES, Grouping
from engine.intervals import Estimate, ShownAsTable
from engine.study._analyses import Analyses
from engine.study._jobs import Job
from engine.study._requests import Auditing, Explaining, Searching
from engine.study._store import StudyStore
from engine.tables import Table, Translation, as_labels, folded, label_counts, matched
from engine.text.costs import cautions, headline, rule_text
from engine.text.rule_sheet import matrix_rule_sheet, rule_sheet
from engine.text.search import nothing_feasible
from engine.validation import Validation
from engine.wording import distinct_names, named, quoted, shortened, unused_name

Columns = str | Sequence[str]
_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no"}


def save_found(
    analyses: Analyses,
    job: Job[Searching],
    search: SearchResult,
    candidate: Candidate,
    *,
    name: str,
    who: str,
    why: str,
) -> None:
    """Put a candidate on the shortlist.

    A new model becomes an analysis of its own. If the policy is refused, that is not kept either.
    """
    request = job.request
    analyses.check_unused(name)
    checked_name("person who chose it", who)
    analysis, point = _as_policy(analyses.open(request.subject), request.search_config, search, candidate)
    subject = request.subject
    if not candidate.has_score_in_use:
        table = analyses.origin(subject).table
        subject = analyses.add(analysis, table, point.settings, searched=subject, search=job.id).id
    analyses.save_policy(subject, point, name=name, who=who, why=why)


def _as_policy(
    searched: Analysis, config: SearchConfig, search: SearchResult, candidate: Candidate
) -> tuple[Analysis, OperatingPoint]:
    if not candidate.has_score_in_use:
        analysis, settings = as_analysis(searched, config, search, candidate)
        return analysis, operating_point_of(analysis.sample(), settings, candidate.rule)
    sample = searched.sample(config.settings.score)
    if not candidate.by_group:
        return searched, choose_operating_point(sample, config.settings)
    return searched, operating_point_of(sample, replace(config.settings, threshold=candidate.threshold), candidate.rule)


def shortlist_search(
    analyses: Analyses,
    job: Job[Searching],
    search: SearchResult,
    candidates: list[Candidate],
    settings: CostSettings,
    *,
    who: str,
) -> None:
    """Shortlist the rule that the `settings` give, and the candidates, the pick first. None is added twice."""
    request = job.request

    def is_new(score: str, rule: DecisionRule, own: CostSettings) -> bool:
        alike = [
            each for each in analyses.shortlist if analyses.origin(each.analysis) == analyses.origin(request.subject)
        ]
        return all((each.settings.score, each.rule, each.settings.costs) != (score, rule, own.costs) for each in alike)

    def free(name: str) -> str:
        return unused_name(shortened(name, 100), [policy.name for policy in analyses.shortlist])

    analysis, searched = analyses.open(request.subject), request.search_config.settings
    point = choose_operating_point(analysis.sample(settings.score), settings)
    if is_new(point.sample.scorer.name, point.rule, settings):
        why = "The rule in use at the time of a search."
        analyses.save_policy(request.subject, point, name=free(rule_text(point)), who=who, why=why)
    for candidate in candidates:
        score = analysis.score_name(searched.score) if candidate.has_score_in_use else candidate.name
        if candidate.name != IN_USE and is_new(score, candidate.rule, searched):
            why = "The search's pick." if candidate is candidates[0] else "Another trade-off than the search's pick."
            save_found(analyses, job, search, candidate, name=free(candidate.name), who=who, why=why)


def outcome_in(table: Table, column: str, event: object, argument: str) -> Outcome:
    """Read an outcome from its column and its event's label, or list of labels. Any other label is no event."""
    given = as_labels(pd.Series(event if isinstance(event, list | tuple) else [event]))
    wanted = [Translation((), table.steps).label(Translation(table.steps, ()).name(column), label) for label in given]
    column = table.known_as(column)
    labels = list(label_counts(table.frame[column], purpose="an outcome"))
    if {folded(label) for label in labels} <= _YES | _NO and {folded(label) for label in wanted} <= _YES | _NO:
        kinds = {folded(label) in _YES for label in wanted}
        wanted = [label for label in labels if (folded(label) in _YES) in kinds] or wanted
    if len(events := tuple(matched(wanted, labels).values())) < len(wanted):
        raise InputError(f"{argument} must be among {named(labels)}, which {quoted(column)} holds, not {event!r}.")
    return Outcome(column, events, tuple(label for label in likely_outcomes(labels) if label not in events))


def _checked_prevalence(prevalence: float | None) -> float | None:
    if prevalence is not None and not (isinstance(prevalence, Real) and 0 < prevalence < 1):
        raise InputError(f"prevalence must be a share between 0 and 1, not {prevalence!r}.")
    return prevalence


def designed(
    outcome: Outcome,
    table: Table,
    *,
    time: str | None,
    horizon: float | timedelta | None,
    competing: object,
    weights: str | None,
    prevalence: float | None,
    censoring_groups: str | None,
) -> Outcome:
    """Add the library's keywords on follow-up and sampling to an outcome."""
    time, weights, groups = (name and table.known_as(name) for name in (time, weights, censoring_groups))
    table.check_columns(
        time=filter(None, [time]), weights=filter(None, [weights]), censoring_groups=filter(None, [groups])
    )
    outcome = replace(outcome, weights=weights, prevalence=_checked_prevalence(prevalence))
    if time is None and horizon is None and competing is None and groups is None:
        return outcome
    if time and table.units.get(time) == Table.DURATION:
        if not isinstance(horizon, timedelta):
            raise InputError(f"{quoted(time)} holds durations, so give horizon as one, such as timedelta(days=30).")
        horizon = horizon / timedelta(hours=1)
    if time is None or not isinstance(horizon, Real):
        raise InputError("A time to the event needs both time and horizon, in one unit. Give both, or neither.")
    rivals = () if competing is None else outcome_in(table, outcome.column, competing, "competing").events
    labels = label_counts(table.frame[outcome.column], purpose="an outcome")
    censored = tuple(
        label for label in likely_outcomes(list(labels), censored=True) if label not in (*outcome.events, *rivals)
    )
    timing = FollowUp(time, float(horizon), likely_time_unit(table, time), rivals, groups)
    return replace(outcome, others=censored, follow_up=timing)


def left_out_notes(rows: Rows) -> list[str]:
    return [f"Left out: {left_out_text(rows.left_out)}."] if rows.left_out else []


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=3)


@dataclass(frozen=True, repr=False)
class SavedPolicy:
    """A policy on a study's shortlist. Get one from `Study.policy`, `Study.adopted` or a `save_policy`."""

    _store: StudyStore
    _policy: Policy

    @property
    def name(self) -> str:
        return self._policy.name

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """Decide new cases, and give the table with the column `Decision` in front.

        A decision is "flag", "pass" or "review". A case unlike those that the policy was chosen on is "not decided",
        with a warning, and `Why not decided` gives the reason.
        """
        analysis = self._store.analyses.open(self._policy.analysis)
        cases = self._store.with_model_risks(self._policy.analysis, Table.of(table))
        return _decisions(apply_policy(analysis, self._policy, cases.frame, units=table.attrs.get("units", {})))

    @property
    def rule(self) -> str:
        """The policy as a text that people can follow, with every number exact."""
        return rule_sheet(self._store.analyses.open(self._policy.analysis), self._policy, self._store.decision.adopted)

    def check(self, table: pd.DataFrame, *, prevalence: float | None = None) -> OperatingPoint:
        """Judge the policy on cases with outcomes. If they include its test rows, that counts as a look.

        Give the population's `prevalence` if these cases are a case-control sample.
        """
        analyses, policy = self._store.analyses, self._policy
        cases = self._store.with_model_risks(policy.analysis, Table.of(table))
        outcome = analyses.listing(policy.analysis).config.outcome
        if outcome.prevalence and prevalence is None:
            _warn(
                [
                    "The policy was chosen on a case-control sample. Without prevalence, these cases are "
                    "taken as a cohort."
                ]
            )
        analysis = analyses.open(policy.analysis)
        outcome = later_outcome(analysis, prepared(analysis, cases.frame))
        outcome = replace(outcome, prevalence=_checked_prevalence(prevalence))
        while (point := analyses.check_on(policy, cases, outcome)) is None:
            analyses.reveal_test_result(policy.analysis, policy.settings, policy.rule)
        _warn(left_out_notes(point.sample.rows))
        return point

    def __repr__(self) -> str:
        return f"SavedPolicy({self.name!r}): {self._policy.record.finding}"


@dataclass(frozen=True, repr=False)
class SavedMatrixPolicy:
    """A cost matrix with its model. Get one from `Study.policy` or `Study.adopted`."""

    _store: StudyStore
    _policy: MatrixPolicy

    @property
    def name(self) -> str:
        return self._policy.name

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give the table with `Decision`, which is each case's cheapest action, and the classes' probabilities."""
        first = self._store.table(self._policy.table)
        return _decisions(apply_matrix_policy(self._policy, first, Table.of(table).frame, table.attrs.get("units", {})))

    @property
    def rule(self) -> str:
        return matrix_rule_sheet(self._policy, self._store.decision.adopted_matrix)

    def __repr__(self) -> str:
        return f"SavedMatrixPolicy({self.name!r})"


def _decisions(applied: Application) -> pd.DataFrame:
    for note in applied.cautions:
        warnings.warn(note, InputWarning, stacklevel=3)
    # A decision from an earlier run must not keep the name under which the caller looks for this one.
    return applied.decisions.set_axis(distinct_names(["Decision", *applied.decisions.columns[1:]]), axis=1)


def adopted_policy(store: StudyStore) -> SavedPolicy | SavedMatrixPolicy | None:
    if matrix := store.decision.adopted_matrix:
        return SavedMatrixPolicy(store, store.matrix_policies.get(matrix.policy))
    return SavedPolicy(store, adoption.policy) if (adoption := store.decision.adopted) else None


def saved_policy(store: StudyStore, name: str) -> SavedPolicy:
    by_name = {policy.name: policy for policy in store.analyses.shortlist}
    if (policy := by_name.get(checked_name("policy", name))) is None:
        remedy = f"It has {named(by_name)}." if by_name else "Save one first."
        raise InputError(f"The shortlist has no policy {quoted(name)}. {remedy}")
    return SavedPolicy(store, policy)


@dataclass(frozen=True, repr=False)
class Search(ShownAsTable):
    """A finished search for remedies. Get one from `StudyAnalysis.search`."""

    _store: StudyStore
    _job: Job[Searching]

    @property
    def result(self) -> SearchResult:
        """All that the search found, for `engine.figures.front_chart`."""
        return self._store.search_result(self._job)

    @property
    def front(self) -> list[Candidate]:
        """The remedies that keep the limits and that no other beats on every objective."""
        return Front(self.result, self._job.request.search_config).members

    @property
    def table(self) -> pd.DataFrame:
        """A row for each baseline and each candidate on the front, with its figures on the search's own rows."""
        return _figures_table({model.name: model.figures for model in (*self.result.baselines, *self.front)})

    def test(self) -> pd.DataFrame:
        """Give `table` for the test rows. That counts as a look at them."""
        if "test" not in self.result.cases:
            raise InputError("This analysis keeps no rows for a test. Set it up with a test_share above 0.")
        result = self._store.search_result(self._job, reveal_test=True)
        return _figures_table({model.name: model.tested for model in (*result.baselines, *self.front) if model.tested})

    def pick(self, weights: Mapping[str, float] | None = None, *, may_use_groups: bool = True) -> Candidate:
        """Take the remedy whose worst weighted objective is least. By default cost and gap weigh the same.

        Without `may_use_groups`, those that read a person's group at the time of the decision are left out.
        """
        config = self._job.request.search_config
        for objective in weights or ():
            check_choice("Each key of weights", objective, config.objectives)
        if (chosen := Front(self.result, config, may_use_groups).pick(weights)) is None:
            raise InputError(nothing_feasible(self.result))
        return chosen

    def save_policy(self, candidate: Candidate, name: str, *, who: str, why: str = "") -> SavedPolicy:
        """Put a remedy from `front`, `pick` or `result.baselines` on the shortlist."""
        if not candidate.can_be_saved:
            raise InputError(f"The search did not keep the model of {quoted(candidate.name)}. Choose one of its front.")
        save_found(self._store.analyses, self._job, self.result, candidate, name=name, who=who, why=why)
        return saved_policy(self._store, name)


def _figures_table(by_model: Mapping[str, Mapping[str, Estimate]]) -> pd.DataFrame:
    rows = {
        name: {measure: estimate.value for measure, estimate in figures.items()} for name, figures in by_model.items()
    }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("model")


@dataclass(frozen=True, repr=False)
class StudyAnalysis:
    """A table with its scores and costs. Get one from `Study.add_analysis` or `Study.analysis`."""

    _store: StudyStore
    _id: str

    @property
    def name(self) -> str:
        return self._store.analyses.listing(self._id).name

    @property
    def _analysis(self) -> Analysis:
        return self._store.analyses.open(self._id)

    @property
    def _settings(self) -> CostSettings:
        return self._store.analyses.settings_store(self._id).settings

    @property
    def operating_point(self) -> OperatingPoint:
        """The rule that the costs choose, on the rows for choosing. Its figures are a little optimistic."""
        settings = self._settings
        return choose_operating_point(self._analysis.sample(settings.score), settings)

    def set_costs(
        self, costs: Costs, *, score: str | None = None, capacity: float | None = None, min_sensitivity: float = 0
    ) -> OperatingPoint:
        """Store the costs and limits, as the sliders do, and give the operating point that follows.

        Parameters
        ----------
        score : the score to cut; by default the one in use.
        capacity : the largest share of cases that may be flagged.
        min_sensitivity : the least share of events that must be caught.
        """
        if not isinstance(costs, Costs):
            raise InputError(f"costs must be Costs(false_positive=..., false_negative=...), not {costs!r}.")
        if score is not None:
            score = self._analysis.table.known_as(score)
            check_choice("score", score, self._analysis.fitted)
        check_share("capacity", 1 if capacity is None else capacity)
        check_share("min_sensitivity", min_sensitivity)
        limits = Limits(None if capacity is None else Capacity(100 * capacity), min_sensitivity)

        def changed(before: CostSettings) -> CostSettings:
            after = replace(
                before,
                costs=costs,
                limits=limits,
                score=score or before.score,
                threshold=None,
                costs_are_confirmed=True,
            )
            choose_operating_point(
                self._analysis.sample(after.score), after
            )  # so that impossible limits are not stored
            return after

        self._store.analyses.settings_store(self._id).change(changed)
        _warn(cautions(point := self.operating_point))
        return point

    def test(self) -> OperatingPoint:
        """Judge the rule on the test rows. Each new rule or set of costs counts as a look at them."""
        return self._store.analyses.reveal_test_result(self._id, self._settings, self.operating_point.rule)

    def _grouping(self, groups: Columns) -> Grouping:
        if not listed_names(groups):
            raise InputError("groups names no column. Give one, such as sex.")
        return Grouping(self._columns("groups", groups))

    def _columns(self, argument: str, names: Columns) -> tuple[str, ...]:
        table = self._analysis.table
        table.check_columns(**{argument: (known := tuple(map(table.known_as, listed_names(names))))})
        return known

    @property
    def _validated(self) -> ValidatedRule:
        return self._store.analyses.validated(self._id, self.operating_point)

    def validation(self, score: str | None = None) -> Validation:
        """Validate a score, by default the one in use. A ready-made one is taken as supplied, on all its rows."""
        if score is None:
            return self._validated.validation
        check_choice("score", score := self._analysis.table.known_as(score), self._analysis.fitted)
        return ValidatedScore.of(self._analysis, score).validation

    def subgroups(self, columns: Columns, *, cuts: Mapping[str, Sequence[float]] | None = None) -> Subgroups:
        """Validate the rule in the groups of each column. The report then uses these too. `cuts` band a number."""
        names = self._columns("columns", columns)
        if len(names) > ValidationPlan.MOST_SUBGROUPS:
            raise InputError(f"columns names {len(names)}, and the limit is {ValidationPlan.MOST_SUBGROUPS}.")
        bands = {self._columns("cuts", name)[0]: tuple(map(float, values)) for name, values in (cuts or {}).items()}
        rule = self._validated
        subgroups = replace(rule, plan=replace(rule.plan, subgroups=names, cuts=bands)).subgroups
        self._store.analyses.change_plan(self._id, lambda plan: replace(plan, subgroups=names, cuts=bands))
        return subgroups

    @property
    def flow(self) -> Flow:
        """The counts from the file to the validated cases, for `engine.figures.flow_chart`."""
        return Flow.of(self._validated.score)

    def describe(self, *, characteristics: Columns | None = None, **background: str) -> None:
        """Store what the report needs from people, and the columns of its Table 1.

        The keywords are `intended_use`, `action`, `vendor`, `setting`, `dates`, `eligibility`, `outcome` and
        `governance`.
        """
        for name in background:
            check_choice("Each keyword", name, asdict(Background()))
        columns = None if characteristics is None else self._columns("characteristics", characteristics)

        def changed(plan: ValidationPlan) -> ValidationPlan:
            described = plan.described if columns is None else columns
            return replace(plan, described=described, background=replace(plan.background, **background))

        self._store.analyses.change_plan(self._id, changed)

    def reject(self, *, who: str, why: str) -> None:
        """Record the verdict that the score in use is not to be used. The report then leads with it."""
        self._store.decision.reject(self._id, self._analysis.score_name(self._settings.score), who=who, why=why)

    def by_group(self, groups: Columns, *, reference: str | None = None) -> GroupMetrics:
        """Compare the rule's rates between groups. The shortlist and the report then use these groups too."""
        spec = GroupSpec(self._grouping(groups), reference)
        metrics = GroupMetrics.of(DecidedCases.of_point(self.operating_point, self._analysis.table), spec)
        if reference is not None:
            check_choice("reference", reference, [group.name for group in metrics.groups])
        self._store.logs.set_group_spec(self._id, spec)
        return metrics

    def audit_explanations(self, groups: Columns, *, random_state: int | None = 0) -> GesdAudit:
        """Test by GESD whether a trained model's explanations are less stable for some groups."""
        config = GesdConfig(self._grouping(groups), random_state=checked_seed(random_state))
        request = Auditing(self._id, self._analysis.score_name(self._settings.score), config)
        return self._store.jobs.result(self._store.jobs.wait_for(request))

    def explain_case(self, position: int, groups: Columns, *, random_state: int | None = 0) -> CaseExplanation:
        """Explain the row at that position of the table, and the perturbed copies of it that GESD compares."""
        if position not in self._analysis.rows.positions[self._analysis.roles != Role.TEST]:
            raise InputError(
                f"Position {position!r} is a test row, or was left out. Choose one of an audit's positions."
            )
        config = GesdConfig(self._grouping(groups), random_state=checked_seed(random_state))
        request = Explaining(self._id, self._analysis.score_name(self._settings.score), config, int(position))
        return self._store.jobs.result(self._store.jobs.wait_for(request))

    @property
    def room(self) -> CostRoom:
        """What a miss is worth to each participant of the analysis's workshop."""
        return self._store.analyses.room_of(self._id).latest_result()

    def search(
        self,
        groups: Columns,
        *,
        features: Columns = (),
        gap: str = "Parity gap",
        published: bool = False,
        slack: float = 0.03,
        population: int = 12,
        generations: int = 5,
        random_state: int | None = 0,
    ) -> Search:
        """Search for remedies that trade the costs against a gap. The shortlist then uses these groups and this gap.

        Parameters
        ----------
        features : the columns for new models to learn from. Name only what is known at the time of the decision.
            With none, only the score in use is tried.
        gap : "Parity gap", "Sensitivity gap", "False positive rate gap" or "Equalised odds gap".
        published : use FEU's published objectives and network, in place of the costs and the gap.
        slack : how much AUC and balanced accuracy such a search may give up to logistic regression.
        population, generations : those of NSGA-II. Their product is the number of candidates.
        """
        check_choice("gap", gap, GAP_RATES)
        if features := self._columns("features", features):
            check_config(replace(self._analysis.config, features=features))
        check_share("slack", slack)
        check_whole("population", population, 4)
        check_whole("generations", generations, 1)
        config = SearchConfig(
            self._grouping(groups),
            listed_names(features),
            replace(self._settings, reviewer=None),
            FEU_OBJECTIVES if published else cost_objectives(gap),
            genes="published" if published else "adapted",
            slack=slack,
            population=population,
            generations=generations,
            random_state=checked_seed(random_state),
        )
        check_searchable(self._analysis, config)
        job = self._store.jobs.wait_for(Searching(self._id, config))
        self._store.logs.set_group_spec(self._id, GroupSpec(config.grouping, gap=config.gap))
        return Search(self._store, job)

    def save_policy(self, name: str, *, who: str, why: str = "") -> SavedPolicy:
        """Put the operating point on the shortlist, with who chose it."""
        self._store.analyses.save_policy(self._id, self.operating_point, name=name, who=who, why=why)
        return saved_policy(self._store, name)

    def __repr__(self) -> str:
        return f"StudyAnalysis({self.name!r}): {headline(self.operating_point)}"
