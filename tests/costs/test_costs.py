import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from engine.costs import Costs, cost_curve
from engine.errors import InputError

SCORES, LABELS = [0.9, 0.7, 0.4, 0.4, 0.2, 0.1], [1, 0, 1, 0, 0, 0]
ROWS = st.lists(st.tuples(st.booleans(), st.integers(-5, 5)), min_size=1, max_size=25)
COST = st.integers(-3, 9)


def costs(fp, fn, tp=0, tn=0):
    return Costs(false_positive=fp, false_negative=fn, true_positive=tp, true_negative=tn)


def as_tuple(cut):
    return cut.threshold, cut.cost, cut.flagged


@pytest.mark.parametrize(
    ("matrix", "threshold"),
    [((5, 500), 1 / 101), ((4, 20, 2, 1), 1 / 7), ((0, 5), 0), ((-1, 0), 0), ((5, 0), math.inf), ((0, 0), math.inf)],
)
def test_the_formulas_threshold(matrix, threshold):
    assert costs(*matrix).threshold == pytest.approx(threshold)


def test_the_worked_sweep():
    curve = cost_curve(LABELS, SCORES)
    assert as_tuple(curve.best(costs(1, 4))) == pytest.approx((0.4, 1 / 3, 4))
    assert [curve.best(costs(1, ratio)).threshold for ratio in (1.9, 2, 2.1)] == [0.9, 0.9, 0.4]
    assert as_tuple(curve.best(costs(1, 4), capacity=3)) == pytest.approx((0.9, 4 / 6, 1))
    assert as_tuple(curve.best(costs(1, 4), capacity=0)) == pytest.approx((math.inf, 8 / 6, 0))


@settings(max_examples=400)
@given(ROWS, st.tuples(COST, COST, COST, COST), st.none() | st.integers(0, 30), st.sampled_from([1, 0.1, 1e9 / 3]))
def test_the_cut_is_the_one_that_brute_force_finds_in_any_unit(rows, matrix, capacity, unit):
    fp, fn, tp, tn = matrix
    assume(fp >= tn or fn >= tp)
    price = {(False, True): fp, (True, False): fn, (True, True): tp, (False, False): tn}
    cost, flagged, threshold = min(
        (Fraction(sum(price[event, score >= cut] for event, score in rows), len(rows)), flagged, cut)
        for cut in {math.inf, *(score for _, score in rows)}
        if (flagged := sum(score >= cut for _, score in rows)) <= (len(rows) if capacity is None else capacity)
    )
    best = cost_curve(*zip(*rows, strict=True)).best(costs(*(unit * entry for entry in matrix)), capacity=capacity)
    assert (best.threshold, best.flagged) == (threshold, flagged)
    assert best.cost / unit == pytest.approx(float(cost), abs=1e-9)


def test_columns_are_matched_by_position_and_left_untouched():
    labels, scores = pd.Series(LABELS, index=range(6, 0, -1), dtype="boolean"), np.array(SCORES)
    assert cost_curve(labels, scores).best(costs(1, 4)).threshold == 0.4
    assert scores.tolist() == SCORES


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: costs(-1, -5), "swapped"),
        (lambda: costs(1, math.nan), "false_negative must be a finite number"),
        (lambda: costs("1", 2), "false_positive must be"),
        (lambda: cost_curve([1, 2], [0.1, 0.2]), "which label is the event"),
        (lambda: cost_curve(["yes", "no"], [0.1, 0.2]), "y_true == 'yes'"),
        (lambda: cost_curve([1, None], [0.1, 0.2]), "y_true has 1 blank, at position 1"),
        (lambda: cost_curve([1, 0], [0.1, math.nan]), "y_score has 1 blank"),
        (lambda: cost_curve([1, 0], [0.1, math.inf]), "position 1 holds inf"),
        (lambda: cost_curve([1, 0], [0.1, "high"]), "position 1 holds high"),
        (lambda: cost_curve([1, 0], [0.1]), "2 rows and y_score 1"),
        (lambda: cost_curve([], []), "at least one row"),
        (lambda: cost_curve([1, 0], [[0.1, 0.9], [0.8, 0.2]]), "predict_proba"),
        (lambda: cost_curve(LABELS, SCORES).best((1, 4)), "costs must be"),
        (lambda: cost_curve(LABELS, SCORES).best(costs(1, 4), capacity=0.1), "whole number"),
    ],
)
def test_bad_input_is_named(act, cause):
    with pytest.raises(InputError, match=cause):
        act()
