"""The rows that all candidates and baselines share, and how a model is measured on them."""

from collections.abc import Callable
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
)
from engine.costs import ConfusionCounts, PerCaseCosts, ThresholdSweep, cost_ratio, design_effects
from engine.errors import InputError
from engine.fairness import (
    COMBINED,
    FEW,
    GroupMeasure,
    PerturbationDesign,
    Perturbations,
    count_people,
    disparity,
    explanations,
    rate_shares,
    stability,
    widest_gap,
)
from engine.intervals import UNKNOWN, Estimate, Share, mean_estimate, wilson
from engine.models import Encoder, Gradients, Layers, Model, calibrate, encoded, fair_weights, fit, lots
from engine.tables import members_of
from engine.wording import named

MOST_ROWS = 20_000  # for each use; more would slow every candidate and change little
_VALIDATION_SHARE = 0.3
_AUDITED_ROWS = 200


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
class Decider:
    """A model and its rule."""

    risks: Callable[[np.ndarray], np.ndarray]  # from encoded rows
    flags: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from risks and groups: each case's chance of a flag


@dataclass(frozen=True, eq=False)
class Evaluator:
    search_config: SearchConfig
    groups: list[str]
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

        They are those of the plain model's 35% and 65%. With cost as an objective, they reach the formula's too.
        """
        cuts = list(logit([0.35, 0.65]) + logit(self.train.events.mean()))
        if Objective.COST in self.search_config.objectives and (worth := cost_ratio(self.search_config.settings.costs)):
            cuts.append(-np.log(worth))
        risks = risks_from_matrix(self.scorer("", self.logistic()))(self.train.matrix)
        margins = logit(self.train.by_case(risks).clip(1e-12, 1 - 1e-12))
        low, high = (np.clip([min(cuts), max(cuts)], *np.quantile(margins, [0.01, 0.999])) - margins.mean()) / (
            margins.std() or 1
        )
        return low, high

    def scorer(self, name: str, layers: Layers) -> Scorer:
        """Calibrate a model on the training rows, so that a saved threshold reads as a risk."""
        model = Model(self.encoder, layers)
        margins = self.train.by_case(model.margins_of(self.train.matrix))
        return Scorer(name, model, calibrate("platt", margins, self.train.events, are_probabilities=False))

    def measure(self, decider: Decider, evaluation_set: EvaluationSet) -> tuple[Figures, float]:
        """Measure a model's objectives on one set of rows, and give them with GESD's p-value."""
        part = evaluation_set.part
        risks = part.by_case(decider.risks(part.matrix))
        flags = decider.flags(risks, part.groups).astype(float)
        whole = _counts(part.events, flags)
        overall = _shares(part, flags, np.ones(len(flags), bool))
        by_group = [_shares(part, flags, own) for own in part.groups == np.arange(len(self.groups))[:, None]]
        odds = [
            widest_gap([each[rate] for each in by_group])
            for rate in (GroupMeasure.SENSITIVITY, GroupMeasure.FALSE_POSITIVE_RATE)
        ]
        informed = overall[GroupMeasure.SENSITIVITY].estimate.minus(overall[GroupMeasure.FALSE_POSITIVE_RATE].estimate)
        overlap = wilson(whole.caught, whole.flagged + whole.missed)
        costs = part.case_costs.expected(part.events, flags)
        costs, (gesd, p_value) = costs[~np.isnan(costs)], self._gesd(decider, evaluation_set)
        return {
            Objective.AUC: ThresholdSweep.of(part.events, risks).auc,
            Objective.ACCURACY: Estimate(*((1 + each) / 2 for each in informed.numbers)),
            Objective.F1: Estimate(*(2 * each / (1 + each) for each in overlap.numbers)),
            Objective.FLAGGED: overall[GroupMeasure.FLAGGED].estimate,
            Objective.PARITY: widest_gap([each[GroupMeasure.FLAGGED] for each in by_group]),
            Objective.ODDS: max(odds, key=lambda gap: gap.value) if all(gap.is_known for gap in odds) else UNKNOWN,
            Objective.GESD: Estimate(gesd, np.nan, np.nan),
            Objective.COST: mean_estimate(costs, (costs.min(), costs.max())) if len(costs) else UNKNOWN,
        }, p_value

    def _gesd(self, decider: Decider, evaluation_set: EvaluationSet) -> tuple[float, float]:
        if evaluation_set.perturbations is None:
            return np.nan, np.nan
        values = explanations(
            evaluation_set.perturbations,
            encoded_predictor(self.encoder, decider.risks, evaluation_set.perturbations.coding),
            "batched",
        )
        try:
            combined = stability(values, normalised=True).by_explainer[COMBINED]
        except InputError:  # a constant model, which a guard rejects
            return np.nan, np.nan
        found = disparity(combined, evaluation_set.audited_groups, evaluation_set.perturbations.blanks)
        return found.value, found.p_value


def _shares(part: EncodedRows, flags: np.ndarray, own: np.ndarray) -> dict[str, Share]:
    events, ids = part.events[own], None if part.ids is None else part.ids[own]
    effects = design_effects(events, flags[own] >= 0.5, ids)
    return rate_shares(replace(_counts(events, flags[own]), design_effects=effects))


def _counts(events: np.ndarray, flags: np.ndarray) -> ConfusionCounts:
    caught, alarms = float(flags[events].sum()), float(flags[~events].sum())
    return ConfusionCounts(caught, events.sum() - caught, alarms, (~events).sum() - alarms)


def check_searchable(analysis: Analysis) -> None:
    if analysis.config.outcome.is_weighted:
        raise InputError(
            "The search cannot take censored outcomes, sampling weights or a case-control sample, because its models "
            "and objectives count every case alike. Set up an analysis with a yes-or-no outcome and no weights for it."
        )


def prepare(analysis: Analysis, search_config: SearchConfig) -> tuple[Evaluator, np.ndarray, list[str]]:
    """Divide the rows for a search, and give the evaluator, each row's role, and the groups too small to compare.

    The analysis's test rows stay its own.
    """
    frame, rows, seed = analysis.table.frame, analysis.rows, search_config.random_state
    check_features(search_config.features)
    labels = search_config.grouping.of(frame, analysis.table.units)
    roles = _roles(analysis, labels.codes[rows.positions], seed)
    train, validation, test = (_at_most(rows.at(roles == role), seed) for role in (Role.TRAIN, Role.CHOOSE, Role.TEST))
    sizes = [_people_by_group(each, labels) for each in (validation, train)]
    compared = [name for name in labels.categories if sizes[0][name] >= FEW and sizes[1][name]]
    too_small = [name for name in labels.categories if name not in compared]
    if len(compared) < 2:
        cause = f"There are fewer in {named(too_small)}" if too_small else "There is only one group"
        raise InputError(
            f"A search needs two groups with at least {FEW} cases each among the rows that it is judged "
            f"on, about a fifth of the table. {cause}. Choose broader groups, or bring more rows."
        )
    codes, features = labels.set_categories(compared).codes.astype(int), frame[list(search_config.features)]
    encoder = encoded(features.iloc[train.positions])[0]

    def part(own: Rows) -> EncodedRows:
        firsts, case_of_row = own.cases()
        at, settings = own.positions[firsts], search_config.settings
        matrix = np.ascontiguousarray(encoder.encode(features.iloc[own.positions]))
        return EncodedRows(
            matrix,
            case_of_row,
            at,
            own.events[firsts],
            codes[at],
            case_costs_in(frame.iloc[at], settings.costs, settings.cost_columns),
            own.units[firsts] if count_people(own.units) < len(firsts) else None,
        )

    evaluation_sets = [
        _evaluation_set(part(own), features, train, compared, search_config) if len(own) else None
        for own in (validation, test)
    ]
    assert evaluation_sets[0]
    evaluator = Evaluator(search_config, compared, encoder, part(train), evaluation_sets[0], evaluation_sets[1])
    _check_outcomes(evaluator)
    _ = evaluator.cuts  # once, before the evaluator is copied to other processes
    return evaluator, roles, too_small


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


def _check_outcomes(evaluator: Evaluator) -> None:
    judged = evaluator.validation.part
    if min(np.bincount(part.events, minlength=2).min() for part in (evaluator.train, judged)) < FEWEST_TO_TRAIN:
        raise InputError(
            f"A search needs at least {FEWEST_TO_TRAIN} cases with the event and {FEWEST_TO_TRAIN} without, both to "
            "train on and to judge by. Bring more rows."
        )
    one_sided = [
        name for code, name in enumerate(evaluator.groups) if len(set(judged.events[judged.groups == code])) < 2
    ]
    if one_sided and Objective.ODDS in evaluator.search_config.objectives:
        raise InputError(
            f"Equalised odds cannot be an objective, because all cases of {named(one_sided)} have the same outcome. "
            "Drop that objective, or leave the group out."
        )
