"""The groups in a dossier, and what the log and the rebuild say of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from engine._intervals import UNKNOWN, Estimate, Share, design_effect, widened
from engine._wording import quoted
from engine.errors import InputError
from engine.fairness._comparisons import count_people, holm
from engine.fairness._groups import Grouping
from engine.fairness._rebuild._alignment import aligned, comparable
from engine.fairness._rebuild._blend import METHOD_NAMES, Method, Rebuild, rebuild
from engine.fairness._rebuild._distances import FEWEST_IN_A_CELL, Distance, corrected_rate, distance, ranks
from engine.fairness._withholding import FEWEST_SHOWN, ShownGroups
from engine.policies._lens import first_group
from engine.policies._outside._dossier import Cases, Dossier
from engine.tables._groups import as_groups, members_of

_UNLIKELY = 0.01
_MOST_COMPARED = 10_000


@dataclass(frozen=True)
class Approach:
    grouping: Grouping
    reference: str | None = None  # by default the largest group in the log
    method: Method = "blend"
    group_is_a_feature: bool = True
    fixed: tuple[str, ...] | None = None  # features that a person cannot change; by default a guess
    group: str | None = None  # the one that is set against the reference


@dataclass(frozen=True, eq=False)
class Rebuilt:
    """A rebuild, and each method's scores: of the population, or else the log's held-out ones."""

    rebuild: Rebuild
    features: list[str]
    scores: dict[str, np.ndarray]

    @classmethod
    def of(cls, dossier: Dossier, features: list[str], random_state: int = 0) -> "Rebuilt":
        log, given = dossier.log.features[features], dossier.counterfactuals
        given = replace(given, rows=given.rows[features])
        if given.are_tied:  # some may have changed only a feature that is now left out
            changed = given.changes(log).any(axis=1)
            given = replace(given, rows=given.rows[changed], cases=given.cases[changed])
        found = rebuild(log, dossier.accepted, dossier.people, given, random_state=random_state)
        population = dossier.population
        return cls(
            found,
            features,
            found.all_scores(population.features, METHOD_NAMES.values()) if population else found.held_out,
        )


def first_approach(dossier: Dossier) -> Approach:
    columns = dossier.group_columns
    return Approach(Grouping((first_group(dossier.table, columns),) if columns else ()))


def try_rebuilding(dossier: Dossier, features: list[str]) -> Rebuilt | str:
    """Or why there is none. The log alone is still worth reading then."""
    try:
        return Rebuilt.of(dossier, features) if features else ""
    except InputError as error:
        return str(error)


def features_for(dossier: Dossier, approach: Approach) -> list[str]:
    """None if there is only the group to go by."""
    if set(dossier.columns.features) <= set(approach.grouping.columns):
        return []
    return [
        name
        for name in dossier.columns.features
        if approach.group_is_a_feature or name not in approach.grouping.columns
    ]


@dataclass(frozen=True, eq=False)
class Inquiry:
    dossier: Dossier
    approach: Approach
    in_log: dict[str, np.ndarray]  # each group's places
    scored: dict[str, np.ndarray]  # the same, in the population if there is one
    reference: str
    rebuilt: Rebuilt | None
    population_lacks_groups: bool = False  # and so is set aside
    withholding: str = ""  # what is not shown, to keep single people from view

    @classmethod
    def of(cls, dossier: Dossier, approach: Approach, rebuilt: Rebuilt | None) -> "Inquiry":
        lacks_groups = dossier.population is not None and not _has_groups(dossier, approach.grouping)
        if lacks_groups:
            dossier = replace(dossier, population=None)
            rebuilt = rebuilt and replace(rebuilt, scores=rebuilt.rebuild.held_out)
        labels, count = group_labels(dossier, approach.grouping), len(dossier.accepted)
        shown = ShownGroups.of(labels[:count], dossier.people, beside_totals=True)
        shown.check_comparable(approach.grouping.columns)
        in_log = members_of(shown.labels)
        reference = max(in_log, key=lambda name: (name == approach.reference, len(in_log[name])))
        scored = members_of(labels[count:]) if dossier.population else in_log
        return cls(dossier, approach, in_log, scored, reference, rebuilt, lacks_groups, shown.note)

    @property
    def others(self) -> list[str]:
        return [name for name in self.in_log if name != self.reference]

    @property
    def method(self) -> str:
        return METHOD_NAMES[self.approach.method]

    @property
    def is_informative(self) -> bool:
        return self.rebuilt is not None and self.rebuilt.rebuild.is_informative(self.method)

    def corrects(self, group: str) -> bool:
        """Whether the group's gap is corrected. A population no larger than the log would add nothing."""
        return (
            self.is_informative
            and self.dossier.columns.is_random
            and self.dossier.population is not None
            and all(
                FEWEST_IN_A_CELL <= len(self.in_log[name]) < len(self.scored.get(name, ()))
                for name in (group, self.reference)
            )
        )

    def share(self, marks: np.ndarray, cases: np.ndarray) -> Estimate:
        """The share of these cases of the log that are marked. Not known for so few people that it would show them."""
        people = self.dossier.people[cases]
        return Share.of(marks[cases], people).estimate if count_people(people) >= FEWEST_SHOWN else UNKNOWN

    def log_rate(self, group: str) -> Estimate:
        return self.share(self.dossier.accepted, self.in_log[group])

    def log_gap(self, group: str) -> Estimate:
        return self.log_rate(group).minus(self.log_rate(self.reference))

    def rates(self, group: str) -> tuple[Estimate, Estimate]:
        """The shares accepted in the group and in the reference: corrected if they can be, and otherwise the log's."""
        rate = self._corrected_rate if self.corrects(group) else self.log_rate
        return rate(group), rate(self.reference)

    def gap(self, group: str) -> Estimate:
        own, other = self.rates(group)
        return own.minus(other).within(-1, 1)

    def _p_value(self, group: str) -> float:
        if self.corrects(group):
            return self.gap(group).p_value
        own, other = (
            Share.of(self.dossier.accepted[cases], self.dossier.people[cases])
            for cases in (self.in_log[group], self.in_log[self.reference])
        )
        return own.p_value(other)

    @cached_property
    def clear_groups(self) -> set[str]:
        """Those whose gap to the reference is more than chance, allowing for the number of groups."""
        return holm({group: self._p_value(group) for group in self.others})

    def _corrected_rate(self, group: str) -> Estimate:
        assert self.rebuilt
        own, scored = self.in_log[group], self.scored[group]
        residuals = self.dossier.accepted[own].astype(int) - (self.rebuilt.rebuild.held_out[self.method][own] >= 0.5)
        found = corrected_rate(float((self.scores[scored] >= 0.5).mean()), residuals, len(scored))
        found = widened(found, design_effect(residuals.astype(float), self.dossier.people[own]))
        overshoot = found.value - min(max(found.value, 0), 1)
        return Estimate(*(each - overshoot for each in vars(found).values()))

    @property
    def scores(self) -> np.ndarray:
        assert self.rebuilt
        return self.rebuilt.scores[self.method]

    @cached_property
    def _ranks(self) -> np.ndarray:
        return ranks(self.scores)

    def parity(self, group: str) -> Distance | None:
        """TIDP. None where either group has too few cases."""
        return _distance(
            self.scores, self._ranks, *(self.scored.get(name, np.empty(0, int)) for name in (group, self.reference))
        )

    def gaps_by_threshold(self, group: str) -> tuple[np.ndarray, np.ndarray]:
        """The share of everyone who would be accepted, and the rebuild's gap at that threshold."""
        cuts = np.append(np.unique(np.quantile(self.scores, np.linspace(0, 1, 101), method="higher")), np.inf)
        everyone, own, other = (
            1 - np.searchsorted(np.sort(scores), cuts) / len(scores)
            for scores in (self.scores, self.scores[self.scored[group]], self.scores[self.scored[self.reference]])
        )
        return everyone, own - other

    @cached_property
    def _with_outcomes(self) -> tuple[Cases, np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """The cases that TIEO is taken on, their scores, their decisions and their groups."""
        assert self.rebuilt
        population = self.dossier.population
        if population and population.is_known.sum() > self.dossier.log.is_known.sum():
            return population, self.scores, self.scores >= 0.5, self.scored
        return self.dossier.log, self.rebuilt.rebuild.held_out[self.method], self.dossier.accepted, self.in_log

    @property
    def why_no_odds(self) -> str:
        return why_no_error_rates(self._with_outcomes[0], self._with_outcomes[2])

    def odds(self, group: str, *, good: bool) -> Distance | None:
        """TIEO, among those with one true outcome."""
        cases, scores, _, members = self._with_outcomes
        places = (members.get(name, np.empty(0, int)) for name in (group, self.reference))
        cells = (own[cases.is_known[own] & (cases.is_good[own] == good)] for own in places)
        return _distance(scores, self._ranks if scores is self.scores else ranks(scores), *cells)

    @cached_property
    def shifted(self) -> list[str]:
        """What differs between the log and the population by more than a random sample would."""
        log, population = self.dossier.log.features, self.dossier.population
        if population is None or self.rebuilt is None:
            return []
        kept, others = (
            np.random.default_rng(0).permutation(len(each))[:_MOST_COMPARED] for each in (log, population.features)
        )
        both = pd.concat([log.iloc[kept], population.features.iloc[others]], ignore_index=True)
        columns = {quoted(name): both[name] for name in both}
        held_out = self.rebuilt.rebuild.held_out[self.method]
        columns["the share accepted"] = pd.Series(np.append(held_out[kept], self.scores[others]) >= 0.5)
        chances = {
            name: _chance_of_such_a_sample(as_groups(column).codes, len(kept)) for name, column in columns.items()
        }
        return sorted((name for name in chances if chances[name] * len(chances) < _UNLIKELY), key=chances.__getitem__)


def _has_groups(dossier: Dossier, grouping: Grouping) -> bool:
    return dossier.population is not None and set(grouping.columns) <= set(dossier.population.frame)


def group_labels(dossier: Dossier, grouping: Grouping) -> pd.Categorical:
    """The log's cases and then the population's, so that both have the same bands and spellings."""
    frames = [comparable(dossier.log.frame[list(grouping.columns)], "The log")]
    if dossier.population and _has_groups(dossier, grouping):
        frames.append(aligned(dossier.population.frame, frames[0], dossier.population_name)[0])
    return grouping.of(pd.concat(frames, ignore_index=True), dossier.units)


def _distance(scores: np.ndarray, ranked: np.ndarray, own: np.ndarray, other: np.ndarray) -> Distance | None:
    return distance(scores, ranked, own, other) if min(len(own), len(other)) >= FEWEST_IN_A_CELL else None


def why_no_error_rates(cases: Cases, accepted: np.ndarray) -> str:
    """Empty if they can be given."""
    if not cases.is_known.any():
        return "No true outcomes were given."
    if (~accepted).any() and accepted.any() and cases.is_known[~accepted].mean() < cases.is_known[accepted].mean() / 2:
        return (
            "Outcomes are known only, or mostly, for those who were accepted. Nobody knows how the refused would have "
            "fared, so any rate of errors would be biased."
        )
    return ""


def _chance_of_such_a_sample(codes: np.ndarray, sampled: int) -> float:
    """That the first so many differ this much from the rest in some level, by Fisher's test with Bonferroni's bound."""
    totals = np.bincount(codes)
    own, law = np.bincount(codes[:sampled], minlength=len(totals)), (len(codes), totals, sampled)
    tails = np.minimum(scipy.stats.hypergeom.cdf(own, *law), scipy.stats.hypergeom.sf(own - 1, *law))
    return float(2 * len(totals) * tails.min())
