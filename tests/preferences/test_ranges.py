import pandas as pd
import pytest

from engine.errors import InputError
from engine.preferences import Elicitation

RANGES = {"dose": (0, 100), "hours": (1, 9, 0.5)}


def closeness(point):
    return -(((point["dose"] - 30) / 100) ** 2) - ((point["hours"] - 6) / 8) ** 2


@pytest.mark.parametrize("model", ["hybrid", "tree"])
def test_the_search_closes_in_and_stays_on_the_grid(model, answer_by):
    elicitation = answer_by(Elicitation.from_ranges(RANGES, model=model), closeness, 60)
    options = elicitation.options
    assert closeness(options.loc[elicitation.ranking().index[0]]) > -0.02
    assert options["dose"].between(0, 100).all()
    assert set(options["hours"]) <= {half / 2 for half in range(2, 19)}
    assert not options.duplicated().any()


def test_points_are_numbered_as_they_are_shown_and_undo_asks_again():
    elicitation = Elicitation.from_ranges(RANGES)
    assert elicitation.options.empty
    assert elicitation.ranking().empty
    assert elicitation.ask() == (1, 2)
    elicitation.tell(1, 2, "skip")
    assert elicitation.ask() == (3, 4)
    shown = elicitation.options
    elicitation.tell(1, 4, "first")
    assert elicitation.ask() == (3, 4)
    elicitation.undo()
    assert elicitation.ask() == (3, 4)
    pd.testing.assert_frame_equal(elicitation.options, shown)


@pytest.mark.parametrize("model", ["hybrid", "tree"])
def test_a_small_grid_runs_out_of_pairs(model, answer_by):
    elicitation = answer_by(Elicitation.from_ranges({"x": (0, 5, 1)}, model=model), lambda point: point["x"], 30)
    assert (len(elicitation.answers), elicitation.ask()) == (15, None)


def test_new_points_are_scored_only_inside_the_ranges(answer_by):
    elicitation = answer_by(Elicitation.from_ranges(RANGES), closeness, 20)
    assert elicitation.score(pd.DataFrame({"dose": [100, 30], "hours": [1, 6]}))["rank"].tolist() == [2, 1]
    with pytest.raises(InputError, match="from 0 to 100"):
        elicitation.score(pd.DataFrame({"dose": [101], "hours": [6]}))


@pytest.mark.parametrize(
    ("ranges", "cause"),
    [
        ({}, "at least one"),
        ({"x": 3}, "low, high"),
        ({"x": (0, float("inf"))}, "low, high"),
        ({"x": (2, 1)}, "lower end first"),
        ({"x": (0, 1, 2)}, "step"),
    ],
)
def test_a_bad_range_is_named(ranges, cause):
    with pytest.raises(InputError, match=cause):
        Elicitation.from_ranges(ranges)
