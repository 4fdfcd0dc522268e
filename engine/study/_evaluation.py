"""An analysis as the library shows it: its costs, its validation, its groups and its searches."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from engine.analyses.groups import CaseExplanation, DecidedCases, GesdAudit, GesdConfig, GroupMetrics, GroupSpec
from engine.analyses.performance import Background, Flow, Subgroups, ValidatedRule, ValidatedScore, ValidationPlan
from engine.analyses.search import (
    FEU_OBJECTIVES,
    SearchConfig,
    check_searchable,
    cost_objectives,
)
from engine.analyses.thresholds import (
    Analysis,
    CostSettings,
    OperatingPoint,
    Role,
    check_config,
    choose_operating_point,
)
from engine.checks import check_choice, check_share, check_whole, checked_seed, listed_names
from engine.costs import Capacity, CostRoom, Costs, Limits
from engine.errors import InputError
from engine.fairness import GAP_RATES, Grouping
from engine.study._requests import Auditing, Explaining, Searching
from engine.study._saved_policies import SavedPolicy, saved_policy, warn_of
from engine.study._searches import Search
from engine.study._store import StudyStore
from engine.text.costs import cautions, headline
from engine.validation import Validation

Columns = str | Sequence[str]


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
        warn_of(cautions(point := self.operating_point))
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
