"""From the shortlist to a decision: comparing the policies, adopting one, and noticing what has changed since."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from engine._wording import listed, named, quoted, unused_name
from engine.errors import InputError
from engine.models._model import Model
from engine.policies._adopted import LEAKS, OTHER_SPLIT, Adoption, Standing, about_the_score
from engine.policies._advice import Advice, judge
from engine.policies._cautions import one_decision
from engine.policies._effects import Effect
from engine.policies._findings import rule_text
from engine.policies._grounds import Grounds, changes, cost_changes
from engine.policies._lens import Lens, lens_for, offered_groups
from engine.policies._line_up import LineUp
from engine.policies._policy import Policy, Record, rule_in_full
from engine.policies._recipe import Role
from engine.policies._worth import EXAMPLE_COSTS
from engine.preferences._ranking import ranking
from engine.preferences._settings import Settings
from engine.study._database import Database
from engine.study._names import checked_name
from engine.study._participants import names_by_id, signatory_id
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._values import restored, stored_form
from engine.tables._typed import checked_text

if TYPE_CHECKING:
    from engine.study._contents import Contents

QUESTION = "Which policy should we adopt?"


@dataclass(frozen=True)
class Comparison:
    """An elicitation whose options are policies."""

    elicitation: str
    options: dict[str, str]  # each policy's name, by its id
    shortlist: tuple[str, ...]  # the ids of all, beaten ones too
    grounds: Grounds
    explanation: str = ""  # of the cards


@dataclass(frozen=True)
class _Index:
    comparisons: tuple[Comparison, ...] = ()
    adoptions: tuple[Adoption, ...] = ()
    is_in_force: bool = False


def _fold(index: _Index, entries: list[Entry]) -> _Index:
    for entry in entries:
        match entry.kind:
            case "compared":
                index = replace(index, comparisons=(*index.comparisons, restored(entry.payload, Comparison)))
            case "adopted":
                index = replace(
                    index, adoptions=(*index.adoptions, restored(entry.payload, Adoption)), is_in_force=True
                )
            case "withdrawn":
                index = replace(index, is_in_force=False)
            case _:
                raise from_newer_release(entry.kind)
    return index


class Decision:
    def __init__(self, database: Database, contents: "Contents") -> None:
        self._database, self._contents, self._analyses = database, contents, contents.analyses
        self._index = Stream(database, contents.id, "decision", _Index(), _fold)
        self._group_columns = lru_cache(8)(self._find_group_columns)
        self._line_up: tuple[object, LineUp] | None = None

    def _find_group_columns(self, analysis_id: str) -> list[str]:
        analysis = self._analyses.open(analysis_id)
        return offered_groups(analysis.table, analysis.recipe.outcome)

    def lens(self, analysis_id: str) -> Lens:
        """The groups last used for any analysis of its table."""
        tables = {each.id: each.table for each in self._analyses.listings}
        lenses = {
            key: lens for key, lens in self._contents.logs.lenses.items() if tables.get(key) == tables[analysis_id]
        }
        offered = self._group_columns(analysis_id)
        usable = [key for key, lens in lenses.items() if set(lens.grouping.columns) <= set(offered)]
        return lens_for(usable[-1] if usable else "", self._analyses.open(analysis_id).table, offered, lenses)

    def _grounds_now(self, policy: Policy) -> Grounds:
        latest = self._analyses.set_up_now(policy)
        return Grounds(
            latest.table, latest.id, self._analyses.desk(latest.id).terms, self.lens(policy.analysis).grouping
        )

    def _grounds_of_its_figures(self, policy: Policy) -> Grounds:
        own = self._analyses.origin(policy.analysis)
        return replace(self._grounds_now(policy), table=own.table, set_up=own.id)

    def changes_since_policy(self, policy: Policy) -> list[str]:
        """A policy has costs of its own, so other costs on the sliders do not date it."""
        return changes(self._grounds_of_its_figures(policy), self._grounds_now(policy))

    @property
    def line_up(self) -> LineUp | None:
        if not (shortlist := self._analyses.shortlist):
            return None
        inputs = shortlist, self.lens(shortlist[-1].analysis).grouping
        if (known := self._line_up) is None or known[0] != inputs:
            known = self._line_up = inputs, LineUp.of(shortlist, self._analyses.open, inputs[1])
        return known[1]

    @property
    def comparison(self) -> Comparison | None:
        """The latest whose question is still there."""
        there = {listing.id for listing in self._contents.elicitations}
        return next((each for each in reversed(self._index.read().comparisons) if each.elicitation in there), None)

    def comparison_of(self, elicitation_id: str) -> Comparison | None:
        return next((each for each in self._index.read().comparisons if each.elicitation == elicitation_id), None)

    def changes_since_comparison(self, comparison: Comparison) -> list[str]:
        shortlist = self._analyses.shortlist
        found = changes(comparison.grounds, self._grounds_now(shortlist[-1])) if shortlist else []
        return found + ["the shortlist has changed"] * (
            tuple(policy.id for policy in shortlist) != comparison.shortlist
        )

    def compare(self) -> Comparison:
        """The shortlist as the options of an elicitation. While nothing has changed, it is the same one."""
        if (line_up := self.line_up) is None:
            raise InputError("The shortlist is empty. Save a policy on the Costs or Fairness page first.")
        grounds, shortlist = (
            self._grounds_of_its_figures(line_up.policies[-1]),
            tuple(each.id for each in self._analyses.shortlist),
        )
        if (known := self.comparison) and known.shortlist == shortlist and not changes(known.grounds, grounds):
            return known
        space = line_up.as_options()
        name = unused_name(QUESTION, [listing.name for listing in self._contents.elicitations])
        started = self._contents.start_elicitation(name, space, Settings("rank"))
        comparison = Comparison(
            started.workshop.subject,
            {policy.id: policy.name for policy in line_up.policies if policy.name in space.table.index},
            shortlist,
            grounds,
            line_up.explanation,
        )
        self._index.append(lambda _: Entry("compared", stored_form(comparison)))
        return comparison

    def ranks(self, comparison: Comparison) -> tuple[dict[str, int], int]:
        """By name, best first, with the number of people: the room's, or else those of the one who answered."""
        workshop = self._contents.pair_workshop(comparison.elicitation)
        attendees = workshop.attendees()
        if groups := workshop.main_results(attendees):
            return groups[-1].places, len(groups[-1])
        alone = [
            own
            for each in sorted(attendees, key=lambda each: each.is_counted)
            for own in each.rounds.values()
            if len(own.duels)
        ]
        return (ranking(alone[-1].fit)["rank"].to_dict(), 1) if alone else ({}, 0)

    def places(self) -> tuple[dict[str, int], int]:
        """As `ranks`, for the latest comparison's policies that are still on the shortlist."""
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
        """Oldest first, with those since replaced or withdrawn."""
        names = names_by_id(self._database, self._contents.id)
        return [replace(each, who=names.get(each.who, "(erased)")) for each in self._index.read().adoptions]

    @property
    def adopted(self) -> Adoption | None:
        return self.adoptions[-1] if self._index.read().is_in_force else None

    def adopt(self, policy: Policy, *, who: str, why: str, key: str | None = None) -> None:
        """It counts as a look at the test rows."""
        who = checked_name("person who adopts it", who)
        if not checked_text(why, "reason").strip():
            raise InputError("Give the reason. It goes on the report's first page.")
        if policy.id not in {each.id for each in self._analyses.shortlist}:
            raise InputError(f"{quoted(policy.name)} has been removed from the shortlist. Choose another.")
        analysis, grounds = self._analyses.open(policy.analysis), self._grounds_now(policy)
        labels = grounds.grouping.of(analysis.table.frame, analysis.table.units) if grounds.grouping.columns else None
        roles = [Role.CHOOSE, Role.TEST][: 1 + (Role.TEST in analysis.role_counts)]
        chosen, *tested = (
            judge(analysis.sample(policy.terms.score, role), policy.terms, policy.rule) for role in roles
        )
        actor = signatory_id(self._database, self._contents.id, who)
        adoption = Adoption(
            replace(policy, who=""),  # a name is never stored in an event
            rule_text(chosen),
            rule_in_full(chosen.sample.scorer, policy.rule),
            actor,
            why.strip(),
            datetime.now(UTC),
            grounds,
            *Effect.with_test(chosen, tested[0] if tested else None, labels),
            Record.of(tested[0]) if tested else None,
            self._analyses.look_count,
            self._standing(policy),
            tuple(self._reservations(policy, chosen, grounds)),
            about_the_score(analysis, chosen.sample.scorer),
            self._beside_the_rule_in_use(policy),
        )
        for advice in tested:  # first, so that a crash cannot leave a look uncounted
            groupings = [each.grounds.grouping for each in self.adoptions if each.policy.id == policy.id]
            if self._analyses.look_at(policy.analysis, advice) and grounds.grouping not in groupings:
                self._analyses.count_other_look(policy.analysis, f"{policy.id} by {grounds.grouping}")
            self._analyses.count_look(policy.analysis, advice)
        self._index.append(
            lambda _: Entry("adopted", stored_form(adoption)),
            key=key,
            request=(policy.id, who, why.strip()),
            actor=actor,
        )

    def _reservations(self, policy: Policy, chosen: Advice, grounds: Grounds) -> Iterator[str]:
        if changed := self.changes_since_policy(policy):
            yield f"It was out of date when it was adopted, and its figures are from before: {listed(changed)}."
        if broken := replace(chosen, terms=replace(chosen.terms, limits=grounds.terms.limits)).broken_limits:
            yield f"It breaks {listed(broken)} set on the Costs page."
        if policy.terms.has_example_costs:
            yield EXAMPLE_COSTS
        yield from one_decision(chosen)
        if self._analyses.has_another_split(policy.analysis):
            yield OTHER_SPLIT
        if isinstance(chosen.sample.scorer.source, Model):
            yield LEAKS

    def _beside_the_rule_in_use(self, policy: Policy) -> str:
        """For a model that a search found."""
        line_up, origin = self.line_up, self._analyses.origin(policy.analysis).id
        rivals = [each for each in line_up.policies if each.analysis == origin != policy.analysis] if line_up else []
        return line_up.contrast(policy, rivals[-1]) if line_up and rivals and policy in line_up.policies else ""

    def changes_since_adoption(self, adoption: Adoption) -> list[str]:
        now, own = self._grounds_now(adoption.policy), adoption.policy.terms
        found = changes(adoption.grounds, now)
        if cost_changes(
            adoption.grounds.terms, now.terms
        ):  # said of its own costs, unless they have come round to those
            found += cost_changes(
                replace(own, limits=adoption.grounds.terms.limits, reviewer=adoption.grounds.terms.reviewer), now.terms
            )
        standing, before = self._standing(adoption.policy), adoption.standing
        if standing and standing.winners != (before.winners if before else {adoption.policy.name}):
            found.append(f"the comparison now puts {named(sorted(standing.winners))} first")
        return found

    def withdraw(self) -> None:
        self._index.append(lambda _: Entry("withdrawn", {}))

    def remove_policy(self, policy_id: str) -> None:
        if (adopted := self.adopted) and adopted.policy.id == policy_id:
            raise InputError(f"{quoted(adopted.policy.name)} is adopted. Withdraw that on the Decision page first.")
        self._analyses.remove_policy(policy_id)
