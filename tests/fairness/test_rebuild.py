from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import ot
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance
from sklearn.linear_model import LogisticRegression

from engine.errors import InputError, InputWarning
from engine.fairness import (
    Counterfactuals,
    Recourse,
    comparable,
    corrected_rate,
    ranks,
    ratio_of_means,
    reconstruct,
    tidp_distance,
    tied,
)
from engine.fairness._recast import Evidence, _linear, logistic, prototypes
from engine.fairness._surrogate import blend_weights


def evidence(refused, accepted, advice):
    refused, accepted, advice = (np.array(each, float).reshape(len(each), -1) for each in (refused, accepted, advice))
    decisions = np.repeat([False, True], [len(refused), len(accepted)])
    return Evidence(
        np.concatenate([refused, accepted]), decisions, advice, np.full(len(advice), Counterfactuals.UNTIED)
    )


def test_the_worked_example_on_a_line():
    own = evidence([0, 2], [6, 8], [4, 6])
    found = prototypes(own)
    np.testing.assert_allclose(
        [found.shares, found.means[:, 0], found.variances], [[1 / 6, 4 / 9], [5 / 3, 55 / 9], [1, 1]]
    )
    np.testing.assert_allclose(
        found(np.array([[3], [4], [5], [35 / 9]])), [0.167813, 0.550481, 0.87924, 0.5], atol=1e-6
    )
    lines = [_linear(own, label) for label in (None, 0.5, 1)]
    np.testing.assert_allclose([-line.intercept / line.weights[0] for line in lines], [4, 4.6091, 2.9964], atol=1e-3)


def test_the_worked_example_in_a_plane():
    found = prototypes(evidence([(0, 0), (0, 2)], [(4, 0), (4, 2), (7, 1)], [(2, 0), (3, 2)]))
    np.testing.assert_allclose(found.shares, [17 / 47, 13 / 43])
    np.testing.assert_allclose(found.means, [[0.904255, 1], [4.244186, 1]], atol=1e-6)
    np.testing.assert_allclose(found.variances, [1.032707, 1.763791], atol=1e-6)
    np.testing.assert_allclose(found(np.array([[2, 1], [3, 1]])), [0.247262, 0.624642], atol=1e-6)


@given(st.integers(0, 1000))
def test_the_closed_form_is_the_barycentre_on_the_transport_plan(seed):
    rng = np.random.default_rng(seed)
    clouds = [rng.normal(shift, 1, (rng.integers(2, 9), 3)) for shift in (0, 2, 1)]
    found = prototypes(evidence(*clouds))
    for cloud, share, mean, variance in zip(clouds, found.shares, found.means, found.variances, strict=False):
        plan = ot.emd(ot.unif(len(cloud)), ot.unif(len(clouds[2])), ot.dist(cloud, clouds[2]))
        atoms = ((1 - share) * cloud[:, None] + share * clouds[2]).reshape(-1, 3)
        np.testing.assert_allclose(plan.ravel() @ atoms, mean, atol=1e-9)
        assert plan.ravel() @ ((atoms - mean) ** 2).sum(axis=1) == pytest.approx(variance)


def test_our_logistic_regression_is_scikit_learns():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(80, 4)), rng.uniform(0.2, 1, 80)
    targets = rows[:, 0] + rng.normal(size=80) > 0
    peer = LogisticRegression(C=10, tol=1e-10, max_iter=1000).fit(rows, targets, weights)
    np.testing.assert_allclose(logistic(rows, targets, weights)(rows), peer.predict_proba(rows)[:, 1], atol=1e-5)


def test_the_worked_distances():
    scores, own = np.array([0.1, 0.2, 0.4, 0.7, 0.3, 0.6, 0.8, 0.9]), np.arange(4)
    for cell in (own, own[:2], own[2:]):
        found, halved = (tidp_distance(each, ranks(each), cell, cell + 4) for each in (scores, scores / 2))
        assert (found.raw, found.by_rank, halved.raw, halved.by_rank) == pytest.approx((0.3, 0.3125, 0.15, 0.3125))
        assert found.lead < 0


@given(st.lists(st.integers(0, 12), min_size=4, max_size=40), st.data())
def test_a_distance_is_scipys_and_its_rank_form_ignores_the_scale(values, data):
    scores = np.array(values) / 12
    own, other = np.split(np.arange(len(scores)), [data.draw(st.integers(1, len(scores) - 1))])
    found = tidp_distance(scores, ranks(scores), own, other)
    assert found.raw == pytest.approx(wasserstein_distance(scores[own], scores[other]), abs=1e-12)
    assert found.by_rank == pytest.approx(tidp_distance(scores**3, ranks(scores**3), other, own).by_rank)
    assert abs(found.lead) - 1e-12 <= found.by_rank <= 0.5 + 1e-12


def test_chance_is_exceeded_about_once_in_twenty():
    rng, own, other = np.random.default_rng(0), np.arange(20), np.arange(20, 60)
    draws = (rng.random(60) for _ in range(200))
    assert 3 <= sum(tidp_distance(each, ranks(each), own, other).exceeds_chance for each in draws) <= 20


def test_the_worked_weights_and_corrected_gap():
    weights = blend_weights(np.sqrt([[5.0, 6, 8]]), np.zeros(1))[0]
    np.testing.assert_allclose(weights, [0.705385, 0.259496, 0.035119], atol=1e-6)
    gap = corrected_rate(0.3, np.array([1, 1, -1] + [0] * 17)).minus(corrected_rate(0.5, np.array([-1] + [0] * 19)))
    assert (gap.value, gap.high - gap.value) == pytest.approx((-0.1, 0.238041), abs=1e-4)


def applicants(count, seed=0):
    """The lender accepts when income less debt, and 10 more for an owner, reaches 35."""
    rng = np.random.default_rng(seed)
    columns = {
        "income": rng.normal(50, 15, count),
        "debt": rng.normal(20, 8, count),
        "home": rng.choice(["own", "rent"], count),
    }
    cases = pd.DataFrame(columns, [f"A{number}" for number in range(count)])
    short = 35 - cases["income"] + cases["debt"] - 10 * (cases["home"] == "own")
    return cases, short <= 0, (cases["income"] + short + 0.1)[short > 0].to_frame("income")


@pytest.mark.parametrize(("method", "least"), [("blend", 0.97), ("metric", 0.92), ("recast", 0.75)])
def test_a_model_is_rebuilt_and_knows_how_well(method, least):
    cases, decisions, advice = applicants(100)
    untouched, (new, truth, _) = (cases.copy(), advice.copy()), applicants(2000, 1)
    found = reconstruct(cases, decisions, advice, method=method)
    assert (real := (found.predict(new) == truth).mean()) >= least
    assert found.fidelity == pytest.approx(real, abs=0.08)
    np.testing.assert_array_equal(found.score(new), reconstruct(cases, decisions, advice, method=method).score(new))
    assert cases.equals(untouched[0])
    assert advice.equals(untouched[1])


def test_changed_cells_whole_rows_and_other_spellings_agree():
    cases, decisions, advice = applicants(60)
    whole = cases.loc[advice.index].assign(income=advice["income"])
    retyped = whole.assign(home=whole["home"].str.upper()).rename(columns=str.title, index=str.lower).iloc[:, ::-1]
    first, *others = (reconstruct(cases, decisions, each).score(cases) for each in (advice, whole, retyped))
    np.testing.assert_allclose(others, [first, first])


def test_advice_does_not_leak_its_cases_decision():
    """Decisions by lot, with advice that nearly repeats the case: kept in training, it would give the answer away."""
    cases = applicants(200)[0]
    decisions = np.random.default_rng(5).random(200) < 0.5
    assert reconstruct(cases, decisions, cases[~decisions][["income"]] + 0.01).fidelity < 0.6


def test_one_persons_repeated_rows_are_held_out_together():
    cases = applicants(60)[0]
    decisions = np.random.default_rng(5).random(60) < 0.5
    repeated = pd.concat([cases, *[cases[decisions]] * 4])
    labels = np.append(decisions, np.ones(4 * decisions.sum(), bool))
    assert reconstruct(repeated, labels, cases[~decisions][["income"]] + 5).fidelity <= labels.mean() + 0.03


def test_unusable_advice_is_left_out_and_named():
    cases, decisions, advice = applicants(60)
    accepted, refused = cases.index[decisions][0], advice.index[0]
    extra = pd.DataFrame({"income": [1, 2, cases.loc[refused, "income"]]}, ["Z9", accepted, refused])
    with pytest.warns(InputWarning) as caught:
        found = reconstruct(cases, decisions, pd.concat([advice, extra]))
    for warning, part in zip(
        caught, ("not in the log (row Z9)", f"accepted (row {accepted})", "no change"), strict=True
    ):
        assert part in str(warning.message)
    np.testing.assert_allclose(found.score(cases), reconstruct(cases, decisions, advice).score(cases))


def test_with_under_three_counterfactuals_the_log_is_used_alone():
    cases, decisions, advice = applicants(60)
    np.testing.assert_allclose(*(reconstruct(cases, decisions, each).score(cases) for each in (advice[:2], None)))


def test_a_cases_counterfactuals_share_one_weight():
    cases, decisions, advice = applicants(60)
    own = reconstruct(cases, decisions, pd.concat([advice, advice[:1], advice[:1]]))._ensemble.evidence
    assert own.weights.sum() == pytest.approx(len(advice))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c, d, a: (c, np.arange(60) < 2), "at least 3 accepted and 3 refused"),
        (lambda c, d, a: (c, d[:10]), "60 rows and decisions 10"),
        (lambda c, d, a: (c, d.map({True: "yes", False: "no"})), "decisions"),
        (lambda c, d, a: (c, d, a.reset_index(drop=True)), "none of its ids"),
        (lambda c, d, a: (c, d, a.rename(columns={"income": "pay"})), "lacks “income”"),
        (lambda c, d, a: (c, d, a.assign(income="more")), "“income” must hold numbers"),
        (lambda c, d, a: (c.assign(income=np.inf), d), "“income” is infinite in row A0"),
        (lambda c, d, a: (c.assign(income=1, debt=1, home="own"), d), "nothing to learn from"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        reconstruct(*change(*applicants(60)))


def test_the_cost_of_recourse_is_the_cheapest_advice_in_standard_deviations():
    log = comparable(pd.DataFrame({"pay": [0, 4, 0, 4], "home": ["rent"] * 4, "age": [30, 40, 30, 40]}), "log")
    advice = pd.DataFrame({"pay": [6, 1, None], "home": [None, "own", None], "age": [None, None, 50]})
    given = tied(
        log, np.array([False, False, False, True]), pd.Series(range(4)), advice, pd.Series([0, 0, 1]), "advice"
    )
    found = Recourse.of(log, given, log, ["age"])
    np.testing.assert_allclose(found.costs, [1.5, 2, np.nan, np.nan])
    assert found.is_impossible.tolist() == [False, True, False, False]
    assert not ratio_of_means(np.ones(9), np.ones(50)).is_known
    assert ratio_of_means(np.full(10, 3.0), np.full(50, 2.0)).low == pytest.approx(1.5)


def test_advice_that_copies_an_accepted_case_does_not_give_its_decision_away():
    cases, rng = applicants(200)[0], np.random.default_rng(5)
    decisions = rng.random(200) < 0.5
    copies = cases[decisions].sample((~decisions).sum(), replace=True, random_state=0).set_axis(cases.index[~decisions])
    assert reconstruct(cases, decisions, copies).fidelity < 0.62


def test_a_rare_decision_survives_the_sample_of_a_large_log():
    cases = pd.DataFrame({"x": np.arange(30_000.0)})
    assert reconstruct(cases, cases["x"] < 12, method="metric")._ensemble.evidence.accepted.sum() == 12


@pytest.mark.parametrize(
    "form", [lambda day: date(2020, 1, 1) + timedelta(day), timedelta, Decimal, lambda day: day or pd.NA]
)
def test_numbers_and_dates_held_as_objects_keep_their_order(form):
    cases = pd.DataFrame({"x": pd.Series(map(form, range(100)), dtype=object)})
    found = reconstruct(cases, np.arange(100) >= 40)
    assert found.fidelity > 0.95
    assert found.score(pd.DataFrame({"x": [None]})).shape == (1,)


def test_scoring_takes_1_for_true_and_warns_of_a_new_level():
    cases = pd.DataFrame({"owns": [True, False] * 20})
    found = reconstruct(cases, cases["owns"])
    assert found.predict(pd.DataFrame({"owns": [1, 0]})).tolist() == [1, 0]
    with pytest.warns(InputWarning, match="“owns” holds “maybe”"):
        found.score(pd.DataFrame({"owns": ["maybe"]}))
