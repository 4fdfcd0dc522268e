"""The gaps between groups, by the log alone and by the surrogate, with the stated reasons and the cost of recourse."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from engine.analyses.groups import first_group
from engine.analyses.guesses import likely_fixed
from engine.analyses.outside._data import AuditCases, AuditData
from engine.errors import InputError
from engine.fairness import (
    METHOD_NAMES,
    Grouping,
    Recourse,
    ScoreDistance,
    ShownGroups,
    SurrogateEnsemble,
    SurrogateMethod,
    aligned,
    comparable,
    corrected_rate,
    count_people,
    fit_ensemble,
    holm,
    ranks,
    tidp_distance,
)
from engine.intervals import UNKNOWN, Estimate, Share, ShownAsTable, Z, design_effect, widened, wilson, with_ends
from engine.tables import as_groups, as_labels, folded, members_of
from engine.wording import quoted

_UNLIKELY = 0.01
_MOST_COMPARED = 10_000
NO_REASON = "(none stated)"
MOST_REASONS = 30


@dataclass(frozen=True)
class AuditConfig:
    grouping: Grouping
    reference: str | None = None  # by default the largest group in the log
    method: SurrogateMethod = "blend"
    group_is_a_feature: bool = True
    fixed: tuple[str, ...] | None = None  # features that a person cannot change; by default a guess
    group: str | None = None  # the one that is set against the reference


@dataclass(frozen=True, eq=False)
class ScoredSurrogate:
    """A rebuild, and each method's scores: of the population, or else the log's held-out ones."""

    ensemble: SurrogateEnsemble
    features: list[str]
    scores: dict[str, np.ndarray]

    @classmethod
    def of(cls, audit_data: AuditData, features: list[str], random_state: int = 0) -> "ScoredSurrogate":
        log, given = audit_data.log.features[features], audit_data.counterfactuals
        given = replace(given, rows=given.rows[features])
        if given.are_tied:  # some may have changed only a feature that is now left out
            changed = given.changes(log).any(axis=1)
            given = replace(given, rows=given.rows[changed], cases=given.cases[changed])
        found = fit_ensemble(log, audit_data.accepted, audit_data.people, given, random_state=random_state)
        population = audit_data.population
        return cls(
            found,
            features,
            found.all_scores(population.features, METHOD_NAMES.values()) if population else found.held_out,
        )


def first_audit_config(audit_data: AuditData) -> AuditConfig:
    columns = audit_data.group_columns
    return AuditConfig(Grouping((first_group(audit_data.table, columns),) if columns else ()))


def try_surrogate(audit_data: AuditData, features: list[str]) -> ScoredSurrogate | str:
    """Fit the surrogate, or say why there is none. The log alone is still worth reading then."""
    try:
        return ScoredSurrogate.of(audit_data, features) if features else ""
    except InputError as error:
        return str(error)


def features_for(audit_data: AuditData, audit_config: AuditConfig) -> list[str]:
    """List the surrogate's features. There are none if the group is all there is to go by."""
    if set(audit_data.columns.features) <= set(audit_config.grouping.columns):
        return []
    return [
        name
        for name in audit_data.columns.features
        if audit_config.group_is_a_feature or name not in audit_config.grouping.columns
    ]


@dataclass(frozen=True, eq=False, repr=False)
class BlackBoxAudit(ShownAsTable):
    audit_data: AuditData
    audit_config: AuditConfig
    in_log: dict[str, np.ndarray]  # each group's places
    scored: dict[str, np.ndarray]  # the same, in the population if there is one
    reference: str
    surrogate: ScoredSurrogate | None
    population_lacks_groups: bool = False  # and so is set aside
    withholding: str = ""  # what is not shown, to keep single people from view
    why_no_surrogate: str = ""

    @classmethod
    def of(
        cls, audit_data: AuditData, audit_config: AuditConfig, fitted: ScoredSurrogate | str | None
    ) -> "BlackBoxAudit":
        """Compare the groups. `fitted` is what `try_surrogate` gave: a surrogate, or why there is none."""
        if not audit_config.grouping.columns:
            raise InputError("Choose a column to make the groups from. The log needs one, such as sex or age.")
        surrogate, why_not = (None, fitted) if isinstance(fitted, str) else (fitted, "")
        lacks_groups = audit_data.population is not None and not _has_groups(audit_data, audit_config.grouping)
        if lacks_groups:
            audit_data = replace(audit_data, population=None)
            surrogate = surrogate and replace(surrogate, scores=surrogate.ensemble.held_out)
        labels, count = group_labels(audit_data, audit_config.grouping), len(audit_data.accepted)
        shown = ShownGroups.of(labels[:count], audit_data.people, beside_totals=True)
        shown.check_comparable(audit_config.grouping.columns)
        in_log = members_of(shown.labels)
        reference = max(in_log, key=lambda name: (name == audit_config.reference, len(in_log[name])))
        scored = members_of(labels[count:]) if audit_data.population else in_log
        return cls(audit_data, audit_config, in_log, scored, reference, surrogate, lacks_groups, shown.note, why_not)

    @property
    def fitted(self) -> ScoredSurrogate:
        if self.surrogate is None:
            raise InputError(self.why_no_surrogate or "This audit has no surrogate. Name the model's features.")
        return self.surrogate

    @property
    def others(self) -> list[str]:
        return [name for name in self.in_log if name != self.reference]

    @property
    def method(self) -> str:
        return METHOD_NAMES[self.audit_config.method]

    @property
    def is_informative(self) -> bool:
        return self.surrogate is not None and self.surrogate.ensemble.is_informative(self.method)

    def corrects(self, group: str) -> bool:
        """Whether the group's gap is corrected. A population no larger than the log would add nothing."""
        return (
            self.is_informative
            and self.audit_data.columns.is_random
            and self.audit_data.population is not None
            and all(
                ScoreDistance.FEWEST_IN_A_CELL <= len(self.in_log[name]) < len(self.scored.get(name, ()))
                for name in (group, self.reference)
            )
        )

    def share(self, marks: np.ndarray, cases: np.ndarray) -> Estimate:
        """The share of these cases of the log that are marked. Not known for so few people that it would show them."""
        people = self.audit_data.people[cases]
        return Share.of(marks[cases], people).estimate if count_people(people) >= ShownGroups.FEWEST_PEOPLE else UNKNOWN

    def log_rate(self, group: str) -> Estimate:
        return self.share(self.audit_data.accepted, self.in_log[group])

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
            Share.of(self.audit_data.accepted[cases], self.audit_data.people[cases])
            for cases in (self.in_log[group], self.in_log[self.reference])
        )
        return own.p_value(other)

    @cached_property
    def clear_groups(self) -> set[str]:
        """The groups whose gap to the reference survives Holm's correction."""
        return holm({group: self._p_value(group) for group in self.others})

    def _corrected_rate(self, group: str) -> Estimate:
        own, scored = self.in_log[group], self.scored[group]
        residuals = self.audit_data.accepted[own].astype(int) - (self.fitted.ensemble.held_out[self.method][own] >= 0.5)
        found = corrected_rate(float((self.scores[scored] >= 0.5).mean()), residuals, len(scored))
        found = widened(found, design_effect(residuals.astype(float), self.audit_data.people[own]))
        overshoot = found.value - min(max(found.value, 0), 1)
        return Estimate(*(each - overshoot for each in found.numbers))

    @property
    def scores(self) -> np.ndarray:
        return self.fitted.scores[self.method]

    @cached_property
    def _ranks(self) -> np.ndarray:
        return ranks(self.scores)

    def parity(self, group: str) -> ScoreDistance | None:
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
    def _with_outcomes(self) -> tuple[AuditCases, np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """The cases that TIEO is taken on, their scores, their decisions and their groups."""
        population = self.audit_data.population
        if population and population.is_known.sum() > self.audit_data.log.is_known.sum():
            return population, self.scores, self.scores >= 0.5, self.scored
        return self.audit_data.log, self.fitted.ensemble.held_out[self.method], self.audit_data.accepted, self.in_log

    @property
    def why_no_odds(self) -> str:
        return why_no_error_rates(self._with_outcomes[0], self._with_outcomes[2])

    def odds(self, group: str, *, good: bool) -> ScoreDistance | None:
        """TIEO, among those with one true outcome."""
        cases, scores, _, members = self._with_outcomes
        places = (members.get(name, np.empty(0, int)) for name in (group, self.reference))
        cells = (own[cases.is_known[own] & (cases.is_good[own] == good)] for own in places)
        return _distance(scores, self._ranks if scores is self.scores else ranks(scores), *cells)

    @cached_property
    def shifted(self) -> list[str]:
        """What differs between the log and the population by more than a random sample would."""
        log, population = self.audit_data.log.features, self.audit_data.population
        if population is None or self.surrogate is None:
            return []
        kept, others = (
            np.random.default_rng(0).permutation(len(each))[:_MOST_COMPARED] for each in (log, population.features)
        )
        both = pd.concat([log.iloc[kept], population.features.iloc[others]], ignore_index=True)
        columns = {quoted(name): both[name] for name in both}
        held_out = self.surrogate.ensemble.held_out[self.method]
        columns["the share accepted"] = pd.Series(np.append(held_out[kept], self.scores[others]) >= 0.5)
        chances = {
            name: _chance_of_such_a_sample(as_groups(column).codes, len(kept)) for name, column in columns.items()
        }
        return sorted((name for name in chances if chances[name] * len(chances) < _UNLIKELY), key=chances.__getitem__)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each group but the reference: its `acceptance` and its `gap`, each with `_low` and `_high`.

        `is_corrected` says whether they are for the population and not the log, and `is_clear` whether the gap survives
        Holm's correction. `tidp` is the surrogate's mean gap over all thresholds, and `tidp_chance` what shuffled
        groups stay below. Both are NaN without a surrogate that beats guessing.
        """
        rows = []
        for group in self.others:
            parity = self.parity(group) if self.is_informative else None
            rows.append(
                with_ends("acceptance", self.rates(group)[0])
                | with_ends("gap", self.gap(group))
                | {"is_corrected": self.corrects(group), "is_clear": group in self.clear_groups}
                | {
                    "tidp": parity.by_rank if parity else np.nan,
                    "tidp_chance": parity.rank_chance if parity else np.nan,
                }
            )
        return pd.DataFrame(rows, pd.Index(self.others, name="group"))

    @property
    def _title(self) -> str:
        return f"BlackBoxAudit of {len(self.audit_data.accepted):,} decisions, against {self.reference}"

    def error_cases(self, group: str) -> tuple[np.ndarray, np.ndarray]:
        """The group's cases that went well, and those that did not."""
        log, own = self.audit_data.log, self.in_log[group]
        known = own[log.is_known[own]]
        return known[log.is_good[known]], known[~log.is_good[known]]

    def fixed_features(self) -> list[str]:
        features, audit_config = list(self.audit_data.columns.features), self.audit_config
        guess = {*likely_fixed(features), *audit_config.grouping.columns}
        return [name for name in features if name in (guess if audit_config.fixed is None else audit_config.fixed)]

    def gap_within_bands(self, bands: dict[str, tuple[np.ndarray, np.ndarray]]) -> Estimate:
        """The bands' gaps, averaged with Mantel and Haenszel's weights."""
        if not (shared := [pair for pair in bands.values() if len(pair[0]) and len(pair[1])]):
            return UNKNOWN
        sizes, hits = (
            np.array([[count(self.audit_data.accepted[each]) for each in pair] for pair in shared])
            for count in (len, np.sum)
        )
        weights, tempered = (
            sizes.prod(axis=1) / sizes.sum(axis=1),
            (hits + 1) / (sizes + 2),
        )  # so that 3 of 3 has a spread
        weights = weights / weights.sum()
        value = float(weights @ (hits / sizes @ [1, -1]))
        half = Z * math.sqrt(weights**2 @ (tempered * (1 - tempered) / sizes).sum(axis=1))
        cases = np.concatenate([own for pair in shared for own in pair])
        half *= math.sqrt(design_effect(self.audit_data.accepted[cases].astype(float), self.audit_data.people[cases]))
        return Estimate(value, value - half, value + half).within(-1, 1)

    def reasons(self) -> dict[str, np.ndarray]:
        """Mark the cases that were given each stated reason, the commonest first. A cell may list several."""
        audit_data = self.audit_data
        names: dict[str, str] = {}
        labelled = [
            as_labels(audit_data.log.frame[column].mask(audit_data.accepted)) for column in audit_data.columns.reasons
        ]
        cells: dict[str, list[tuple[int, int]]] = {}
        counts: dict[str, int] = {}
        for column, labels in enumerate(labelled):
            sizes = np.bincount(labels.codes + 1, minlength=len(labels.categories) + 1)[1:]
            for code, cell in enumerate(labels.categories):
                for part in filter(None, map(str.strip, re.split(r"[;|\n]", cell))):
                    name = names.setdefault(folded(part), part)
                    cells.setdefault(name, []).append((column, code))
                    counts[name] = counts.get(name, 0) + sizes[code]
        found = {
            name: np.any(
                [
                    np.isin(labels.codes, [code for at, code in cells[name] if at == column])
                    for column, labels in enumerate(labelled)
                ],
                axis=0,
            )
            for name in sorted(counts, key=lambda name: -counts[name])[:MOST_REASONS]
        }
        unexplained = ~audit_data.accepted & np.all([labels.codes < 0 for labels in labelled], axis=0)
        return found | ({NO_REASON: unexplained} if unexplained.any() else {})

    def recourse(self) -> Recourse:
        audit_data = self.audit_data
        spread_of = (audit_data.population or audit_data.log).features
        return Recourse.of(audit_data.log.features, audit_data.counterfactuals, spread_of, self.fixed_features())

    def within_bands(self, group: str, column: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """List the group's cases and the reference's in each band of a column."""
        audit_data = self.audit_data
        bands = as_groups(audit_data.log.frame[column], audit_data.units.get(column, ""))
        own, other = (self.in_log[name] for name in (group, self.reference))
        return {
            band: (
                np.intersect1d(places, own, assume_unique=True),
                np.intersect1d(places, other, assume_unique=True),
            )
            for band, places in members_of(pd.Categorical(bands)).items()
        }


def audit_black_box(audit_data: AuditData, audit_config: AuditConfig) -> BlackBoxAudit:
    """Fit the surrogate if the log allows one, and compare the groups."""
    surrogate = try_surrogate(audit_data, features_for(audit_data, audit_config))
    return BlackBoxAudit.of(audit_data, audit_config, surrogate)


def _has_groups(audit_data: AuditData, grouping: Grouping) -> bool:
    return audit_data.population is not None and set(grouping.columns) <= set(audit_data.population.frame)


def group_labels(audit_data: AuditData, grouping: Grouping) -> pd.Categorical:
    """The log's cases and then the population's, so that both have the same bands and spellings."""
    frames = [comparable(audit_data.log.frame[list(grouping.columns)], "The log")]
    if audit_data.population and _has_groups(audit_data, grouping):
        frames.append(aligned(audit_data.population.frame, frames[0], audit_data.population_name)[0])
    return grouping.of(pd.concat(frames, ignore_index=True), audit_data.units)


def _distance(scores: np.ndarray, ranked: np.ndarray, own: np.ndarray, other: np.ndarray) -> ScoreDistance | None:
    return (
        tidp_distance(scores, ranked, own, other)
        if min(len(own), len(other)) >= ScoreDistance.FEWEST_IN_A_CELL
        else None
    )


def why_no_error_rates(cases: AuditCases, accepted: np.ndarray) -> str:
    """Say why no error rates can be given, or give "" if they can."""
    if not cases.is_known.any():
        return "No true outcomes were given."
    if (~accepted).any() and accepted.any() and cases.is_known[~accepted].mean() < cases.is_known[accepted].mean() / 2:
        return (
            "Outcomes are known only, or mostly, for those who were accepted. Nobody knows how the refused would have "
            "fared, so any rate of errors would be biased."
        )
    return ""


def _chance_of_such_a_sample(codes: np.ndarray, sampled: int) -> float:
    """Give the chance that a sample differs this much from the rest, by Fisher's test with Bonferroni's bound."""
    totals = np.bincount(codes)
    own, law = np.bincount(codes[:sampled], minlength=len(totals)), (len(codes), totals, sampled)
    tails = np.minimum(scipy.stats.hypergeom.cdf(own, *law), scipy.stats.hypergeom.sf(own - 1, *law))
    return float(2 * len(totals) * tails.min())


def share(marks: np.ndarray) -> Estimate:
    return wilson(int(marks.sum()), len(marks)) if len(marks) >= ScoreDistance.FEWEST_IN_A_CELL else UNKNOWN
