"""The measures against independent routes, and their answers to bad input. All the cases are synthetic."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from engine.costs import Costs, cost_curve
from engine.errors import InputError
from engine.fairness import group_rates
from engine.validation import validate

COSTS = Costs(false_positive=1, false_negative=3)


def scored(count=1500, seed=0):
    rng = np.random.default_rng(seed)
    margins = rng.normal(-1, 1.2, count)
    return rng.random(count) < expit(margins), expit(0.3 + 1.4 * margins), rng.uniform(0.2, 5, count)


def followed(count=1500, seed=0, *, by_risk=0.0):
    """Statuses, risks by time 1, times, and the outcomes that censoring hides."""
    rng = np.random.default_rng(seed)
    margins = rng.normal(0, 1, count)
    hazards = 0.5 * np.exp(margins)
    events, leaving = rng.exponential(1 / hazards), rng.exponential(1.4 * np.exp(-by_risk * margins))
    return (events <= leaving).astype(int), -np.expm1(-hazards), np.minimum(events, leaving), events <= 1


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_measures_are_scikit_learns(is_weighted):
    events, risks, weights = scored()
    weights = weights if is_weighted else np.ones(len(events))
    estimates = validate(events, risks, sample_weight=weights if is_weighted else None).metrics["estimate"]
    line = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(risks)[:, None], events, sample_weight=weights)
    expected = {
        "auc": roc_auc_score(events, risks, sample_weight=weights),
        "brier": brier_score_loss(events, risks, sample_weight=weights),
        "observed_expected": (weights @ events) / (weights @ risks),
        "calibration_slope": line.coef_.item(),
        "calibration_intercept": brentq(lambda shift: weights @ (events - expit(shift + logit(risks))), -5, 5),
    }
    assert estimates[list(expected)].to_dict() == pytest.approx(expected, abs=1e-5)


def test_doubling_every_logit_halves_the_slope():
    events, risks, _ = scored()
    risks = expit(logit(risks) / 2)
    slopes = (validate(events, expit(factor * logit(risks)))["calibration_slope"].value for factor in (1, 2))
    assert next(slopes) == pytest.approx(2 * next(slopes))


def test_the_curve_follows_a_bent_truth():
    rng = np.random.default_rng(1)
    risks = rng.uniform(0.02, 0.9, 30_000)
    validation = validate(rng.random(len(risks)) < risks**2, risks)
    curve = validation.calibration_curve
    assert abs(curve["observed"] - curve["risk"] ** 2).max() < 0.025
    assert ((curve["low"] < curve["observed"]) & (curve["observed"] < curve["high"])).all()
    assert validation.ici == pytest.approx(np.mean(risks - risks**2), abs=0.01)


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
@given(st.integers(0, 50), st.sampled_from([1, 4, 50]))
def test_the_observed_risk_and_its_variance_are_kaplan_meiers_and_greenwoods(seed, steps):
    status, risks, times, _ = followed(300, seed)
    times = np.ceil(times * steps) / steps  # ties, also at the horizon
    validation = validate(status, np.full(len(risks), 0.4), time=times, horizon=1)
    survival = stats.ecdf(stats.CensoredData.right_censored(times, status == 0)).sf
    assert validation["observed"].value == pytest.approx(1 - survival.evaluate(1))
    ends, cases = survival.confidence_interval(), validation.cases
    error = (ends.high.evaluate(1) - ends.low.evaluate(1)) / 2 / stats.norm.ppf(0.975)
    assert cases.variance(cases.mean(cases.events)) == pytest.approx(error**2)


def test_a_competing_event_gives_the_aalen_johansen_risk():
    status, times = [1, 0, 2, 1, 0, 0], [1, 2, 3, 4, 6, 7]
    by_hand = 1 / 6 + (5 / 6) * (3 / 4) * (1 / 3)
    assert validate(status, [0.5] * 6, time=times, horizon=5)["observed"].value == pytest.approx(by_hand)


def test_censoring_that_depends_on_the_score_is_made_up_for():
    status, risks, times, truth = followed(40_000, by_risk=0.7)
    censored, whole = validate(status, risks, time=times, horizon=1), validate(truth, risks)
    plain = 1 - stats.ecdf(stats.CensoredData.right_censored(times, status == 0)).sf.evaluate(1)
    assert truth.mean() - plain > 0.04
    assert censored.metrics["estimate"][["observed", "auc"]].tolist() == pytest.approx(
        whole.metrics["estimate"][["observed", "auc"]].tolist(), abs=0.012
    )
    cheapest = cost_curve(status, risks, time=times, horizon=1).best(COSTS)
    assert cheapest.cost == pytest.approx(cost_curve(truth, risks).best(COSTS).cost, rel=0.05)
    assert cheapest.flagged == (risks >= cheapest.threshold).sum()


def test_censoring_is_estimated_within_the_groups_that_are_named():
    rng, site = np.random.default_rng(0), np.arange(20_000) % 2
    events, leaving = rng.exponential(np.where(site, 0.5, 4)), rng.exponential(np.where(site, 0.5, 20))
    arguments = {"time": np.minimum(events, leaving), "horizon": 1}
    within = validate(events <= leaving, np.full(len(site), 0.5), censoring_groups=site, **arguments)["observed"]
    assert within.low < (events <= 1).mean() < within.high
    assert validate(events <= leaving, np.full(len(site), 0.5), **arguments)["observed"].high < within.low


@given(st.integers(0, 99), st.sampled_from([1e-6, 1, 1e6]))
def test_whole_weights_estimate_as_repeated_rows_do_and_their_scale_changes_nothing(seed, scale):
    events, risks, _ = scored(120, seed)
    risks, repeats = risks.round(1), np.random.default_rng(seed).integers(0, 4, len(events))
    weighted = validate(events, risks, sample_weight=repeats * scale).metrics
    pd.testing.assert_frame_equal(weighted, validate(events, risks, sample_weight=repeats).metrics, atol=1e-6)
    repeated = events.repeat(repeats), risks.repeat(repeats)
    pd.testing.assert_series_equal(weighted["estimate"], validate(*repeated).metrics["estimate"], atol=1e-6)
    ours, theirs = cost_curve(events, risks, sample_weight=repeats), cost_curve(*repeated)
    assert ours.best(COSTS).cost == pytest.approx(theirs.best(COSTS).cost)
    np.testing.assert_allclose(*(curve.table[["true_positives", "ppv"]] for curve in (ours, theirs)), atol=1e-9)


def test_equal_weights_give_the_unweighted_intervals():
    events, risks, _ = scored()
    weights, groups = np.full(len(events), 40), np.arange(len(events)) % 3
    pairs = [
        (validate(events, risks, sample_weight=weights).metrics, validate(events, risks).metrics),
        (
            group_rates(events, risks > 0.3, groups=groups, sample_weight=weights),
            group_rates(events, risks > 0.3, groups=groups),
        ),
        (
            cost_curve(events, risks, sample_weight=weights).table.filter(like="pv"),
            cost_curve(events, risks).table.filter(like="pv"),
        ),
    ]
    for weighted, plain in pairs:
        pd.testing.assert_frame_equal(weighted, plain, atol=1e-6)


def test_a_case_control_sample_gives_the_ppv_of_bayes_rule_and_takes_its_prevalence_as_known():
    events, risks, _ = scored()
    validation = validate(events, risks, prevalence=0.02)
    row = validation.threshold_table([0.4]).iloc[0]
    caught, alarms = 0.02 * (risks[events] >= 0.4).mean(), 0.98 * (risks[~events] >= 0.4).mean()
    assert row["ppv"] == pytest.approx(caught / (caught + alarms))
    assert validation["observed"].numbers == pytest.approx((0.02, 0.02, 0.02))
    assert validation["auc"].numbers == pytest.approx(validate(events, risks)["auc"].numbers)


def test_a_paired_difference_has_the_spread_of_a_bootstrap():
    events, risks, weights = scored(600)
    rng = np.random.default_rng(0)
    other = expit(logit(risks) + rng.normal(0, 1, len(risks)))
    estimate, low, high = validate(events, risks, sample_weight=weights).compare(other).loc["auc"]

    def gap(rows):
        return np.subtract(
            *(roc_auc_score(events[rows], score[rows], sample_weight=weights[rows]) for score in (risks, other))
        )

    assert estimate == pytest.approx(gap(slice(None)))
    assert (high - low) / 3.92 == pytest.approx(
        np.std([gap(rng.integers(600, size=600)) for _ in range(300)]), rel=0.15
    )


def test_copies_of_a_person_add_no_precision():
    events, risks, _ = scored(400)
    copies = validate(events.repeat(5), risks.repeat(5), ids=np.arange(400).repeat(5)).metrics
    pd.testing.assert_frame_equal(copies, validate(events, risks).metrics, atol=0.01)


def test_the_cases_that_are_said_to_be_needed_reach_the_aim():
    needed = validate(*scored(400)[:2]).sample_size.loc["calibration_slope", "cases"]
    assert validate(*scored(int(needed), seed=1)[:2]).sample_size.loc["calibration_slope", "width"] == pytest.approx(
        0.2, rel=0.2
    )


def test_risks_of_0_and_1_give_finite_figures():
    events, risks, _ = scored()
    assert np.isfinite(validate(events, risks.round(1)).metrics).all(axis=None)


@pytest.mark.parametrize("events", [[0] * 40, [1] * 40, [0] * 20 + [1] * 20])
def test_what_cannot_be_estimated_is_nan_and_the_risk_keeps_its_interval(events):
    metrics = validate(events, np.linspace(0.1, 0.9, 40)).metrics
    assert np.isnan(metrics.loc["calibration_slope", "estimate"])
    assert metrics.loc["observed", "low"] < metrics.loc["observed", "high"]
    assert metrics.loc["observed_expected", "estimate"] == pytest.approx(np.mean(events) / 0.5)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"time": [1, -2, 3, 4], "horizon": 2}, "time cannot be negative"),
        ({"time": [1, 2, 3, 4], "horizon": 9}, "horizon"),
        ({"time": [1, 2, 3, 4], "horizon": 0}, "horizon"),
        ({"time": [1, 2, 3, 4]}, "horizon"),
        ({"time": [1, 2, 3], "horizon": 2}, "time 3"),
        ({"time": [1, 2, np.nan, 4], "horizon": 2}, "blank"),
        ({"y_true": [1, 3, 0, 0], "time": [1, 2, 3, 4], "horizon": 2}, "competing"),
        ({"sample_weight": [1, -1, 1, 1]}, "sample_weight cannot be negative"),
        ({"sample_weight": [0, 0, 0, 0]}, "sample_weight"),
        ({"y_score": [10, 20, 30, 40]}, "100"),
        ({"prevalence": 5}, "prevalence"),
    ],
)
def test_bad_input_is_refused_with_its_cause(wrong, cause):
    with pytest.raises(InputError, match=cause):
        validate(**{"y_true": [1, 0, 1, 0], "y_score": [0.9, 0.2, 0.6, 0.4]} | wrong)
