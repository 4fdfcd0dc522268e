"""The worked examples, and each formula against another route."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.simulators._trial_worlds import DOSING, REACTOR, dosing, reactor
from engine.trials import Actions, rows_needed
from engine.trials._budget import SafetyBudget, is_breach
from engine.trials._conformal import quantile
from engine.trials._gaussian_process import ActionPosterior, ArrayProcess
from engine.trials._safeopt import caution_of, choose, price_of_a_breach
from engine.trials._torch_process import TorchProcess

FOUR_DOSES = replace(DOSING.protocol, actions=Actions.checked(["a"], [0.3, 0.4, 0.5, 0.6]))


def test_the_worked_bound():
    scores = np.array([3, -1, 0, 0.5, 4, 1.5, 2, -2, 1])
    assert [quantile(scores, np.ones(9), np.ones(1), rate)[0] for rate in (0.2, 0.1, 0.05)] == [3, 4, np.inf]
    assert [is_breach(FOUR_DOSES, np.array([value, 0]), np.array([81])) for value in (81, 80.9)] == [False, True]


def test_the_worked_weights():
    scores = np.arange(1.0, 5)
    assert quantile(scores, np.array([4, 2, 2, 1]), np.array([1, 3]), 0.2).tolist() == [3, np.inf]
    assert quantile(scores, np.ones(4), np.ones(1), 0.2).tolist() == [4]


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=60), st.integers(1, 50), st.sampled_from([1e-12, 1, 1e9]))
def test_of_any_scores_left_out_in_turn_at_most_the_miss_rate_exceed_their_bound(values, percent, scale):
    scores, weights = np.array(values, float), np.full(len(values), scale)
    bounds = [quantile(np.delete(scores, at), weights[1:], weights[:1], percent / 100)[0] for at in range(len(scores))]
    assert 100 * (scores > bounds).sum() <= percent * len(scores)
    assert np.isfinite(bounds[0]) == (len(scores) - 1 >= rows_needed(percent / 100))


@given(st.lists(st.tuples(st.integers(-9, 9), st.floats(0.01, 100)), min_size=2, max_size=40), st.floats(0.01, 0.5))
def test_the_same_holds_by_weight(rows, rate):
    scores, weights = np.transpose(rows)
    bounds = [
        quantile(np.delete(scores, at), np.delete(weights, at), weights[[at]], rate)[0] for at in range(len(rows))
    ]
    assert weights[scores > bounds].sum() <= (rate + 1e-9) * weights.sum()


def test_the_worked_caution():
    def account(case, breaches, pending=0):
        return SafetyBudget(0.05, 200, case - 1, breaches, pending)

    prices = [price_of_a_breach(account(*each)) for each in ((1, 0), (1, 5), (200, 9), (200, 0))]
    assert prices == pytest.approx(5 * np.exp([0, 1.5, 0, -2.7]))
    assert (account(50, 7, 2).is_open, account(50, 7, 3).is_open) == (True, False)
    assert [caution_of(account(case, 1), "published") for case in (2, 12, 13)] == pytest.approx(
        [np.inf, np.inf, 2.2395], abs=1e-4
    )


@pytest.mark.parametrize("make", [TorchProcess, ArrayProcess])
def test_the_worked_process_and_safe_set(make):
    kernel = Actions.checked(["a"], [0.3, 0.4, 0.5, 0.6, 0, 1]).kernel(0.5)
    process = make(kernel, True)
    process.add(np.zeros(1), 2, 0, -1 / 4, 1 / 16)
    shift, variance = (each[:4] for each in process.at(np.zeros(1), 0))
    np.testing.assert_allclose(
        [80 + 4 * shift, 16 * variance], [[80, 79.6445, 79.289, 78.9744], [0, 0.1963, 0.711, 1.6314]], atol=1e-4
    )
    posterior = ActionPosterior(
        np.tile(80 + 4 * shift, (2, 1)), np.tile(16 * variance.clip(0), (2, 1)), np.ones(2), np.ones(2)
    )
    choice = choose(
        SafetyBudget(0.05, 200, 0, 0, 0), FOUR_DOSES, 0, np.ones(4, bool), np.array([78.5]), lambda: posterior
    )
    assert choice.reaches[0][1:] == pytest.approx(0.5 * np.sqrt(1 + np.array([0.1963, 0.711, 1.6314])), abs=1e-4)
    assert choice.is_safe.tolist() == [True, True, True, False]


@given(st.integers(0, 80), st.booleans(), st.booleans())
def test_the_numpy_process_is_gpytorchs(count, against_standard, are_named):
    rng = np.random.default_rng(count)
    kernel = Actions.on_a_grid({"a": list("xyz") if are_named else [1, 2, 4], "b": [0, 5, 9]}).kernel(0.5)
    processes = TorchProcess(kernel, against_standard), ArrayProcess(kernel, against_standard)
    for _ in range(count):
        seen = rng.random(3), *rng.integers(9, size=2), rng.normal(), rng.uniform(1e-4, 1)
        for process in processes:
            process.add(*seen)
    place = rng.random(3)
    for ours, theirs in zip(*(process.at(place, 4) for process in processes), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_a_probe_is_the_nearest_action_and_never_one_that_is_ruled_out():
    posterior = ActionPosterior(np.zeros((2, 4)), np.tile([0.0, 25, 100, 400], (2, 1)), np.ones(2), np.ones(2))
    account, allowed = SafetyBudget(0.05, 200, 0, 0, 0), np.array([True, False, True, True])
    choice = choose(account, FOUR_DOSES, 0, allowed, np.array([2]), lambda: posterior)
    assert (choice.action, choice.why) == (2, "probe")
    assert choose(replace(account, pending=1), FOUR_DOSES, 0, allowed, np.array([2]), lambda: posterior).action == 0


def test_the_simulators_worked_means():
    patient = pd.DataFrame({"Size": [0.5], "Kidney function": [0.5]})
    doses = [DOSING.protocol.standard.of(patient, DOSING.protocol.actions)[0], DOSING.protocol.actions.find(60)]
    np.testing.assert_allclose(
        np.array(dosing(patient)[0])[:, 0, doses], [[84.6274, 76.6557], [40, 57.1429]], atol=1e-4
    )
    settings = [REACTOR.protocol.actions.find(each) for each in ((160, 0.7), (180, 0.5))]
    found = np.array(reactor(pd.DataFrame({"Log minutes": [0, -1.0]}))[0])[:, [0, 1], settings]
    np.testing.assert_allclose(found, [[52.7169, 57.4807], [44.2242, 43.5451]], atol=1e-4)
