import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

from engine.intervals import roles_p_value
from engine.preferences import (
    CommonScale,
    ElicitationSettings,
    ElicitationState,
    RangeSpace,
    RoomResult,
    TableSpace,
    as_choices,
)
from engine.preferences._room import group_tree
from engine.preferences._tree_growth import SHARED_TREE, grow_on_values, leaves_of
from engine.simulators import simulated_answers
from engine.text import workshop as workshop_text
from engine.text.preferences import sentences


def interviewed(space, worth, count, seed):
    state = ElicitationState(space, ElicitationSettings(random_state=seed))
    return state.after(simulated_answers(state, np.asarray(worth, float), count))


def room(space, worths, *, count=20, roles=None):
    people = {
        str(n): (interviewed(space, worth, count, n), roles[n] if roles else "") for n, worth in enumerate(worths)
    }
    return RoomResult.of(CommonScale(space), people)


@pytest.fixture
def space(flats):
    return TableSpace.checked(flats)


def test_a_person_with_many_answers_weighs_no_more_than_one_with_few(space, flats):
    people = {"many": interviewed(space, flats["area"], 80, 0), "few": interviewed(space, -flats["rent"], 6, 1)}
    skipper = ElicitationState(space, ElicitationSettings())
    people["skipper"] = skipper.after(skipper.answered([(0, 1, "skip")]))
    group = RoomResult.of(CommonScale(space), {name: (own, "") for name, own in people.items()})
    assert group.people == ("many", "few")
    assert group.average == pytest.approx(
        np.mean([stats.zscore(people[name].fit.means) for name in group.people], axis=0), abs=1e-4
    )
    assert "also the 1 who gave only a few" in workshop_text.basis(group)


def test_opposite_camps_are_found_with_their_reason_and_their_common_ground(space, flats):
    garden, area = 3 * (flats["garden"] == "yes"), stats.zscore(flats["area"])
    group = room(space, [garden + area * 1.5] * 9 + [garden - area * 1.5] * 7, count=25, roles=["a"] * 9 + ["b"] * 7)
    assert [part.people for part in group.segments.values()] == [group.people[:9], group.people[9:]]
    assert "favours “area >" in workshop_text.segments_finding(group)
    assert "garden: yes" in workshop_text.agreements(group)[0]
    assert group.attribute_sides.index[0] == "area"
    assert "garden: yes" in sentences(group.tree[0])[0]
    assert group.roles_p_value <= 0.05
    assert "more than chance" in workshop_text.roles_finding(group)


def test_ideals_spread_along_one_number_are_no_camps(space, flats):
    group = room(space, [-abs(flats["area"] - ideal) for ideal in np.linspace(25, 120, 24)], count=25)
    assert not group.segments
    assert len(room(space, [flats["area"], -flats["area"]] * 6, count=25).segments) == 2


def test_a_room_of_one_mind_has_no_clear_camps_and_small_roles_are_not_shown(space, flats):
    group = room(space, [flats["area"]] * 10, roles=["a", "b"] * 4 + ["c"] * 2)
    assert not group.segments
    assert (list(group.by_role), workshop_text.divisions(group)) == (["a", "b"], [])
    assert group.ranking.index[0] in flats["area"].nlargest(3).index


def test_a_second_round_shows_what_moved_and_only_that(space, flats):
    before, after = (room(space, [sign * flats["area"]] * people) for sign, people in ((1, 12), (-1, 10)))
    earlier, later = before.shared_with(after)
    moved = earlier.moves_to(later)
    assert len(earlier) == 10
    assert moved.loc[flats["area"].idxmax(), "change"] < -1
    p_values = stats.ttest_rel(later.values, earlier.values).pvalue.clip(0.5**9)
    assert moved["is_clear"].loc[flats.index].tolist() == (stats.false_discovery_control(p_values) <= 0.05).tolist()
    assert not RoomResult.moves_to(*(each.among(np.arange(10) < 2) for each in (earlier, later)))["is_clear"].any()
    assert not earlier.moves_to(earlier)["is_clear"].any()


def test_people_who_saw_different_points_of_a_range_are_pooled():
    space, people = RangeSpace.checked({"dose": (0, 100, 5), "days": (1, 9, 1)}, units={"dose": "mg"}), {}
    for seed in range(4):
        state = ElicitationState(space, ElicitationSettings("best", random_state=seed))
        for _ in range(15):
            question = state.ask()
            first, second = abs(state.options["dose"].iloc[[question.first, question.second]] - 60)
            state = state.after(
                state.answered([(question.first, question.second, "first" if first < second else "second")])
            )
        people[str(seed)] = state, ""
    group = RoomResult.of(CommonScale(space), people)
    assert abs(group.common_scale.space.table.loc[group.ranking.index[0], "dose"] - 60) <= 10
    assert group.ranking.index[0].endswith(tuple(f" mg, days {days}" for days in range(10)))


def test_the_rooms_tree_is_scikit_learns_least_squares_tree():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (200, 5)), columns=list("abcde"))
    values = table.to_numpy() @ [2, 1.5, 1, 0, 0] + rng.normal(0, 0.1, 200)
    space, peer = (
        TableSpace.checked(table),
        DecisionTreeRegressor(max_depth=3, max_leaf_nodes=6, min_samples_leaf=4).fit(table, values),
    )
    leaves = leaves_of(
        grow_on_values(space.splits, space.points.bins, values, SHARED_TREE), space.splits, space.points.bins
    )
    assert len(set(zip(leaves, peer.apply(table), strict=True))) == len(set(leaves)) == 6
    assert group_tree(space, values, np.array([values, values]))[1] == pytest.approx(peer.score(table, values))


def test_a_room_with_few_answers_each_ranks_better_together_and_its_rank_intervals_mostly_hold(space, flats):
    rng, shared = np.random.default_rng(0), stats.zscore(flats["area"]) - stats.zscore(flats["rent"]) ** 2
    worths = np.asarray(shared) + rng.normal(0, 0.3, (20, len(flats)))
    group, truth = room(space, list(worths), count=10), worths.mean(axis=0)
    assert np.corrcoef(group.average, truth)[0, 1] > np.corrcoef(group.values.mean(axis=0), truth)[0, 1]
    ranking, ranks = group.ranking.loc[flats.index], stats.rankdata(-truth)
    assert ((ranking["rank_low"] <= ranks) & (ranks <= ranking["rank_high"])).mean() >= 0.7
    assert (ranking["rank_high"] - ranking["rank_low"]).median() < len(flats) / 2


def test_a_rooms_answers_export_with_their_levels_order_and_times(space, flats):
    state = ElicitationState(space, ElicitationSettings())
    for verdict in ("second", "equal", "first"):
        state = state.after(state.answer_to(question=state.ask(), verdict=verdict, seconds=2.5))
    table = as_choices({"Ada": (state, "Nurse")}, as_shown=True).long_table()
    assert table[["task", "alternative", "chosen"]].to_numpy().tolist() == [[1, 1, 0], [1, 2, 1], [3, 1, 1], [3, 2, 0]]
    assert table["area"].tolist() == flats["area"].iloc[state.pairs[[0, 2]].ravel()].tolist()
    assert set(zip(table["respondent"], table["Role"], table["seconds"], strict=True)) == {("Ada", "Nurse", 2.5)}


def test_roles_that_differ_by_chance_alone_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    p_values = [roles_p_value([rng.standard_normal((5, 3)), rng.standard_normal((12, 3))]) for _ in range(200)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
