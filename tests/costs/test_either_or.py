import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.costs import EitherOr, EitherOrAnswer


def interviewed(ratio, slip_at=None):
    state = EitherOr()
    while not state.is_finished:
        dilemma = state.ask(0.1)
        first, second = (ratio * each.missed + each.false_alarms for each in (dilemma.first, dilemma.second))
        state = EitherOr((*state.choices, EitherOrAnswer(dilemma, (first < second) != (len(state.choices) == slip_at))))
    return state


@pytest.mark.parametrize("ratio", [0.6, 3, 12, 170])
def test_a_steady_persons_ratio_is_found_and_one_slip_is_survived(ratio):
    found = interviewed(ratio)
    assert found.ratio.low < ratio < found.ratio.high
    assert (found.contrary, found.is_one_sided) == (0, False)
    assert all(1 / 2 < interviewed(ratio, slip).ratio.value / ratio < 2 for slip in range(EitherOr.QUESTIONS))


def test_someone_beyond_the_range_is_noticed():
    assert interviewed(1e6).is_one_sided


@given(st.floats(0, 1), st.lists(st.booleans(), min_size=EitherOr.QUESTIONS, max_size=EitherOr.QUESTIONS))
def test_every_question_is_a_real_trade_that_the_prevalence_allows(prevalence, answers):
    state = EitherOr()
    for took_first in answers:
        dilemma = state.ask(prevalence)
        assert dilemma.break_even == pytest.approx(state.ratio.value, rel=0.25)
        for errors in (dilemma.first, dilemma.second):
            assert 0 <= errors.missed <= max(prevalence, 1e-4) * dilemma.people
            assert 0 <= errors.false_alarms <= max(1 - prevalence, 1e-4) * dilemma.people
        state = EitherOr((*state.choices, EitherOrAnswer(dilemma, took_first)))
