"""A risk score's validation: its measures with their intervals, and how many cases would make them precise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine.costs import ThresholdSweep
from engine.errors import InputError
from engine.intervals import UNKNOWN, Estimate, ShownAsTable, estimates_table, with_ends
from engine.outcomes import finite_numbers, given_ids, weighted_outcomes
from engine.validation._calibration import Calibration
from engine.validation._cases import ScoredCases
from engine.validation._decision_curve import Flagging, decision_curve

# The widths of 95% intervals that a validation aims for, after Riley and others (2021).
_AIMED_WIDTHS = {"auc": 0.1, "observed_expected": 0.2, "calibration_slope": 0.2}
_RATES = ("flag_rate", "sensitivity", "specificity", "ppv", "npv")


@dataclass(frozen=True, eq=False, repr=False)
class Validation(ShownAsTable):
    """Get one from `validate` or `StudyAnalysis.validation`."""

    FEW_EVENTS = 100

    cases: ScoredCases
    kept: np.ndarray | None = None  # marks the given rows that are cases, which those of weight 0 are not

    @cached_property
    def calibration(self) -> Calibration | None:
        """None if the score is not a probability."""
        return None if self.cases.risks is None else Calibration(self.cases, self.cases.risks)

    def _calibration_for(self, what: str) -> Calibration:
        if self.calibration is None:
            raise InputError(f"{what} needs risks, and this score is not a probability of the outcome. Calibrate it.")
        return self.calibration

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        estimates = {"observed": self.cases.observed, "auc": self.cases.auc}
        if (calibration := self.calibration) is None:
            return estimates
        return estimates | {
            "expected": self.cases.interval(calibration.expected).within(0, 1),
            "observed_expected": calibration.observed_expected,
            "calibration_intercept": calibration.intercept,
            "calibration_slope": calibration.slope,
            "brier": calibration.brier,
            "scaled_brier": calibration.scaled_brier,
        }

    def __getitem__(self, measure: str) -> Estimate:
        return self.estimates.get(measure, UNKNOWN)

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each measure, with its `estimate` and its 95% interval from `low` to `high`.

        The rows are `observed`, `auc`, `expected`, `observed_expected`, `calibration_intercept`, `calibration_slope`,
        `brier` and `scaled_brier`. What cannot be estimated, such as the AUC without any event, is NaN.
        """
        return estimates_table(self.estimates)

    table = metrics

    @property
    def calibration_curve(self) -> pd.DataFrame:
        """The smoothed `observed` risk at each stated `risk`, with its 95% band from `low` to `high`."""
        return self._calibration_for("A calibration curve").curve.copy()

    @property
    def ici(self) -> float:
        """The integrated calibration index: the mean distance between the calibration curve and the stated risk."""
        return self._calibration_for("The ICI").ici

    @cached_property
    def _risk_sweep(self) -> ThresholdSweep:
        cases, risks = self.cases, self._calibration_for("A decision curve").risks
        return cases.sweep if risks is cases.scores else ThresholdSweep.of(cases.events, risks, cases.given_weights)

    def decision_curve(self, thresholds: ArrayLike | None = None, *, harm: float = 0) -> pd.DataFrame:
        """Give the `net_benefit` of flagging from each risk threshold, and that of `treat_all`, by `threshold`.

        Parameters
        ----------
        thresholds : risks from 0 to under 1; by default 1% to 99%.
        harm : of getting the score, in events per case.
        """
        return decision_curve(self._risk_sweep, _risk_thresholds(thresholds), harm)

    def threshold_table(self, thresholds: ArrayLike) -> pd.DataFrame:
        """Give the `flag_rate`, `sensitivity`, `specificity`, `ppv`, `npv` and `net_benefit` at each risk threshold.

        Each has `_low` and `_high`.
        """
        risks, rows = self._calibration_for("A table of thresholds").risks, []
        for threshold in (cuts := _risk_thresholds(thresholds)):
            flagging = Flagging(self.cases, risks >= threshold)
            row = {name: number for rate in _RATES for name, number in _rate(flagging, rate).items()}
            rows.append(row | with_ends("net_benefit", flagging.net_benefit(threshold)))
        return pd.DataFrame(rows, pd.Index(cuts, name="threshold"))

    def differences(self, other: "Validation") -> dict[str, Estimate]:
        """Subtract another score's AUC and Brier score on the same cases. Both take this validation's weights."""
        cases, differences = self.cases, {}
        rival = Validation(replace(cases, scores=other.cases.scores, risks=other.cases.risks))
        if cases.has_both_outcomes:
            differences["auc"] = cases.interval(cases.linearised_auc.minus(rival.cases.linearised_auc))
        if self.calibration and rival.calibration:
            brier = self.calibration.linearised_brier.minus(rival.calibration.linearised_brier)
            differences["brier"] = cases.interval(brier)
        return differences

    def compare(self, other_score: ArrayLike) -> pd.DataFrame:
        """Subtract the `auc` and `brier` of other risks for the same cases, with paired intervals."""
        kept = np.ones(len(self.cases), bool) if self.kept is None else self.kept
        risks = _risks(finite_numbers("other_score", other_score, len(kept)), "other_score")[kept]
        return estimates_table(self.differences(Validation(replace(self.cases, scores=risks, risks=risks))))

    @property
    def sample_size(self) -> pd.DataFrame:
        """For the AUC, O:E and slope: the interval's `width`, the width aimed for, and the `cases` that would reach it.

        A width falls with the square root of the number of cases, if further ones are like these.
        """
        rows = {}
        for measure, aim in _AIMED_WIDTHS.items():
            estimate = self[measure]
            if self.cases.has_both_outcomes and math.isfinite(estimate.low):
                is_ratio = measure == "observed_expected"  # its width is taken as if it were 1
                width = math.log(estimate.high / estimate.low) if is_ratio else estimate.high - estimate.low
                rows[measure] = width, aim, math.ceil(len(self.cases) * (width / aim) ** 2)
        return pd.DataFrame.from_dict(rows, "index", columns=["width", "aim", "cases"])

    @property
    def _title(self) -> str:
        return f"Validation of {len(self.cases):,} cases, {self.cases.event_count:,} with the event"


def _rate(flagging: Flagging, name: str) -> dict[str, float]:
    return with_ends(name, getattr(flagging, name).estimate)


def _risk_thresholds(thresholds: ArrayLike | None) -> np.ndarray:
    try:
        cuts = np.arange(1, 100) / 100 if thresholds is None else np.atleast_1d(np.asarray(thresholds, float))
    except (TypeError, ValueError):
        cuts = np.array([np.nan])
    if cuts.ndim != 1 or not ((cuts >= 0) & (cuts < 1)).all():
        raise InputError("thresholds must be risks from 0 to under 1, such as [0.05, 0.1]. Divide percentages by 100.")
    return cuts


def _risks(scores: np.ndarray, name: str) -> np.ndarray:
    if len(outside := np.flatnonzero((scores < 0) | (scores > 1))):
        raise InputError(
            f"{name} must hold risks from 0 to 1, but position {outside[0]:,} holds {scores[outside[0]]:g}. Divide "
            "percentages by 100. For the AUC of points, use engine.costs.cost_curve."
        )
    return scores


def validate(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    prevalence: float | None = None,
    censoring_groups: ArrayLike | None = None,
    ids: ArrayLike | None = None,
) -> Validation:
    """Validate a risk score on cases that it was not fitted to. The arguments are matched by position.

    Parameters
    ----------
    y_true : 1 or True for the event. With `time`, 0 is censored and 2 is a competing event.
    y_score : the risk of the event, by the horizon if there is one. For the logit it is kept 1e-6 from 0 and 1.
    time, horizon : when each case's follow-up ended, and the time by which an event counts. Censoring is made up for
        by inverse probability weights, within bands of the score if it clearly depends on that.
    sample_weight : how many of the population each case stands for. Its scale does not matter.
    prevalence : the event's share of the population, for a case-control sample.
    censoring_groups : a group for each case, such as its site, if follow-up differs between them.
    ids : whose each row is, if a person has several.

    Returns
    -------
    Validation
    """
    events, weights, kept = weighted_outcomes(
        y_true,
        time=time,
        horizon=horizon,
        sample_weight=sample_weight,
        prevalence=prevalence,
        censoring_groups=censoring_groups,
    )
    risks = _risks(finite_numbers("y_score", y_score, len(kept)), "y_score")[kept]
    people = None if ids is None else given_ids(ids, len(kept))[kept]
    return Validation(ScoredCases(events, risks, risks, weights and weights.as_sample(risks), people), kept)
