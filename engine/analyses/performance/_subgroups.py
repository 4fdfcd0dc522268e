"""A score's measures in each subgroup, and the clearest gap between two of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from engine.analyses.performance._cohort import hidden_counts, people_by_outcome
from engine.analyses.performance._plan import ValidationPlan
from engine.analyses.performance._score import ValidatedScore
from engine.fairness import ShownGroups, holm
from engine.intervals import UNKNOWN, Estimate, Share, ShownAsTable, with_ends
from engine.tables import BLANK, as_groups, members_of
from engine.validation import Flagging, ScoredCases, Validation
from engine.wording import quoted

_MOST_GROUPS = 25  # of one column
_FEWEST_FOR_A_GAP = 10  # events; with fewer, the intervals of the AUC and of O:E are not to be trusted
# PPV follows how common the event is in a group, as the flag rate does, so a gap in it is no error of the score's.
_TESTED = ("sensitivity", "observed_expected", "auc")


@dataclass(frozen=True)
class Subgroup:
    NOT_FOLLOWED = "too few reach the horizon"

    column: str
    name: str
    cases: int
    events: int
    estimates: dict[str, Estimate]  # observed, auc, observed_expected, sensitivity, ppv and flag_rate
    sensitivity: Share | None = None
    why_unknown: str = ""
    is_withheld: bool = False  # its number of events, and the observed risk that would give it

    def __getitem__(self, measure: str) -> Estimate:
        return self.estimates.get(measure, UNKNOWN)

    @classmethod
    def of(cls, column: str, name: str, cases: ScoredCases, flags: np.ndarray) -> "Subgroup":
        flagging, validation = Flagging(cases, flags), Validation(cases)
        estimates = {"flag_rate": flagging.flag_rate.estimate}
        if not cases.is_followed_up:
            return cls(column, name, len(cases), cases.event_count, estimates, None, cls.NOT_FOLLOWED)
        estimates |= {"observed": cases.observed, "auc": cases.auc}
        estimates |= {"sensitivity": flagging.sensitivity.estimate, "ppv": flagging.ppv.estimate}
        if validation.calibration:
            estimates["observed_expected"] = validation.calibration.observed_expected
        if min(cases.event_count, cases.other_count) < _FEWEST_FOR_A_GAP:
            estimates["auc"] = Estimate(cases.auc.value, math.nan, math.nan)
        why = "" if cases.has_both_outcomes else "all have the event" if cases.event_count else "no events"
        return cls(column, name, len(cases), cases.event_count, estimates, flagging.sensitivity, why)

    def withheld(self, *, is_small: bool) -> "Subgroup":
        """Hide the count that Table 1 hides. Where it is small, any rate would give it away."""
        kept = {name: each for name, each in self.estimates.items() if name != "observed" and not is_small}
        return replace(self, estimates=kept, why_unknown=self.why_unknown or ShownGroups.WITHHELD, is_withheld=True)


@dataclass(frozen=True)
class SubgroupGap:
    measure: str
    lower: Subgroup
    higher: Subgroup

    @property
    def difference(self) -> Estimate:
        lower, higher = self.lower[self.measure], self.higher[self.measure]
        if self.measure == "observed_expected":
            lower, higher = (Estimate(*map(math.log, ratio.numbers)) for ratio in (lower, higher))
        return higher.minus(lower)

    @property
    def p_value(self) -> float:
        if self.measure == "sensitivity" and self.lower.sensitivity and self.higher.sensitivity:
            return self.lower.sensitivity.p_value(self.higher.sensitivity)
        return self.difference.p_value


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups(ShownAsTable):
    overall: Subgroup
    groups: list[Subgroup]
    notes: list[str]  # on what is not shown

    @classmethod
    def of(cls, score: ValidatedScore, flags: np.ndarray, plan: ValidationPlan) -> "Subgroups":
        table, sample, groups, notes = score.analysis.table, score.sample, [], []
        for column in plan.subgroups:
            labels = as_groups(table.frame[column], table.units.get(column, ""), cuts=plan.cuts.get(column, ()))
            shown = ShownGroups.of(labels[sample.positions], sample.rows.units[sample.firsts], beside_totals=True)
            if len(members := members_of(shown.labels)) > _MOST_GROUPS:
                notes.append(f"{quoted(column)} is left out, since it has more than {_MOST_GROUPS} groups. Merge some.")
                continue
            notes += [f"{quoted(column)}: {shown.note}"] if shown.note else []
            people = people_by_outcome(labels[sample.positions], sample).drop(columns="All")
            is_small, is_hidden = (people.gt(0) & people.lt(ShownGroups.FEWEST_PEOPLE)), hidden_counts(people)
            for name, rows in members.items():
                group = Subgroup.of(column, name, score.cases.at(rows), flags[rows])
                is_telling = bool(is_small.loc[name, ["Event", "No event"]].any())
                groups.append(group.withheld(is_small=is_telling) if is_hidden.loc[name].any() else group)
        return cls(Subgroup.of("", "All", score.cases, flags), groups, notes)

    @cached_property
    def gaps(self) -> list[SubgroupGap]:
        """Every gap between two groups of one column that have enough events. A blank is no group of people."""
        enough = [group for group in self.groups if group.events >= _FEWEST_FOR_A_GAP and group.name != BLANK]
        return [
            SubgroupGap(measure, *sorted(pair, key=lambda group: group[measure].value))
            for pair in combinations(enough, 2)
            if pair[0].column == pair[1].column
            for measure in _TESTED
            if all(group[measure].low > 0 or measure == "sensitivity" for group in pair)
            and not any(math.isnan(group[measure].low) for group in pair)
        ]

    @cached_property
    def leading(self) -> list[SubgroupGap]:
        """For sensitivity, O:E and the AUC in turn, the surest of the gaps that survive Holm's correction."""
        clear = [self.gaps[place] for place in holm(dict(enumerate(gap.p_value for gap in self.gaps)))]
        by_measure = ([gap for gap in clear if gap.measure == measure] for measure in _TESTED)
        return [max(gaps, key=lambda gap: gap.difference.clearance) for gaps in by_measure if gaps]

    @property
    def lacking_events(self) -> list[Subgroup]:
        """The groups with too few events for a gap, although the score predicts at least twice as many as overall."""
        least = self.overall["observed_expected"].value / 2
        return [
            each for each in self.groups if each.events < _FEWEST_FOR_A_GAP and each["observed_expected"].high < least
        ]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each column and group: its `cases` and `events`, and its estimates with `_low` and `_high`."""
        measures = ("observed", "auc", "observed_expected", "sensitivity", "ppv", "flag_rate")
        rows = [
            {"column": group.column, "group": group.name, "cases": group.cases}
            | {"events": math.nan if group.is_withheld else group.events}
            | {name: number for measure in measures for name, number in with_ends(measure, group[measure]).items()}
            for group in (self.overall, *self.groups)
        ]
        return pd.DataFrame(rows).set_index(["column", "group"])
