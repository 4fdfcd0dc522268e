"""One score of an analysis, validated as it was supplied, and what recalibrating it would do."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.analyses.thresholds import Analysis, OperatingPoint, Sample, Scorer, case_costs_in
from engine.intervals import UNKNOWN, Estimate
from engine.models import FOLDS, Model, Sigmoid, calibrate, folds
from engine.validation import ScoredCases, Validation

_FEWEST_TO_RECALIBRATE = 10
_ROUND_RISKS = np.array([0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90]) / 100
_CANDIDATES = 7


@dataclass(frozen=True, eq=False)
class Recalibration:
    """A logistic recalibration. Each case's new risk comes from a fit on the other folds."""

    line: Sigmoid  # fitted on all the cases
    after: Validation
    brier_change: Estimate


@dataclass(frozen=True, eq=False)
class ValidatedScore:
    analysis: Analysis
    sample: Sample

    @classmethod
    def of(cls, analysis: Analysis, score: str | None) -> "ValidatedScore":
        return cls(analysis, analysis.validation_sample(score))

    @property
    def name(self) -> str:
        return self.sample.scorer.name

    @property
    def is_trained_here(self) -> bool:
        return isinstance(self.sample.scorer.source, Model)

    @cached_property
    def supplied(self) -> Scorer:
        """The score without any calibration that the analysis added to a ready-made one."""
        scorer = self.sample.scorer
        return scorer if self.is_trained_here else replace(scorer, calibrator=None)

    @cached_property
    def validation(self) -> Validation:
        sample = self.sample
        if self.is_trained_here:
            risks = sample.held_out_risks
        else:  # the highest of a case's probabilities is not the probability of the case's event
            risks = None if len(sample) < len(sample.rows) else self.supplied.risks(sample.scores)
        return Validation(ScoredCases(sample.events, sample.scores, risks, sample.weights, sample.ids))

    @property
    def cases(self) -> ScoredCases:
        return self.validation.cases

    def flags(self, point: OperatingPoint) -> np.ndarray:
        """Mark the cases that a rule flags, before any review. One without its own cost is not flagged."""
        sample, settings = self.sample, point.settings
        columns = sample.columns(list(settings.cost_columns.values()))
        case_costs = case_costs_in(columns, settings.costs, settings.cost_columns)
        return point.rule.flags(sample.scores, sample.risks, case_costs, sample.groups_for(point.rule))

    @cached_property
    def candidate_thresholds(self) -> np.ndarray:
        """Choose a handful of round thresholds that span the scores, as they rise with the risk."""
        scores, risks = self.sample.scores, self.cases.risks
        if risks is not None:
            low, high = np.quantile(risks, [0.02, 0.995])
            inside = _ROUND_RISKS[(low < _ROUND_RISKS) & (high >= _ROUND_RISKS)]
            if len(inside) > 2:
                cuts = [self.supplied.threshold_for(risk, scores) for risk in inside]
                return np.array(cuts)[np.unique(np.linspace(0, len(cuts) - 1, _CANDIDATES).round().astype(int))]
        quantiles = np.quantile(scores, [0.25, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98], method="higher")
        digits = 1 - math.floor(math.log10(np.ptp(quantiles) or 1))
        return np.unique(quantiles if len(np.unique(scores)) < 30 else quantiles.round(digits))

    @cached_property
    def recalibration(self) -> Recalibration | None:
        """None for a model that was calibrated here, and where events are too few."""
        cases, sample, scorer = self.cases, self.sample, self.supplied
        if self.is_trained_here or min(cases.event_count, cases.other_count) < _FEWEST_TO_RECALIBRATE:
            return None
        stated, weights = scorer.stated(sample.scores), cases.weights.values

        def fitted_on(rows: np.ndarray | slice) -> Sigmoid:
            line = calibrate(
                "platt", stated[rows], cases.events[rows], are_probabilities=scorer.states_risks, weights=weights[rows]
            )
            assert isinstance(line, Sigmoid)
            return line

        risks = np.empty(len(cases))
        for held in folds(sample.rows.units[sample.firsts], cases.events, (self.analysis.config.random_state, FOLDS)):
            risks[held] = fitted_on(~held)(stated[held])
        after = Validation(replace(cases, risks=risks))
        return Recalibration(fitted_on(slice(None)), after, after.differences(self.validation).get("brier", UNKNOWN))
