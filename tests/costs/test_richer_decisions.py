import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.costs import (
    DEFER,
    FLAG,
    PASS,
    Capacity,
    CostMatrix,
    Costs,
    DecisionOutcomes,
    DecisionRule,
    Limits,
    PerCaseCosts,
    Reviewer,
    ThresholdSweep,
    limited_cut,
)
from engine.errors import InputError

MATRIX = CostMatrix(("a", "b", "c"), ("x", "y", "z"), ((0, 1, 4), (5, 0, 2), (50, 10, 0)))
PRICES = PerCaseCosts.of(Costs(false_positive=5, false_negative=20))
ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=1, max_size=25)


def reviewed(risks, reviewer):
    risks = np.array(risks)
    return DecisionRule(0.2).with_reviewer(reviewer, risks, risks, PRICES).actions(risks, risks, PRICES).tolist()


def test_both_actions_cost_the_same_at_the_formulas_threshold():
    case_costs = PerCaseCosts.of(Costs(false_positive=4, false_negative=20, true_positive=2, true_negative=1))
    assert case_costs.expected(np.array([1 / 7, 0.1]), 1) == pytest.approx([26 / 7, 3.8])
    assert case_costs.expected(np.array([1 / 7, 0.1]), 0) == pytest.approx([26 / 7, 2.9])
    assert case_costs.gain(np.array([1 / 7])) == 0


def test_the_cheapest_action_need_not_be_for_the_likeliest_class():
    chances = np.array([0.7, 0.2, 0.1])
    assert MATRIX.expected_costs(chances) == pytest.approx([6, 1.7, 3.2])
    assert MATRIX.decide(chances) == 1


@given(st.integers(0, 99), st.sampled_from([0.1, 3, 1e6]), st.tuples(*[st.integers(-9, 9)] * 3))
def test_scaling_a_matrix_or_shifting_a_row_changes_no_decision(seed, factor, shifts):
    chances = np.random.default_rng(seed).multinomial(10, [0.6, 0.3, 0.1], 50) / 10
    moved = (MATRIX.array + np.array(shifts)[:, None]) * factor
    other = CostMatrix(MATRIX.classes, MATRIX.actions, tuple(map(tuple, moved)))
    assert other.decide(chances).tolist() == MATRIX.decide(chances).tolist()


@pytest.mark.parametrize(
    ("costs", "caution"),
    [
        (((0, 1), (0, 2)), "“x” is cheapest whatever"),
        (((5, 0), (0, 5)), "look like benefits"),
        (((0, 1, 2), (9, 0, 1)), "“z” is never chosen"),
    ],
)
def test_an_odd_matrix_is_pointed_out(costs, caution):
    assert caution in CostMatrix(("a", "b"), ("x", "y", "z")[: len(costs[0])], costs).cautions[0]
    assert not MATRIX.cautions


def test_costs_follow_their_names():
    assert CostMatrix.of(("c", "a"), ("z", "x"), MATRIX.by_name).costs == ((0, 50), (4, 0))
    with pytest.raises(InputError, match="“new” when the truth is “a” is blank"):
        CostMatrix.of(("a", "b", "c"), ("x", "new", "z"), MATRIX.by_name)
    with pytest.raises(InputError, match="“y” when the truth is “a” is blank"):
        CostMatrix(("a", "b"), ("x", "y"), ((0, math.nan), (1, 0)))


def test_the_worked_band_of_reviews():
    assert reviewed([0.04, 0.05, 0.06, 0.3, 0.79, 0.8], Reviewer(1)) == [PASS, PASS, DEFER, DEFER, DEFER, FLAG]
    assert DEFER not in reviewed(np.linspace(0, 1, 101), Reviewer(5 * 20 / 25))
    assert reviewed([0.06, 0.2, 0.3, 0.7], Reviewer(1, most_share=0.5)) == [PASS, DEFER, DEFER, FLAG]
    assert reviewed([0.2, 0.3], Reviewer(1, most_share=0)) == [FLAG, FLAG]


def test_a_fallible_reviewer_is_counted_by_expectation():
    reviewer = Reviewer(1, sensitivity=0.9, specificity=0.8)
    assert PRICES.of_review(np.array([0.3]), reviewer) == pytest.approx(1 + 0.3 * 2 + 0.7 * 1)
    tally = DecisionOutcomes(np.array([True, False]), np.array([DEFER, DEFER], np.int8), PRICES, reviewer)
    assert list(tally.counts.cells) == pytest.approx([0.9, 0.1, 0.2, 0.8])
    assert tally.row_costs == pytest.approx([3, 2])


@pytest.mark.parametrize(
    ("capacity", "flags"),
    [
        (Capacity(1, 3), [0, 1, 0]),
        (Capacity(3, 3), [1, 1, 0]),
        (Capacity(3, 3, exactly=True), [1, 1, 1]),
        (Capacity(0), [0, 0, 0]),
    ],
)
def test_the_worked_costs_by_case_under_a_capacity(capacity, flags):
    risks, case_costs = np.array([0.6, 0.1, 0.05]), PerCaseCosts(2, np.array([10, 200, 20]), 0, 0)
    gains = case_costs.gain(risks)
    assert gains == pytest.approx([5.2, 18.2, -0.9])
    rule = DecisionRule(*limited_cut(ThresholdSweep.of(np.zeros(3, bool), gains), Limits(capacity), 0.0), on_gain=True)
    assert rule.actions(risks, risks, case_costs).tolist() == flags


@settings(max_examples=300)
@given(ROWS, st.integers(1, 9), st.integers(0, 100), st.integers(0, 4), st.integers(0, 4))
def test_the_limited_cut_is_the_one_that_brute_force_finds(rows, miss, room, sensitivity, precision):
    events, scores = map(np.array, zip(*rows, strict=True))
    allowed = [
        ((flags & ~events).sum() + miss * (events & ~flags).sum(), flags.sum(), cut)
        for cut in {math.inf, *scores}
        if 100 * (flags := scores >= cut).sum() <= room * len(rows)
        and 4 * (flags & events).sum() >= max(sensitivity * events.sum(), precision * flags.sum())
    ]
    arguments = (
        ThresholdSweep.of(events, scores),
        Limits(Capacity(room), sensitivity / 4, precision / 4),
        Costs(false_positive=1, false_negative=miss),
    )
    if allowed:
        assert limited_cut(*arguments) == (min(allowed)[2], 1)
    else:
        with pytest.raises(InputError, match="No threshold meets all the limits"):
            limited_cut(*arguments)


@given(ROWS, st.integers(0, 25))
def test_splitting_ties_fills_exactly_the_capacity_from_the_top(rows, room):
    events, scores = map(np.array, zip(*rows, strict=True))
    limits = Limits(Capacity(room, len(rows), exactly=True, split_ties=True))
    rule = DecisionRule(
        *limited_cut(ThresholdSweep.of(events, scores), limits, Costs(false_positive=1, false_negative=1))
    )
    flags = rule.flags(scores, None, PRICES)
    assert flags.sum() == min(room, len(rows))
    assert scores[flags].min(initial=9) >= scores[~flags].max(initial=0)
