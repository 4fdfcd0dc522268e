"""A study's analyses with their cost settings, its shortlist of policies, and its counted looks at test rows."""

import json
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from operator import itemgetter

import pandas as pd

from engine.analyses.performance import ValidatedRule, ValidatedScore, ValidationPlan
from engine.analyses.policy import HoldoutLook, Policy, check_policy, holds_the_test_rows
from engine.analyses.thresholds import (
    Analysis,
    AnalysisConfig,
    CostSettings,
    Fitted,
    OperatingPoint,
    Outcome,
    Role,
    Rows,
    Scorer,
    operating_point_of,
)
from engine.checks import checked_name
from engine.costs import CostMatrix, DecisionRule, EitherOr, EitherOrAnswer
from engine.errors import InputError
from engine.storage import (
    FACILITATOR,
    Blobs,
    Database,
    EventKinds,
    Index,
    Names,
    Registry,
    Stream,
    restored,
    stored_form,
)
from engine.study._workshop import CostWorkshop, choice_entry, fold_choices
from engine.tables import Codebook, Table, Translation, checked_text
from engine.text.costs import performance_of
from engine.wording import named, quoted, shortened, unused_name

_KEPT_IN_MEMORY = 3
_SETTINGS = EventKinds({"terms_set": CostSettings})
_PLANS = EventKinds({"validation_planned": ValidationPlan})


class SettingsStore:
    """What changes while an analysis is worked on: its costs, validation plan, either-or answers and workshop."""

    def __init__(
        self,
        database: Database,
        study_id: str,
        analysis_id: str,
        first: CostSettings,
        check_listed: Callable[[], object],
    ) -> None:
        self._database, self._study_id, self._prefix = database, study_id, f"analysis/{analysis_id}"
        self._settings = Stream(database, study_id, self._prefix, first, _SETTINGS.latest)
        self.plans: Stream[ValidationPlan | None] = Stream(
            database, study_id, f"{self._prefix}/validation", None, _PLANS.latest
        )
        self.workshop = CostWorkshop(database, study_id, self._prefix, check_listed)
        self._check_listed = check_listed

    @property
    def settings(self) -> CostSettings:
        return self._settings.read()

    def change(self, change: Callable[[CostSettings], CostSettings]) -> None:
        """Store a change. `change` gets the latest settings, so two tabs that set different things keep both."""
        self._check_listed()
        self._settings.append(lambda settings: _SETTINGS.entry(change(settings)))

    def either_or(self) -> EitherOr:
        return self._choices.read()

    def choose(self, shown: EitherOr, choice: EitherOrAnswer) -> None:
        self._check_listed()
        self._choices.append(lambda now: choice_entry(now, shown, choice))

    def undo(self, shown: EitherOr, count: int = 1) -> None:
        self._check_listed()
        self._choices.append(lambda now: choice_entry(now, shown, None, count=count))

    @property
    def _choices(self) -> Stream[EitherOr]:
        owner = Names(self._database, self._study_id).participant_id(FACILITATOR)
        return Stream(self._database, self._study_id, f"{self._prefix}/{owner}", EitherOr(), fold_choices, owner=owner)


def scored_rows(analysis: Analysis) -> pd.DataFrame:
    rows = analysis.rows
    columns = {"position": rows.positions, "event": rows.events, "unit": rows.units, "role": analysis.roles}
    if rows.case_ids is not None:
        columns["case"] = rows.case_ids
    for number, fitted in enumerate(analysis.fitted.values()):
        columns[f"score {number}"] = fitted.scores
        if fitted.risks is not None:
            columns[f"risk {number}"] = fitted.risks
    return pd.DataFrame(columns)


def analysis_from(
    config: AnalysisConfig, table: Table, scored: pd.DataFrame, scorers: list[Scorer], left_out: dict[str, int]
) -> Analysis:
    arrays = {name: scored[name].to_numpy() for name in scored}
    one_decision = config.ids is not None and config.ids.one_decision
    rows = Rows(arrays["position"], arrays["event"], arrays["unit"], one_decision, left_out, arrays.get("case"))
    rows = rows.with_weights(table.frame, config.outcome)
    fitted = {
        scorer.name: Fitted(scorer, arrays[f"score {number}"], arrays.get(f"risk {number}"))
        for number, scorer in enumerate(scorers)
    }
    return Analysis(config, table, rows, arrays["role"], fitted)


@dataclass(frozen=True)
class AnalysisListing:
    id: str
    name: str
    table: str  # its name in the study
    config: AnalysisConfig
    first_settings: CostSettings
    left_out: list[tuple[str, int]]
    scored: str  # the hashes of two blobs
    scorers: str
    searched: str | None = None  # for a model that a search found: the id of the analysis that it ran on
    search: str | None = None  # and the id of that search's job


@dataclass(frozen=True)
class _OtherLook:
    """A look at test rows by something other than one rule: a search, a log, or the groups of an adoption."""

    analysis: str
    by: str


class Analyses:
    """A study's analyses and policies. Figures from test rows leave it only once their look has been counted."""

    def __init__(
        self,
        database: Database,
        study_id: str,
        load_table: Callable[[str], Table],
        source_of: Callable[[str], str],
        matrix_names: Callable[[], list[str]],
    ) -> None:
        self._database, self._study_id, self._matrix_names = database, study_id, matrix_names
        self._names = Names(database, study_id)
        self._blobs = Blobs(database, study_id)
        index = Index(database, study_id, "analyses")
        self._analyses = Registry(
            index, AnalysisListing, "analysis", added="analysis_added", deleted="analysis_deleted", streams="analysis"
        )
        self._policies = Registry(index, Policy, "policy", added="policy_saved", deleted="policy_removed")
        self._looks = Registry(index, HoldoutLook, "look", added="test_rows_seen", identify=None)
        self._other_looks = Registry(index, _OtherLook, "look", added="test_rows_shown", identify=itemgetter("by"))
        self._matrices = Registry(index, CostMatrix, "matrix", added="matrix_set", identify=lambda _: "only")
        self._settings_stores: dict[str, SettingsStore] = {}
        self._table, self._source_of = lru_cache(1)(load_table), source_of
        self._validated = lru_cache(_KEPT_IN_MEMORY)(lambda key, score: ValidatedScore.of(self.open(key), score))
        self._first_plan = lru_cache(_KEPT_IN_MEMORY)(self._inherited_plan)
        self.open = lru_cache(_KEPT_IN_MEMORY)(self._load)

    @property
    def listings(self) -> list[AnalysisListing]:
        return self._analyses.all()

    @property
    def set_ups(self) -> list[AnalysisListing]:
        """The analyses that a user set up, as opposed to those that a search added."""
        return [listing for listing in self.listings if not listing.config.is_found]

    def latest_set_ups(self, keep: Collection[str | None] = ()) -> list[AnalysisListing]:
        """Leave out each set-up that a later one repeats, in other labels or with another calibration.

        Those to `keep` stay, and so does one that a room has answered on.
        """

        def in_codes(listing: AnalysisListing) -> tuple[object, ...]:
            table = self.open(listing.id).table
            config = replace(listing.config.relabelled(Translation(table.steps, ())), calibration="auto")
            return self._source_of(listing.table), config, [s for s in table.steps if not isinstance(s, Codebook)]

        listings = self.set_ups
        meanings = list(map(in_codes, listings))
        return [
            listing
            for place, listing in enumerate(listings)
            if meanings[place] not in meanings[place + 1 :]
            or listing.id in keep
            or self.settings_store(listing.id).workshop.is_planned
        ]

    def listing(self, analysis_id: str) -> AnalysisListing:
        return self._analyses.get(analysis_id)

    def add(
        self,
        analysis: Analysis,
        table_name: str,
        settings: CostSettings,
        *,
        searched: str | None = None,
        search: str | None = None,
    ) -> AnalysisListing:
        scorers = json.dumps([stored_form(fitted.scorer) for fitted in analysis.fitted.values()], allow_nan=False)
        listing = AnalysisListing(
            uuid.uuid4().hex,
            shortened(analysis.config.title, 120),
            table_name,
            analysis.config,
            settings,
            list(analysis.rows.left_out.items()),
            self._blobs.store_frame(scored_rows(analysis)),
            self._blobs.store_bytes(scorers.encode()),
            searched,
            search,
        )

        self._analyses.add(
            lambda: replace(listing, name=unused_name(listing.name, [other.name for other in self.listings]))
        )
        return self.listing(listing.id)

    def origin(self, analysis_id: str) -> AnalysisListing:
        """Find the analysis whose search found this one's model, or else this one itself."""
        listing = self.listing(analysis_id)
        if listing.searched and listing.searched in self._analyses.by_id():
            return self.origin(listing.searched)
        return listing

    def set_up_now(self, policy: Policy) -> AnalysisListing:
        """Find the latest analysis of a policy's outcome that was added after it, or else the one that it came from."""
        origin, saved = self.origin(policy.analysis), self._policies.number_of(policy.id)
        later = [
            listing
            for listing in self.set_ups
            if listing.config.outcome.column == origin.config.outcome.column
            and self._analyses.number_of(listing.id) > saved
        ]
        return later[-1] if later else origin

    def lineage(self, analysis_id: str) -> list[AnalysisListing]:
        """The set-ups of the same table and outcome column, oldest first. Each replaces the one before."""
        own = self.origin(analysis_id)

        def subject(listing: AnalysisListing) -> tuple[str, str]:
            return self._source_of(listing.table), listing.config.outcome.column

        return [listing for listing in self.set_ups if subject(listing) == subject(own)] or [own]

    def room_of(self, analysis_id: str) -> CostWorkshop:
        """Find an analysis's workshop, or else the latest that was opened on an earlier or later set-up."""
        own = self.settings_store(self.origin(analysis_id).id).workshop
        others = (self.settings_store(each.id).workshop for each in reversed(self.lineage(analysis_id)))
        return next((workshop for workshop in (own, *others) if workshop.is_planned), own)

    def users(self, analysis_id: str) -> list[str]:
        """Name the policies that need an analysis."""
        return [
            policy.name
            for policy in self._policies.all()
            if analysis_id in (policy.analysis, self.origin(policy.analysis).id)
        ]

    def has_another_split(self, analysis_id: str) -> bool:
        own = self.listing(analysis_id)

        def tested(listing: AnalysisListing) -> pd.Index:
            analysis = self.open(listing.id)
            return analysis.table.frame.index[analysis.rows.positions[analysis.roles == Role.TEST]]

        return any(
            own.config.what_draws_the_test != other.config.what_draws_the_test
            if own.table == other.table
            else self._source_of(own.table) == self._source_of(other.table)
            and not tested(own).isin(tested(other)).all()
            for other in self.listings
        )

    def plan(self, analysis_id: str) -> ValidationPlan:
        """Give an analysis's validation plan: its own, or else that of an earlier set-up of its file, or a guess."""
        if plan := self.settings_store(analysis_id).plans.read():
            return plan
        source, listings = self._source_of(self.listing(analysis_id).table), self.listings
        for other in reversed(listings[: listings.index(self.listing(analysis_id))]):
            if self._source_of(other.table) == source and self.settings_store(other.id).plans.read():
                return self._first_plan(analysis_id, other.id)
        return self._first_plan(analysis_id, None)

    def action_after_a_flag(self, analysis_id: str) -> str:
        return self.plan(analysis_id).background.action

    def _inherited_plan(self, analysis_id: str, earlier: str | None) -> ValidationPlan:
        analysis = self.open(analysis_id)
        if earlier is None:
            return ValidationPlan.first(analysis)
        return self.plan(earlier).carried_over(
            Translation(self.open(earlier).table.steps, analysis.table.steps), analysis
        )

    def change_plan(self, analysis_id: str, change: Callable[[ValidationPlan], ValidationPlan]) -> None:
        """Store a change. `change` gets the latest plan, so two windows that set different things keep both."""
        first = self.plan(analysis_id)
        self.listing(analysis_id)
        self.settings_store(analysis_id).plans.append(lambda plan: _PLANS.entry(change(plan or first)))

    def validated(self, analysis_id: str, point: OperatingPoint) -> ValidatedRule:
        """Validate a rule's score. That of a ready-made score takes all its rows, and is not a look at a test."""
        return ValidatedRule(self._validated(analysis_id, point.sample.scorer.name), point, self.plan(analysis_id))

    def check_unused(self, policy_name: str) -> None:
        name = checked_name("policy", policy_name)
        if name in (*(policy.name for policy in self._policies.all()), *self._matrix_names()):
            raise InputError(f"The shortlist already has a policy called {quoted(name)}. Choose another name.")

    def _load(self, analysis_id: str) -> Analysis:
        listing = self.listing(analysis_id)
        scorers = restored(json.loads(self._blobs.load_bytes(listing.scorers)), list[Scorer])
        scored = self._blobs.load_frame(listing.scored)
        return analysis_from(listing.config, self._table(listing.table), scored, scorers, dict(listing.left_out))

    def settings_store(self, analysis_id: str) -> SettingsStore:
        listing = partial(self.listing, analysis_id)
        if analysis_id not in self._settings_stores:
            settings_store = SettingsStore(
                self._database, self._study_id, analysis_id, listing().first_settings, listing
            )
            self._settings_stores.setdefault(analysis_id, settings_store)
        return self._settings_stores[analysis_id]

    def delete(self, analysis_id: str) -> None:
        """Erase an analysis with its models, scores, settings, audits and searches. Its table and looks stay."""

        def unused_blobs(listing: AnalysisListing) -> set[str]:
            if users := self.users(analysis_id):
                raise InputError(f"The shortlist still needs this analysis, for {named(users)}. Remove those first.")
            others = [other for other in self.listings if other.id != analysis_id]
            return {listing.scored, listing.scorers} - {
                blob for other in others for blob in (other.scored, other.scorers)
            }

        self._analyses.delete(analysis_id, unused_blobs)
        self._settings_stores.pop(analysis_id, None)
        for cached in (self.open, self._table, self._validated, self._first_plan):
            cached.cache_clear()

    @property
    def shortlist(self) -> list[Policy]:
        policies, names = self._policies.all(), self._names.by_id()
        return [replace(policy, who=names.get(policy.who, "(erased)")) for policy in policies]

    def save_policy(self, analysis_id: str, point: OperatingPoint, *, name: str, who: str, why: str) -> None:
        name, who = checked_name("policy", name), checked_name("person who chose it", who)
        self.check_unused(name)
        checked_text(why, "reason")
        actor = self._names.signatory_id(who)
        settings, when = _naming_the_score(point), datetime.now(UTC)
        policy = Policy(
            uuid.uuid4().hex, name, analysis_id, settings, point.rule, performance_of(point), actor, why, when
        )

        def checked() -> Policy:
            self.listing(analysis_id)
            self.check_unused(name)
            return policy

        self._policies.add(checked, actor=actor)

    def remove_policy(self, policy_id: str) -> None:
        if policy_id in self._policies.by_id():  # a second window may have been first
            self._policies.delete(policy_id)

    @property
    def looks(self) -> list[HoldoutLook]:
        return self._looks.all()

    @property
    def look_count(self) -> int:
        return len(self.looks) + len(self._other_looks.all())

    def test_result(self, analysis_id: str, settings: CostSettings, rule: DecisionRule) -> OperatingPoint | None:
        """Judge a rule on the test rows if that look has already been counted. Otherwise give None."""
        tested = self._on_test_rows(analysis_id, settings, rule)
        wanted = analysis_id, _what_counts(_naming_the_score(tested))
        rules = rule, replace(rule, review_band=None)  # format 0002 kept the same rule without its band
        is_counted = any(
            (look.analysis, _what_counts(look.settings)) == wanted for look in self.looks if look.rule in rules
        )
        return tested if is_counted else None

    def reveal_test_result(self, analysis_id: str, settings: CostSettings, rule: DecisionRule) -> OperatingPoint:
        """Count a look, and judge a rule on the test rows. Seeing the same thing again is not another look."""
        if seen := self.test_result(analysis_id, settings, rule):
            return seen
        tested = self._on_test_rows(analysis_id, settings, rule)
        settings = _naming_the_score(tested)
        look = HoldoutLook(analysis_id, settings, rule, performance_of(tested), datetime.now(UTC))
        key = json.dumps([analysis_id, stored_form(_what_counts(settings)), stored_form(rule)], sort_keys=True)
        self._looks.add(lambda: look, key=key)
        return tested

    def _on_test_rows(self, analysis_id: str, settings: CostSettings, rule: DecisionRule) -> OperatingPoint:
        if Role.TEST not in (analysis := self.open(analysis_id)).role_counts:
            raise InputError("This analysis keeps no rows for a test. Check the policy on newer outcomes instead.")
        return operating_point_of(analysis.sample(settings.score, Role.TEST), settings, rule)

    def check_on(self, policy: Policy, table: Table, outcome: Outcome) -> OperatingPoint | None:
        """Judge a policy on another table. Give None if that holds its test rows and no look has been counted."""
        analysis = self.open(policy.analysis)
        if holds_the_test_rows(analysis, table.frame) and not self.test_result(
            policy.analysis, policy.settings, policy.rule
        ):
            return None
        return check_policy(analysis, policy, table.frame, outcome, units=table.units)

    def keeping_test_rows_of(self, table_name: str) -> AnalysisListing | None:
        """Find an analysis that keeps some of a table's rows for its test."""
        source = self._source_of(table_name)
        testing = (listing for listing in self.listings if listing.config.split.has_a_test)
        return next((listing for listing in testing if self._source_of(listing.table) == source), None)

    def count_other_look(self, analysis_id: str, by: str) -> None:
        self._other_looks.add(lambda: _OtherLook(analysis_id, by), key=by)

    def has_looked(self, by: str) -> bool:
        return by in self._other_looks.by_id()

    @property
    def matrix(self) -> CostMatrix | None:
        return next(iter(self._matrices.all()), None)

    def set_matrix(self, matrix: CostMatrix) -> None:
        self._matrices.add(lambda: matrix)


def _naming_the_score(point: OperatingPoint) -> CostSettings:
    return replace(point.settings, score=point.sample.scorer.name)


def _what_counts(settings: CostSettings) -> CostSettings:
    """Keep only what changes a given rule's figures."""
    return CostSettings(
        settings.costs, score=settings.score, cost_columns=settings.cost_columns, practice=settings.practice
    )
