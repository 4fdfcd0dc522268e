"""The rows that all candidates and baselines share, and how a model is measured on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logit

from engine.analyses.groups import drawn_cases, encoded_predictor, risks_from_matrix
from engine.analyses.search._pareto import Figures, Objective, SearchConfig
from engine.analyses.thresholds import (
    FEWEST_TO_TRAIN,
    Analysis,
    Role,
    Rows,
    Scorer,
    case_costs_in,
    check_features,
    highest,
    lacks_a_cost,
    named_groups,
    varies_within,
)
from engine.costs import (
    DecisionOutcomes,
    DecisionRule,
    GroupThresholds,
    Limits,
    PerCaseCosts,
    ThresholdSweep,
    cost_ratio,
    limited_cut,
)
from engine.errors import InputError
from engine.fairness import (
    COMBINED,
    FEW,
    GAP_RATES,
    PerturbationDesign,
    Perturbations,
    count_people,
    disparity,
    explanations,
    gap_between,
    stability,
)
from engine.intervals import UNKNOWN, Estimate, wilson
from engine.models import Encoder, Gradients, Layers, Model, calibrate, encoded, fair_weights, fit, lots
from engine.tables import members_of
from engine.wording import named

MOST_ROWS = 20_000  # for each use; more would slow every candidate and change little
_VALIDATION_SHARE = 0.3
_FEW_MOVERS = 0.05  # separate thresholds cannot decide a case whose rows are in different groups
_AUDITED_ROWS = 200
_CUT_RANGE = 0.3  # in log odds


@dataclass(frozen=True, eq=False)
class EncodedRows:
    matrix: np.ndarray  # by row; the rest is by case
    case_of_row: np.ndarray
    positions: np.ndarray
    events: np.ndarray
    groups: np.ndarray  # -1 outside the groups that are compared
    case_costs: PerCaseCosts
    ids: np.ndarray | None = None  # where a person has several cases

    @property
    def rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix, with each row's outcome and group."""
        return self.matrix, self.events[self.case_of_row], self.groups[self.case_of_row]

    def outcomes(self, flags: np.ndarray) -> DecisionOutcomes:
        return DecisionOutcomes(self.events, flags.astype(np.int8), self.case_costs, ids=self.ids)

    def risks(self, scorer: Scorer) -> np.ndarray:
        return self.by_case(risks_from_matrix(scorer)(self.matrix))

    def counting_for(self, rate: str) -> np.ndarray:
        """Give the groups, with -1 for the cases that are not in a rate's denominator."""
        return self.groups if rate == "flag_rate" else np.where(self.events == (rate == "sensitivity"), self.groups, -1)

    def by_case(self, values: np.ndarray) -> np.ndarray:
        return highest(values, self.case_of_row)

    def deciding_rows(self, margins: np.ndarray) -> np.ndarray:
        """Find each case's highest row."""
        if len(margins) == len(self.events):
            return np.arange(len(margins))
        rows, found = (
            np.flatnonzero(margins == self.by_case(margins)[self.case_of_row]),
            np.zeros(len(self.events), int),
        )
        found[self.case_of_row[rows]] = rows
        return found

    def on_rows(self, by_case: Gradients) -> Gradients:
        """A loss on the cases' margins, as one on the rows'."""

        def gradients(margins: np.ndarray) -> np.ndarray:
            found, rows = np.zeros(len(margins)), self.deciding_rows(margins)
            found[rows] = by_case(margins[rows])
            return found

        return gradients


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    part: EncodedRows
    perturbations: Perturbations | None  # None where a group has too few cases
    audited_groups: np.ndarray


@dataclass(frozen=True, eq=False)
class Division:
    """An analysis's rows in the roles that they have in a search, with the groups that are large enough to compare."""

    roles: np.ndarray
    train: Rows
    validation: Rows
    test: Rows
    groups: list[str]
    too_small: list[str]
    codes: np.ndarray  # by row of the table; -1 outside `groups`
    named: GroupThresholds | None  # the same groups, as a rule can carry them


@dataclass(frozen=True, eq=False)
class Evaluator:
    search_config: SearchConfig
    groups: list[str]
    named: GroupThresholds | None
    encoder: Encoder
    train: EncodedRows
    validation: EvaluationSet
    test: EvaluationSet | None

    def logistic(self, reweighing: float = 0) -> Layers:
        matrix, events, groups = self.train.rows
        layers = fit("logistic", matrix, events, weights=fair_weights(events, groups, reweighing))
        assert isinstance(layers, Layers)
        return layers

    @cached_property
    def cuts(self) -> tuple[float, float]:
        """The thresholds to try, in standard deviations of a model's margins.

        On costs, they lie around the plain model's threshold. For FEU they are its 35% and 65%, with both outcomes
        weighed the same, and reach the cost formula's if cost is an objective.
        """
        plain = self.scorer("", self.logistic())
        cuts = list(logit([0.35, 0.65]) + logit(self.train.events.mean()))
        if self.search_config.is_on_costs:
            cuts = list(logit(np.clip(self.threshold(plain), 1e-6, 1 - 1e-6)) + np.array([-_CUT_RANGE, _CUT_RANGE]))
        elif Objective.COST in self.search_config.objectives and (
            worth := cost_ratio(self.search_config.settings.costs)
        ):
            cuts.append(-np.log(worth))
        margins = logit(self.train.risks(plain).clip(1e-12, 1 - 1e-12))
        ends = np.clip([min(cuts), max(cuts)], *np.quantile(margins, [0.01, 0.999]))
        low, high = (ends - margins.mean()) / (margins.std() or 1)
        return low, high

    @property
    def limits(self) -> Limits:
        """The user's, but that a tie is never split. FEU has none."""
        limits = self.search_config.settings.limits if self.search_config.is_on_costs else Limits()
        return replace(limits, capacity=limits.capacity and replace(limits.capacity, split_ties=False))

    @property
    def acting_risk(self) -> float:
        """The risk from which a flag pays. FEU weighs both outcomes the same, which makes it the average risk."""
        if not self.search_config.is_on_costs:
            return float(self.train.events.mean())
        return self.train.case_costs.average(self.train.events).threshold

    def threshold(self, scorer: Scorer, wish: float | None = None) -> float:
        """Give the threshold nearest to a wish, by default `acting_risk`, that keeps the limits if any does."""
        part, wish = self.validation.part, float(f"{self.acting_risk if wish is None else wish:.3g}")
        try:
            return limited_cut(ThresholdSweep.of(part.events, part.risks(scorer)), self.limits, wish)[0]
        except InputError:
            return wish

    def scorer(self, name: str, layers: Layers) -> Scorer:
        """Calibrate a model on the training rows, so that a saved threshold reads as a risk."""
        model = Model(self.encoder, layers)
        margins = self.train.by_case(model.margins_of(self.train.matrix))
        return Scorer(name, model, calibrate("platt", margins, self.train.events, are_probabilities=False))

    def measure(self, scorer: Scorer, rule: DecisionRule, evaluation_set: EvaluationSet) -> tuple[Figures, float]:
        """Measure a model and its rule on one set of rows, and give the figures with GESD's p-value."""
        part, (gesd, p_value) = evaluation_set.part, self._gesd(scorer, evaluation_set)
        risks = part.risks(scorer)
        outcomes = part.outcomes(rule.flags(risks, risks, part.case_costs, part.groups))
        figures = figures_of(outcomes, risks, part.groups, len(self.groups))
        return figures | {Objective.GESD: Estimate(gesd, np.nan, np.nan)}, p_value

    def broken_limits(self, scorer: Scorer, rule: DecisionRule) -> list[str]:
        part = self.validation.part
        flags = rule.flags(risks := part.risks(scorer), risks, part.case_costs, part.groups)
        broken = self.limits.broken_by((flags & part.events).sum(), flags.sum(), part.events.sum(), len(flags))
        return [name for name, is_broken in broken.items() if is_broken]

    def _gesd(self, scorer: Scorer, evaluation_set: EvaluationSet) -> tuple[float, float]:
        if (perturbations := evaluation_set.perturbations) is None:
            return np.nan, np.nan
        predictor = encoded_predictor(self.encoder, risks_from_matrix(scorer), perturbations.coding)
        try:
            combined = stability(explanations(perturbations, predictor, "batched"), normalised=True).by_explainer[
                COMBINED
            ]
        except InputError:  # a constant model, which a guard rejects
            return np.nan, np.nan
        found = disparity(combined, evaluation_set.audited_groups, perturbations.blanks)
        return found.value, found.p_value


def figures_of(outcomes: DecisionOutcomes, scores: np.ndarray, codes: np.ndarray, group_count: int) -> Figures:
    """Measure all that needs no explanations. `codes` are the cases' groups."""
    whole, by_group = outcomes.counts, [outcomes.at(np.flatnonzero(codes == code)) for code in range(group_count)]

    informed = whole.sensitivity.minus(whole.share("false_alarm_rate").estimate)
    overlap = wilson(whole.caught, whole.flagged + whole.missed)
    if outcomes.weights:  # Wilson's interval takes counts
        overlap = Estimate(overlap.value, np.nan, np.nan)
    return {
        Objective.AUC: ThresholdSweep.of(outcomes.events, scores, outcomes.weights).auc_of(
            outcomes.events, scores, outcomes.weights, outcomes.ids
        ),
        Objective.ACCURACY: Estimate(*((1 + each) / 2 for each in informed.numbers)),
        Objective.F1: Estimate(*(2 * each / (1 + each) for each in overlap.numbers)),
        Objective.FLAGGED: whole.flag_rate,
        Objective.MISSED: whole.share("missed").estimate,
        Objective.GESD: UNKNOWN,
        Objective.COST: outcomes.cost,
    } | {gap: gap_between(by_group, gap) for gap in GAP_RATES}


def check_searchable(analysis: Analysis, search_config: SearchConfig) -> None:
    if not search_config.is_on_costs:
        check_features(search_config.features)
    if search_config.features and analysis.config.outcome.is_weighted:
        raise InputError(
            "The search cannot train models on censored outcomes, sampling weights or a case-control sample. Search "
            "without features, for remedies on the score in use."
        )


def divide(analysis: Analysis, search_config: SearchConfig) -> Division:
    """Divide the rows for a search. The analysis's test rows stay its own."""
    table, rows, seed = analysis.table, analysis.rows, search_config.random_state
    if columns := search_config.settings.cost_columns:
        is_priced = ~lacks_a_cost(table.frame, columns)[rows.positions]
    else:
        is_priced = np.ones(len(rows), bool)
    labels = search_config.grouping.of(table.frame, table.units)
    roles = _roles(analysis, labels.codes[rows.positions], seed) if search_config.features else analysis.roles
    train, validation, test = (rows.at((roles == role) & is_priced) for role in (Role.TRAIN, Role.CHOOSE, Role.TEST))
    if search_config.features:
        train, validation, test = (_at_most(own, seed) for own in (train, validation, test))
    sizes = [_people_by_group(own, labels) for own in (validation, train if search_config.features else validation)]
    compared = [name for name in labels.categories if sizes[0][name] >= FEW and sizes[1][name]]
    too_small = [name for name in labels.categories if name not in compared]
    if len(compared) < 2:
        cause = f"There are fewer in {named(too_small)}" if too_small else "There is only one group"
        raise InputError(
            f"A search needs two groups with at least {FEW} cases each among the {len(validation):,} rows that it is "
            f"judged on. {cause}. Choose broader groups, or bring more rows."
        )
    codes = labels.set_categories(compared).codes.astype(int)
    is_moving = analysis.rows.one_decision and (
        varies_within(codes[analysis.rows.positions], analysis.rows.cases()[1]).mean() > _FEW_MOVERS
    )
    groups = None if is_moving else named_groups(table, search_config.grouping, compared)
    division = Division(roles, train, validation, test, compared, too_small, codes, groups)
    _check_outcomes(division, search_config)
    return division


def prepare(analysis: Analysis, search_config: SearchConfig, division: Division) -> Evaluator:
    """Encode the rows on which new models are trained and measured."""
    frame, train = analysis.table.frame, division.train
    features = frame[list(search_config.features)]
    encoder = encoded(features.iloc[train.positions])[0]

    def part(own: Rows) -> EncodedRows:
        firsts, case_of_row = own.cases()
        at, settings = own.positions[firsts], search_config.settings
        return EncodedRows(
            np.ascontiguousarray(encoder.encode(features.iloc[own.positions])),
            case_of_row,
            at,
            own.events[firsts],
            division.codes[at],
            case_costs_in(frame.iloc[at], settings.costs, settings.cost_columns),
            own.units[firsts] if count_people(own.units) < len(firsts) else None,
        )

    validation, test = (
        _evaluation_set(part(own), features, train, division.groups, search_config) if len(own) else None
        for own in (division.validation, division.test)
    )
    assert validation
    evaluator = Evaluator(search_config, division.groups, division.named, encoder, part(train), validation, test)
    _ = evaluator.cuts  # once, before the evaluator is copied to other processes
    return evaluator


def _people_by_group(rows: Rows, labels: pd.Categorical) -> pd.Series:
    firsts = rows.cases()[0]
    return pd.Series(rows.units[firsts]).groupby(labels[rows.positions[firsts]], observed=False).nunique()


def _roles(analysis: Analysis, groups: np.ndarray, seed: int) -> np.ndarray:
    roles, rows = analysis.roles, analysis.rows
    if (roles == Role.TRAIN).any():
        return np.where(roles == Role.CALIBRATE, Role.CHOOSE, roles).astype(np.int8)
    free, roles = roles != Role.TEST, roles.copy()
    strata = 2 * (groups[free].astype(int) + 1) + rows.events[free]
    roles[free] = np.where(
        lots(rows.units[free], strata, (seed, Role.CHOOSE)) < _VALIDATION_SHARE, Role.CHOOSE, Role.TRAIN
    )
    return roles


def _at_most(rows: Rows, seed: int) -> Rows:
    if len(rows) <= MOST_ROWS:
        return rows
    return rows.at(lots(rows.units, rows.events, (seed,)) < MOST_ROWS / len(rows))


def _evaluation_set(
    part: EncodedRows, features: pd.DataFrame, train: Rows, groups: list[str], search_config: SearchConfig
) -> EvaluationSet:
    audited = part.groups
    if part.ids is not None:  # GESD's test takes its cases as independent
        audited = np.where(pd.DataFrame({"id": part.ids, "group": audited}).duplicated(), -1, audited)
    members = members_of(pd.Categorical.from_codes(audited, groups))
    if len(members) < len(groups) or min(map(len, members.values())) < 2:
        return EvaluationSet(part, None, np.empty(0))
    drawn, codes = drawn_cases(members, max(_AUDITED_ROWS // len(groups), 10), search_config.random_state)
    design = PerturbationDesign(copies=5, neighbours=2_000, background=8, random_state=search_config.random_state)
    cases, reference = features.iloc[part.positions[drawn]], features.iloc[train.positions]
    return EvaluationSet(
        part, Perturbations.of(cases, reference, design, protected=search_config.grouping.columns), codes
    )


def _check_outcomes(division: Division, search_config: SearchConfig) -> None:
    parts = [division.validation, *([division.train] if search_config.features else [])]
    if min(np.bincount(part.events[part.cases()[0]], minlength=2).min() for part in parts) < FEWEST_TO_TRAIN:
        raise InputError(
            f"A search needs at least {FEWEST_TO_TRAIN} cases with the event and {FEWEST_TO_TRAIN} without, both to "
            "train on and to judge by. Bring more rows."
        )
    one_sided = [
        name
        for code, name in enumerate(division.groups)
        if any(len(np.unique(part.events[division.codes[part.positions] == code])) < 2 for part in parts)
    ]
    if one_sided and (gaps := set(search_config.objectives) & set(GAP_RATES) - {Objective.PARITY}):
        raise InputError(
            f"The {gaps.pop().lower()} cannot be an objective, because all cases of {named(one_sided)} have the same "
            "outcome. Choose the parity gap, or leave the group out."
        )
