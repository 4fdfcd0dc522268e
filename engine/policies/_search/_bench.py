"""The rows that all candidates and baselines share, and how a model is measured on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from engine._intervals import UNKNOWN, Estimate, Share, mean_estimate, wilson
from engine.costs._costs import worth_of_a_miss
from engine.costs._prices import Prices
from engine.costs._sweep import Sweep
from engine.costs._tally import Counts, design_effects
from engine.errors import InputError
from engine.fairness._comparisons import widest_gap
from engine.fairness._disparity import disparity
from engine.fairness._outcomes import CAUGHT, FALSE_ALARMS, rate_shares
from engine.fairness._outcomes import FLAGGED as FLAG_RATE
from engine.fairness._probe import Probe
from engine.fairness._stability import COMBINED, explanations, stability
from engine.models._calibration import calibrate
from engine.models._encoding import Encoder
from engine.models._fair_training import Slopes, fair_weights
from engine.models._model import Layers, Model
from engine.models._training import fit
from engine.policies._audit import encoded_predictor, risks_from_matrix
from engine.policies._rows import highest
from engine.policies._scorers import Scorer
from engine.policies._search._results import ACCURACY, AUC, COST, F1, FLAGGED, GESD, ODDS, PARITY, Figures, Wishes


@dataclass(frozen=True, eq=False)
class Part:
    matrix: np.ndarray  # by row; the rest is by case
    case_of_row: np.ndarray
    positions: np.ndarray
    events: np.ndarray
    groups: np.ndarray  # -1 outside the groups that are compared
    prices: Prices
    ids: np.ndarray | None = None  # where a person has several cases

    @property
    def rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix, with each row's outcome and group."""
        return self.matrix, self.events[self.case_of_row], self.groups[self.case_of_row]

    def by_case(self, values: np.ndarray) -> np.ndarray:
        return highest(values, self.case_of_row)

    def deciding_rows(self, margins: np.ndarray) -> np.ndarray:
        """Each case's highest row."""
        if len(margins) == len(self.events):
            return np.arange(len(margins))
        rows, found = (
            np.flatnonzero(margins == self.by_case(margins)[self.case_of_row]),
            np.zeros(len(self.events), int),
        )
        found[self.case_of_row[rows]] = rows
        return found

    def on_rows(self, by_case: Slopes) -> Slopes:
        """A loss on the cases' margins, as one on the rows'."""

        def slopes(margins: np.ndarray) -> np.ndarray:
            found, rows = np.zeros(len(margins)), self.deciding_rows(margins)
            found[rows] = by_case(margins[rows])
            return found

        return slopes


@dataclass(frozen=True, eq=False)
class Exam:
    part: Part
    probe: Probe | None  # None where a group has too few cases
    audited_groups: np.ndarray


@dataclass(frozen=True, eq=False)
class Decider:
    """A model and its rule."""

    risks: Callable[[np.ndarray], np.ndarray]  # from encoded rows
    flags: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from risks and groups: each case's chance of a flag


@dataclass(frozen=True, eq=False)
class Bench:
    wishes: Wishes
    groups: list[str]
    encoder: Encoder
    train: Part
    validation: Exam
    test: Exam | None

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
        if COST in self.wishes.objectives and (worth := worth_of_a_miss(self.wishes.terms.costs)):
            cuts.append(-np.log(worth))
        risks = risks_from_matrix(self.scorer("", self.logistic()))(self.train.matrix)
        margins = logit(self.train.by_case(risks).clip(1e-12, 1 - 1e-12))
        low, high = (np.clip([min(cuts), max(cuts)], *np.quantile(margins, [0.01, 0.999])) - margins.mean()) / (
            margins.std() or 1
        )
        return low, high

    def scorer(self, name: str, layers: Layers) -> Scorer:
        """Calibrated on the training rows, so that a saved threshold reads as a risk."""
        model = Model(self.encoder, layers)
        margins = self.train.by_case(model.margins_of(self.train.matrix))
        return Scorer(name, model, calibrate("platt", margins, self.train.events, are_probabilities=False))

    def measure(self, decider: Decider, exam: Exam) -> tuple[Figures, float]:
        """With GESD's p-value."""
        part = exam.part
        risks = part.by_case(decider.risks(part.matrix))
        flags = decider.flags(risks, part.groups).astype(float)
        whole = _counts(part.events, flags)
        overall = _shares(part, flags, np.ones(len(flags), bool))
        by_group = [_shares(part, flags, own) for own in part.groups == np.arange(len(self.groups))[:, None]]
        odds = [widest_gap([each[rate] for each in by_group]) for rate in (CAUGHT, FALSE_ALARMS)]
        informed = overall[CAUGHT].estimate.minus(overall[FALSE_ALARMS].estimate)
        overlap = wilson(whole.caught, whole.flagged + whole.missed)
        costs = part.prices.expected(part.events, flags)
        costs, (gesd, p_value) = costs[~np.isnan(costs)], self._gesd(decider, exam)
        return {
            AUC: Sweep.of(part.events, risks).auc,
            ACCURACY: Estimate(*((1 + each) / 2 for each in vars(informed).values())),
            F1: Estimate(*(2 * each / (1 + each) for each in vars(overlap).values())),
            FLAGGED: overall[FLAG_RATE].estimate,
            PARITY: widest_gap([each[FLAG_RATE] for each in by_group]),
            ODDS: max(odds, key=lambda gap: gap.value) if all(gap.is_known for gap in odds) else UNKNOWN,
            GESD: Estimate(gesd, np.nan, np.nan),
            COST: mean_estimate(costs, (costs.min(), costs.max())) if len(costs) else UNKNOWN,
        }, p_value

    def _gesd(self, decider: Decider, exam: Exam) -> tuple[float, float]:
        if exam.probe is None:
            return np.nan, np.nan
        values = explanations(exam.probe, encoded_predictor(self.encoder, decider.risks, exam.probe.coding), "batched")
        try:
            combined = stability(values, normalised=True).by_explainer[COMBINED]
        except InputError:  # a constant model, which a guard rejects
            return np.nan, np.nan
        found = disparity(combined, exam.audited_groups, exam.probe.blanks)
        return found.value, found.p_value


def _shares(part: Part, flags: np.ndarray, own: np.ndarray) -> dict[str, Share]:
    events, ids = part.events[own], None if part.ids is None else part.ids[own]
    effects = design_effects(events, flags[own] >= 0.5, ids)
    return rate_shares(replace(_counts(events, flags[own]), design_effects=effects))


def _counts(events: np.ndarray, flags: np.ndarray) -> Counts:
    caught, alarms = float(flags[events].sum()), float(flags[~events].sum())
    return Counts(caught, events.sum() - caught, alarms, (~events).sum() - alarms)
