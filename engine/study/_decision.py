"""From the shortlist to a decision: comparing the policies, adopting one, and noticing what has changed since."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any

from engine.analyses.groups import GroupSpec, group_spec_for, offered_groups
from engine.analyses.policy import (
    Adoption,
    Effect,
    MatrixAdoption,
    MatrixPolicy,
    Policy,
    PolicyComparison,
    Provenance,
    Rejection,
    Standing,
)
from engine.analyses.thresholds import OperatingPoint, Role, operating_point_of
from engine.checks import checked_name
from engine.errors import InputError
from engine.fairness import PARITY_GAP, Grouping
from engine.models import Model
from engine.preferences import ElicitationSettings, Results
from engine.storage import Database, Index, Names, Registry
from engine.study._analyses import Analyses
from engine.study._audits import Logs
from engine.study._elicitations import Elicitations
from engine.study._matrix_policies import MatrixPolicies
from engine.tables import checked_text
from engine.text.cost_ratio import EXAMPLE_COSTS, NO_COSTS
from engine.text.costs import one_decision, performance_of, rule_in_full, rule_text, staffing
from engine.text.decision import (
    LEAKS,
    OTHER_SPLIT,
    SEEN_IN_VALIDATION,
    USES_THE_GROUP,
    about_the_score,
    cards_explanation,
    changes,
    contrast,
    cost_changes,
)
from engine.wording import listed, named, quoted, shortened, unused_name

QUESTION = "Which policy should we adopt?"


@dataclass(frozen=True)
class PolicyQuestion:
    """An elicitation whose options are policies."""

    elicitation: str
    options: dict[str, str]  # each policy's name, by its id
    shortlist: tuple[str, ...]  # the ids of all, beaten ones too
    provenance: Provenance
    explanation: str = ""  # of the cards
    gap: str = PARITY_GAP


@dataclass(frozen=True)
class UnsavedRule:
    """The rule that an analysis's settings give now. Adopting it puts it on the shortlist."""

    analysis: str
    point: OperatingPoint

    def is_saved_as(self, policy: Policy) -> bool:
        point, settings = self.point, policy.settings
        ours = self.analysis, point.sample.scorer.name, point.rule, point.settings.costs
        return ours == (policy.analysis, settings.score, policy.rule, settings.costs)


@dataclass(frozen=True)
class _Withdrawal:
    pass


class Decision:
    """A study's comparisons of its shortlist, and the policies that it has adopted."""

    def __init__(
        self,
        database: Database,
        study_id: str,
        analyses: Analyses,
        logs: Logs,
        questions: Elicitations,
        matrix_policies: MatrixPolicies,
    ) -> None:
        self._matrix_policies = matrix_policies
        self._names = Names(database, study_id)
        self._analyses, self._logs, self._questions = analyses, logs, questions
        index = Index(database, study_id, "decision")
        self._comparisons = Registry(index, PolicyQuestion, "comparison", added="compared", identify=None)
        self._adoptions = Registry(index, Adoption, "decision", added="adopted", identify=None)
        self._withdrawals = Registry(index, _Withdrawal, "withdrawal", added="withdrawn", identify=None)
        self._rejections = Registry(index, Rejection, "decision", added="rejected", identify=None)
        self._matrix_adoptions = Registry(index, MatrixAdoption, "decision", added="matrix_adopted", identify=None)
        self._verdicts: list[Registry[Any]] = [
            self._adoptions,
            self._matrix_adoptions,
            self._rejections,
            self._withdrawals,
        ]
        self._group_columns = lru_cache(8)(self._find_group_columns)
        self.after_adoption: list[Callable[[], object]] = []
        self._policy_comparison: tuple[object, PolicyComparison] | None = None

    def _find_group_columns(self, analysis_id: str) -> list[str]:
        analysis = self._analyses.open(analysis_id)
        return offered_groups(analysis.table, analysis.config.outcome)

    def group_spec(self, analysis_id: str) -> GroupSpec:
        """The groups last used for any analysis of its table."""
        tables = {each.id: each.table for each in self._analyses.listings}
        group_specs = {
            key: group_spec
            for key, group_spec in self._logs.group_specs.items()
            if tables.get(key) == tables[analysis_id]
        }
        offered = self._group_columns(analysis_id)
        usable = [key for key, group_spec in group_specs.items() if set(group_spec.grouping.columns) <= set(offered)]
        return group_spec_for(
            usable[-1] if usable else "", self._analyses.open(analysis_id).table, offered, group_specs
        )

    def has_chosen_groups(self, analysis_id: str) -> bool:
        """Whether the user, and not a guess, has named the groups of an analysis's table."""
        tables = {listing.id: listing.table for listing in self._analyses.listings}
        return any(tables.get(subject) == tables[analysis_id] for subject in self._logs.group_specs)

    def _provenance_now(self, policy: Policy) -> Provenance:
        latest = self._analyses.set_up_now(policy)
        return Provenance(
            latest.table,
            latest.id,
            self._analyses.settings_store(latest.id).settings,
            self.group_spec(policy.analysis).grouping,
        )

    def _provenance_of_its_figures(self, policy: Policy) -> Provenance:
        own = self._analyses.origin(policy.analysis)
        return replace(self._provenance_now(policy), table=own.table, set_up=own.id)

    def changes_since_policy(self, policy: Policy) -> list[str]:
        """A policy has costs of its own, so other costs on the sliders do not date it."""
        return changes(self._provenance_of_its_figures(policy), self._provenance_now(policy))

    @property
    def policy_comparison(self) -> PolicyComparison | None:
        if not (shortlist := self._analyses.shortlist):
            return None
        groups = self.group_spec(shortlist[-1].analysis)
        inputs = shortlist, groups.grouping, groups.gap
        if (known := self._policy_comparison) is None or known[0] != inputs:
            known = self._policy_comparison = inputs, PolicyComparison.of(shortlist, self._analyses.open, *inputs[1:])
        return known[1]

    @property
    def comparison(self) -> PolicyQuestion | None:
        """The latest whose question is still there."""
        there = {listing.id for listing in self._questions.listings}
        return next((each for each in reversed(self._comparisons.all()) if each.elicitation in there), None)

    def comparison_of(self, elicitation_id: str) -> PolicyQuestion | None:
        return next((each for each in self._comparisons.all() if each.elicitation == elicitation_id), None)

    def changes_since_comparison(self, comparison: PolicyQuestion) -> list[str]:
        shortlist = self._analyses.shortlist
        found = changes(comparison.provenance, self._provenance_now(shortlist[-1])) if shortlist else []
        return found + (
            ["the shortlist has changed"] if tuple(policy.id for policy in shortlist) != comparison.shortlist else []
        )

    def compare(self) -> PolicyQuestion:
        """The shortlist as the options of an elicitation. While nothing has changed, it is the same one."""
        if (policy_comparison := self.policy_comparison) is None:
            raise InputError("The shortlist is empty. Save a policy on the Costs or Fairness page first.")
        provenance, shortlist = (
            self._provenance_of_its_figures(policy_comparison.policies[-1]),
            tuple(each.id for each in self._analyses.shortlist),
        )
        known, explanation = self.comparison, cards_explanation(policy_comparison)
        is_same = known and known.shortlist == shortlist and known.gap == policy_comparison.effects[0].gap_name
        if known and is_same and not changes(known.provenance, provenance):
            return known
        space = policy_comparison.as_options()
        name = unused_name(QUESTION, [listing.name for listing in self._questions.listings])
        started = self._questions.start(name, space, ElicitationSettings("rank"))
        comparison = PolicyQuestion(
            started.workshop.subject,
            {policy.id: policy.name for policy in policy_comparison.policies if policy.name in space.table.index},
            shortlist,
            provenance,
            explanation,
            policy_comparison.effects[0].gap_name,
        )
        self._comparisons.add(lambda: comparison)
        return comparison

    def ranks(self, comparison: PolicyQuestion) -> tuple[dict[str, int], int]:
        """Rank the policies by the room's answers, or else by one person's, and give the number of people."""
        workshop = self._questions.open(comparison.elicitation).workshop
        attendees = workshop.attendees()
        if groups := workshop.main_results(attendees):
            return groups[-1].places, len(groups[-1])
        alone = [
            own
            for each in sorted(attendees, key=lambda each: each.is_counted)
            for own in each.rounds.values()
            if len(own.duels)
        ]
        return (Results(alone[-1].fit).ranking()["rank"].to_dict(), 1) if alone else ({}, 0)

    def places(self) -> tuple[dict[str, int], int]:
        """Give `ranks` for the latest comparison's policies that are still on the shortlist."""
        if (comparison := self.comparison) is None:
            return {}, 0
        ranks, people = self.ranks(comparison)
        names = {comparison.options.get(policy.id) for policy in self._analyses.shortlist}
        return {name: rank for name, rank in ranks.items() if name in names}, people

    def _standing(self, policy: Policy) -> Standing | None:
        if (comparison := self.comparison) is None:
            return None
        ranks, people = self.ranks(comparison)
        first = [name for name, rank in ranks.items() if rank == 1]
        return (
            Standing(ranks.get(comparison.options.get(policy.id, "")), len(ranks), people, first[0], tuple(first[1:]))
            if ranks
            else None
        )

    @property
    def adoptions(self) -> list[Adoption]:
        """Every adoption, oldest first, with those since replaced or withdrawn."""
        names = self._names.by_id()
        return [replace(each, who=names.get(each.who, "(erased)")) for each in self._adoptions.all()]

    @property
    def rejections(self) -> list[Rejection]:
        names = self._names.by_id()
        return [replace(each, who=names.get(each.who, "(erased)")) for each in self._rejections.all()]

    def _is_in_force(self, verdicts: Registry[Any]) -> bool:
        def latest(registry: Registry[Any]) -> float:
            return max(map(registry.number_of, registry.by_id()), default=0)

        return latest(verdicts) == max(map(latest, self._verdicts)) > 0

    @property
    def adopted(self) -> Adoption | None:
        return self.adoptions[-1] if self._is_in_force(self._adoptions) else None

    @property
    def matrix_adoptions(self) -> list[MatrixAdoption]:
        names = self._names.by_id()
        return [replace(each, who=names.get(each.who, "(erased)")) for each in self._matrix_adoptions.all()]

    @property
    def adopted_matrix(self) -> MatrixAdoption | None:
        return self.matrix_adoptions[-1] if self._is_in_force(self._matrix_adoptions) else None

    @property
    def rejected(self) -> Rejection | None:
        return self.rejections[-1] if self._is_in_force(self._rejections) else None

    @property
    def count(self) -> int:
        """The number of verdicts and withdrawals so far."""
        return sum(len(verdicts.all()) for verdicts in self._verdicts)

    def reject(self, analysis_id: str, score: str, *, who: str, why: str, key: str | None = None) -> None:
        """Record that a score is not to be used. It replaces any adoption in force."""
        who, why = checked_signature(who, why)
        self._analyses.listing(analysis_id)
        rejection = Rejection(analysis_id, score, self._names.signatory_id(who), why, datetime.now(UTC))
        self._rejections.add(lambda: rejection, key=key, request=(analysis_id, score, who, why), actor=rejection.who)

    def adopt(
        self,
        policy: Policy | UnsavedRule | MatrixPolicy,
        *,
        who: str,
        why: str,
        conditions: str = "",
        review: date | None = None,
        key: str | None = None,
    ) -> None:
        """Adopt a policy. It counts as a look at the test rows."""
        (who, why), conditions = checked_signature(who, why), checked_text(conditions, "condition").strip()
        if conditions and review is None:
            raise InputError("An adoption on conditions needs a date for its review. Choose one.")
        review = checked_review(review)
        if isinstance(policy, MatrixPolicy):
            name, actor = self._matrix_policies.get(policy.id).name, self._names.signatory_id(who)
            signed = MatrixAdoption(policy.id, name, actor, why, datetime.now(UTC), conditions, review)
            self._matrix_adoptions.add(lambda: signed, key=key, request=(policy.id, who, why), actor=actor)
            return
        if isinstance(policy, UnsavedRule):
            policy = self._saved(policy, who)
        if policy.id not in {each.id for each in self._analyses.shortlist}:
            raise InputError(f"{quoted(policy.name)} has been removed from the shortlist. Choose another.")
        analysis, provenance = self._analyses.open(policy.analysis), self._provenance_now(policy)
        labels = (
            provenance.grouping.of(analysis.table.frame, analysis.table.units) if provenance.grouping.columns else None
        )
        chosen = operating_point_of(analysis.sample(policy.settings.score), policy.settings, policy.rule)
        earlier_looks = self._analyses.look_count
        tested = self._reveal(policy, provenance.grouping) if Role.TEST in analysis.role_counts else None
        actor = self._names.signatory_id(who)
        adoption = Adoption(
            replace(policy, who=""),  # a name is never stored in an event
            rule_text(chosen),
            rule_in_full(chosen.sample.scorer, policy.rule),
            actor,
            why,
            datetime.now(UTC),
            provenance,
            *Effect.with_test(chosen, tested, labels, self.group_spec(policy.analysis).gap),
            performance_of(tested) if tested else None,
            earlier_looks,
            self._standing(policy),
            tuple(self._reservations(policy, chosen, provenance)),
            f"{staffing(chosen)} {about_the_score(analysis, chosen.sample.scorer)}".strip(),
            self._beside_the_rule_in_use(policy),
            conditions,
            review,
            self.has_chosen_groups(policy.analysis),
            Effect.of_practice(tested or chosen),
        )
        self._adoptions.add(
            lambda: adoption, key=key, request=(policy.id, who, why, conditions, str(review)), actor=actor
        )
        for follow_up in self.after_adoption:
            follow_up()

    def _saved(self, rule: UnsavedRule, who: str) -> Policy:
        analyses = self._analyses
        if not any(map(rule.is_saved_as, analyses.shortlist)):
            name = unused_name(shortened(rule_text(rule.point), 100), [policy.name for policy in analyses.shortlist])
            analyses.save_policy(rule.analysis, rule.point, name=name, who=who, why="")
        return next(filter(rule.is_saved_as, analyses.shortlist))

    def _reveal(self, policy: Policy, grouping: Grouping) -> OperatingPoint:
        """Judge a policy on the test rows. If it has been seen there, but not by these groups, that is another look."""
        seen_by = [each.provenance.grouping for each in self.adoptions if each.policy.id == policy.id]
        if self._analyses.test_result(policy.analysis, policy.settings, policy.rule) and grouping not in seen_by:
            self._analyses.count_other_look(policy.analysis, f"{policy.id} by {grouping}")
        return self._analyses.reveal_test_result(policy.analysis, policy.settings, policy.rule)

    def _reservations(self, policy: Policy, chosen: OperatingPoint, provenance: Provenance) -> Iterator[str]:
        if changed := self.changes_since_policy(policy):
            yield f"It was out of date when it was adopted, and its figures are from before: {listed(changed)}."
        if broken := replace(
            chosen, settings=replace(chosen.settings, limits=provenance.settings.limits)
        ).broken_limits:
            yield f"It breaks {listed(broken)} set on the Costs page."
        if policy.settings.has_example_costs:
            yield NO_COSTS if policy.settings.has_no_costs else EXAMPLE_COSTS
        if policy.rule.by_group:
            yield USES_THE_GROUP
        yield from one_decision(chosen)
        if self._analyses.has_another_split(policy.analysis):
            yield OTHER_SPLIT
        if isinstance(chosen.sample.scorer.source, Model):
            yield LEAKS
        elif (
            chosen.is_by_hand
            and not policy.rule.by_group
            and Role.TEST in self._analyses.open(policy.analysis).role_counts
        ):
            yield SEEN_IN_VALIDATION

    def _beside_the_rule_in_use(self, policy: Policy) -> str:
        """Contrast a remedy with the one threshold of the score in use."""
        policy_comparison, origin = self.policy_comparison, self._analyses.origin(policy.analysis).id
        is_remedy = origin != policy.analysis or policy.rule.by_group
        compared = policy_comparison.policies if policy_comparison and is_remedy else []
        rivals = [each for each in compared if each.analysis == origin and not each.rule.by_group]
        return (
            contrast(policy_comparison, policy, rivals[-1])
            if policy_comparison and rivals and policy in policy_comparison.policies
            else ""
        )

    def changes_since_adoption(self, adoption: Adoption) -> list[str]:
        now, own = self._provenance_now(adoption.policy), adoption.policy.settings
        found = changes(adoption.provenance, now)
        if cost_changes(
            adoption.provenance.settings, now.settings
        ):  # said of its own costs, unless they have come round to those
            found += cost_changes(
                replace(
                    own, limits=adoption.provenance.settings.limits, reviewer=adoption.provenance.settings.reviewer
                ),
                now.settings,
            )
        standing, before = self._standing(adoption.policy), adoption.standing
        if standing and standing.winners != (before.winners if before else {adoption.policy.name}):
            found.append(f"the comparison now puts {named(sorted(standing.winners))} first")
        return found

    def withdraw(self) -> None:
        self._withdrawals.add(_Withdrawal)

    def remove_policy(self, policy_id: str) -> None:
        if (adopted := self.adopted) and adopted.policy.id == policy_id:
            raise InputError(f"{quoted(adopted.policy.name)} is adopted. Withdraw that on the Decision page first.")
        if (matrix := self.adopted_matrix) and matrix.policy == policy_id:
            raise InputError(f"{quoted(matrix.policy_name)} is adopted. Withdraw that first.")
        self._analyses.remove_policy(policy_id)
        self._matrix_policies.remove(policy_id)


def checked_review(review: date | None) -> date | None:
    review = review.date() if isinstance(review, datetime) else review
    if review is not None and (not isinstance(review, date) or review <= date.today()):
        raise InputError(f"The review must be a date after today, not {review}.")
    return review


def checked_signature(who: str, why: str) -> tuple[str, str]:
    who = checked_name("person who decides", who)
    if not (why := checked_text(why or "", "reason").strip()):
        raise InputError("Give the reason. It goes on the report's first page.")
    return who, why
