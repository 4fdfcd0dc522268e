"""What every method of the library owes its caller."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from engine.costs import Costs, cost_curve
from engine.errors import InputError
from engine.fairness import gesd, group_rates, reconstruct
from engine.preferences import Elicitation
from engine.study import create_study
from engine.trials import Trial
from tests.cases import DOSES, past_doses

ROWS = 120


def people():
    """Synthetic. Each method reads `weight`, and is told its `unit`: 1 for kg, 1000 for g."""
    table, rng = past_doses(ROWS), np.random.default_rng(1)
    table["weight"] += rng.random(ROWS)
    risk = 1 / (1 + np.exp(-(table["weight"] - 75) / 10))
    return table.assign(event=rng.random(ROWS) < risk, flag=table["weight"] + 3 * table["effect"] > 165)


def tell_by_weight(elicitation, table, start):
    ids = table.index.sort_values()
    for first, second in zip(ids[start : start + 20], ids[start + 40 :], strict=False):
        elicitation.tell(first, second, "first" if table["weight"][first] > table["weight"][second] else "second")
    return elicitation


def preferences(table, unit, seed):
    elicitation = Elicitation(table, attributes=["weight", "ward", "effect"], random_state=seed)
    asked = elicitation.ask()
    return tell_by_weight(elicitation, table, 0).ranking()["value"].sort_index(), asked


def room(table, unit, seed):
    study = create_study(str(next(STUDIES)))
    study.start_elicitation("e", table, attributes=["weight", "ward"], random_state=seed)
    for start in (0, 20, 40):
        tell_by_weight(study.elicitation("e", participant=str(start)), table, start)
    return study.group_ranking("e")["value"].sort_index(), None


def costs(table, unit, seed):
    cut = cost_curve(table["event"], table["weight"]).best(Costs(false_positive=unit, false_negative=3 * unit))
    return [cut.threshold / unit, cut.cost / unit, cut.flagged], None


def rates(table, unit, seed):
    return group_rates(table["event"], table["flag"], groups=table["ward"]).to_numpy(float).ravel(), None


def explanations(table, unit, seed):
    def predict(rows):
        return 1 / (1 + np.exp(-(rows["weight"] / unit - 75) / 10 - (rows["effect"] - 30)))

    cases = table[["weight", "effect"]]
    audit = gesd(predict, cases, groups=table["ward"], reference=cases, random_state=seed)
    return audit.by_group["stability"], audit.p_value


def rebuild(table, unit, seed):
    cases = table[["weight", "effect", "ward"]]
    surrogate = reconstruct(cases, table["flag"], random_state=seed)
    return surrogate.score(cases.sort_index()), surrogate.fidelity


def trial(table, unit, seed):
    running = Trial(table, **DOSES, random_state=seed)
    proposals = [running.propose({"weight": weight * unit, "ward": "east"}) for weight in (60, 75, 90)]
    return [each.action for each in proposals], [each.reason for each in proposals]


@dataclass(frozen=True)
class Method:
    """`run` gives an estimate, and whatever else the seed fixes."""

    run: Callable
    breaks: dict  # columns that it cannot use, and a word that its message must hold
    by_row_order: float = 1e-5  # where rows are drawn or split at random, their order acts as a seed
    by_units: float = 1e-5


STUDIES = iter(range(1_000))
NOT_FINITE = {"weight": np.r_[np.inf, np.ones(ROWS - 1)]}
METHODS = {
    "preferences": Method(preferences, {"weight": NOT_FINITE}),
    "room": Method(room, {"weight": NOT_FINITE}),
    "costs": Method(costs, {"y_score": {"weight": "heavy"}, "y_true": {"event": np.arange(ROWS)}}),
    "rates": Method(rates, {"flagged": {"flag": np.arange(ROWS)}, "y_true": {"event": np.arange(ROWS)}}),
    "explanations": Method(explanations, {"group": {"ward": "east"}, "weight": NOT_FINITE}, by_row_order=0.01),
    "rebuild": Method(rebuild, {"3 refused": {"flag": True}, "weight": NOT_FINITE}, by_row_order=0.05),
    "trial": Method(trial, {"comfort": {"comfort": "fine"}, "weight": NOT_FINITE}),
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def distance(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@every_method
def test_inputs_and_global_randomness_are_untouched_and_a_seed_repeats(method):
    table, state = people(), np.random.get_state()[1].copy()  # noqa: NPY002
    (one, rest), (other, other_rest) = (method.run(table, 1, 7) for _ in range(2))
    assert (distance(one, other), rest) == (0, other_rest)
    pd.testing.assert_frame_equal(table, people())
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@every_method
def test_row_order_and_units_change_nothing_that_they_should_not(method):
    table = people()
    estimate = method.run(table, 1, 0)[0]
    assert np.ptp(estimate) > 0 or method.run is trial
    assert distance(estimate, method.run(table.sample(frac=1, random_state=0), 1, 0)[0]) <= method.by_row_order
    assert distance(estimate, method.run(table.assign(weight=1000 * table["weight"]), 1000, 0)[0]) <= method.by_units


@every_method
def test_bad_input_is_named(method):
    for word, columns in method.breaks.items():
        with pytest.raises(InputError, match=word):
            method.run(people().assign(**columns), 1, 0)
    with pytest.raises(InputError):
        method.run(people()[:0], 1, 0)
