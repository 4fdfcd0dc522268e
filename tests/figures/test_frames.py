"""A slider's frames against the exact result that is stored when it is let go."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.analyses.thresholds import Noun, Practice, ScoreColumn, choose_operating_point, moved
from engine.costs import Capacity, Limits, Reviewer
from engine.fairness import Grouping
from engine.figures import LiveGroups, SliderFrames
from engine.figures._costs import crowd
from engine.rounding import percent, rounded
from tests.cases import admissions, analysed, settings

WARD = analysed(admissions(400, 0), ScoreColumn("risk"), ScoreColumn("age", "points"))


@pytest.mark.parametrize(
    "chosen",
    [
        settings(practice=Practice("lactate", threshold=4)),
        settings(score="age", limits=Limits(Capacity(20, split_ties=True))),
        settings(reviewer=Reviewer(0.2, 0.9, 0.9)),
        settings(cost_columns={"false_negative": "age"}),
    ],
    ids=["practice", "split ties", "reviewer", "costs by case"],
)
def test_each_frame_shows_what_counting_the_cases_gives(chosen):
    sample = WARD.sample(chosen.score)
    groups = LiveGroups.of(sample, WARD.table, Grouping(("sex",)))
    shown = SliderFrames(choose_operating_point(sample, chosen), groups, 2).as_json()
    assert len(json.dumps(shown, allow_nan=False)) < 300_000
    is_female = sample.columns(["sex"])["sex"].to_numpy() == "female"
    for slider in shown["sliders"]:
        for value, frame in list(zip(slider["values"], slider["frames"], strict=True))[::5]:
            tally = choose_operating_point(sample, moved(chosen, slider["name"], float(value))).tally
            counts = tally.counts.per(1000)
            expected = [
                rounded(counts.missed),
                rounded(counts.false_alarms),
                rounded(counts.flagged),
                rounded(1000 * tally.cost.value, 3),
            ]
            assert frame["figures"] == expected
            assert frame["groups"][0][1] == percent(tally.at(is_female).counts.sensitivity.value)
            assert frame["rivals"][0] == shown["now"]["rivals"][0]


@given(
    st.floats(0, 1) | st.just(math.inf), st.sampled_from([100, 1000]), st.sampled_from([None, Reviewer(0.1, 0.9, 0.9)])
)
def test_the_grid_has_as_many_squares_as_its_legend_says(threshold, people, reviewer):
    kinds = crowd(choose_operating_point(WARD.sample(), settings(threshold=threshold, reviewer=reviewer)), people)
    squares, stated = np.transpose([(count, float(legend.split()[0].replace(",", ""))) for count, legend, _ in kinds])
    assert squares.sum() == people
    assert (abs(squares - stated) <= np.where(stated >= 10, 0, 1)).all()


def test_irregular_plurals():
    assert [Noun.of(one).many for one in ("child", "missed person", "Woman")] == ["children", "missed people", "Women"]
