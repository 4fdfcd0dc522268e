import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.preferences import Elicitation, _state
from engine.preferences._tree_growth import leaves_of

VERDICTS = st.sampled_from(["first", "second", "equal", "skip"])


def taste(flat):
    return 3 * (flat["garden"] == "yes") + flat["area"] / 100


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 9))
    kinds = [st.sampled_from([0.0, 1.5, 7.0, np.nan]), st.sampled_from(["a", "b", None]), st.just(1), st.booleans()]
    columns = draw(st.lists(st.sampled_from(kinds), max_size=4))
    cells = {f"c{n}": draw(st.lists(kind, min_size=rows, max_size=rows)) for n, kind in enumerate(columns)}
    return pd.DataFrame(cells, index=range(10, 10 + rows))


@given(
    tables(), st.lists(VERDICTS, max_size=14), st.sampled_from(["hybrid", "tree"]), st.sampled_from(["best", "both"])
)
def test_any_table_and_answers_give_fresh_pairs_and_a_sound_ranking(table, verdicts, model, goal):
    before, elicitation, asked = table.copy(), Elicitation(table, model=model, goal=goal), []
    for verdict in verdicts:
        if (pair := elicitation.ask()) is None:
            assert len(asked) == len(table) * (len(table) - 1) // 2
            break
        assert elicitation.ask() == pair
        assert len(set(pair)) == 2
        assert set(pair) not in asked
        asked.append(set(pair))
        elicitation.tell(*pair, verdict)
    ranking = elicitation.ranking()
    assert sorted(ranking.index) == list(table.index)
    assert np.isfinite(ranking.to_numpy(float)).all()
    assert (ranking["value"].diff().dropna() <= 1e-7).all()
    assert ranking["rank"].between(ranking["rank_low"], ranking["rank_high"]).all()
    assert ranking["value"].between(ranking["value_low"], ranking["value_high"]).all()
    pd.testing.assert_frame_equal(table, before)


@given(st.lists(VERDICTS | st.just("undo"), max_size=25))
def test_undo_leaves_exactly_the_state_that_a_replay_gives(steps):
    table = pd.DataFrame(np.random.default_rng(1).random((14, 3)))
    live, replayed = Elicitation(table), Elicitation(table)
    for step in steps:
        if step != "undo":
            live.tell(*live.ask(), step)
        elif len(live.answers):
            live.undo()
    for answer in live.answers.itertuples(index=False):
        replayed.tell(*answer)
    assert (live.ask(), live.tree) == (replayed.ask(), replayed.tree)
    pd.testing.assert_frame_equal(live.ranking(), replayed.ranking())


def test_the_replay_agrees_across_the_point_where_the_tree_starts_afresh(flats, answer_by, monkeypatch):
    monkeypatch.setattr(_state, "_STICKY_SPAN", 8)
    live, replayed = answer_by(Elicitation(flats), taste, 26), Elicitation(flats)
    for _ in range(4):
        live.undo()
    for answer in live.answers.itertuples(index=False):
        replayed.tell(*answer)
    assert live.tree == replayed.tree


def test_it_finds_the_best_option_and_the_rule(flats, answer_by):
    elicitation = answer_by(Elicitation(flats), taste, 30)
    assert elicitation.ranking().index[0] in flats.apply(taste, axis=1).nlargest(2).index
    assert "garden: yes" in str(elicitation.tree)


def test_the_seed_decides_the_questions_and_the_sides_are_mixed(flats, answer_by):
    first, again, other = (answer_by(Elicitation(flats, random_state=s), taste, 30).answers for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    positions = first[["first", "second"]].map(flats.index.get_loc)
    assert 8 <= (positions["first"] < positions["second"]).sum() <= 22
    assert positions.head(5).stack().is_unique


def test_the_open_question_survives_an_answer_about_another_pair(flats):
    elicitation = Elicitation(flats)
    pair = elicitation.ask()
    elicitation.tell(*flats.index.difference(pair)[:2], "first")
    assert elicitation.ask() == pair


def test_a_cycle_is_legal_and_leaves_a_tier():
    elicitation = Elicitation(pd.DataFrame(index=list("abc")))
    for pair in ("ab", "bc", "ca"):
        elicitation.tell(*pair, "first")
    assert elicitation.ranking()["rank"].tolist() == [1, 1, 1]
    assert (elicitation.ask(), str(elicitation.tree)) == (None, "No rule yet.")


def test_options_that_cannot_be_told_apart_share_a_rank_and_unseen_ones_are_marked():
    elicitation = Elicitation(pd.DataFrame({"flag": [1, 1, 1, 0, 0]}, index=list("abcde")))
    elicitation.tell("a", "d", "first")
    elicitation.tell("b", "e", "skip")
    ranking = elicitation.ranking()
    assert ranking["rank"].to_dict() == {"a": 1, "b": 2, "c": 2, "e": 4, "d": 5}
    assert ranking["comparisons"].to_dict() == {"a": 1, "b": 0, "c": 0, "e": 0, "d": 1}


def test_following_the_tree_keeps_each_leaf_together(flats, answer_by):
    elicitation = answer_by(Elicitation(flats, goal="rank"), lambda flat: flat["area"] - flat["rent"] / 20, 25)
    fit = elicitation._journal.read().fit
    leaves = leaves_of(elicitation._journal.read().shown_shape, fit.space.splits, fit.space.points.bins)
    leaf_value = pd.Series(fit.group_values(leaves)[0][leaves], flats.index)
    assert leaf_value[elicitation.ranking(follow_tree=True).index].is_monotonic_decreasing
    assert not leaf_value[elicitation.ranking().index].is_monotonic_decreasing


def test_a_large_table_is_asked_about_and_ranked(answer_by):
    table = pd.DataFrame(np.random.default_rng(0).random((100_000, 2)), columns=["x", "y"])
    ranking = answer_by(Elicitation(table), lambda option: option["x"], 20).ranking()
    assert len(ranking) == 100_000
    assert table.loc[ranking.index[0], "x"] > 0.7


def test_scoring_an_unseen_option_again_gives_its_ranking_row(flats, answer_by):
    elicitation = answer_by(Elicitation(flats, directions={"rent": "lower"}), taste, 8)
    unseen = elicitation.ranking().query("comparisons == 0")
    retyped = flats.loc[unseen.index].assign(garden=lambda t: t["garden"].str.upper()).rename(columns=str.title)
    scored = elicitation.score(retyped)
    assert scored["value"].to_numpy() == pytest.approx(unseen["value"])
    assert scored["value_high"].to_numpy() == pytest.approx(unseen["value_high"], abs=0.05)
    with pytest.raises(InputError, match="lack “rent”"):
        elicitation.score(flats.drop(columns="rent"))
    with pytest.raises(InputError, match=r"“area” must hold numbers.*“big”"):
        elicitation.score(flats.assign(area="big"))


def test_a_repeated_key_adds_nothing(flats):
    elicitation = Elicitation(flats)
    for _ in range(2):
        elicitation.tell("flat 0", "flat 1", "first", key="request")
    assert len(elicitation.answers) == 1


def test_the_tree_is_frozen_and_the_options_are_a_copy(flats):
    elicitation = Elicitation(flats)
    with pytest.raises(dataclasses.FrozenInstanceError):
        elicitation.tree._content = None
    rent = flats["rent"].tolist()
    flats.loc[:, "rent"] = 0
    returned = elicitation.options
    returned.loc[:, "rent"] = 0
    assert elicitation.options["rent"].tolist() == rent


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda t: Elicitation(t.head(1)), "at least 2"),
        (lambda t: Elicitation(pd.DataFrame(index=range(100_001))), "100,000"),
        (lambda t: Elicitation(t.to_numpy()), "DataFrame"),
        (lambda t: Elicitation(pd.concat([t, t.head(1)])), "repeat: “flat 0”"),
        (lambda t: Elicitation(t.rename(columns={"rent": "area"})), "repeat: “area”"),
        (lambda t: Elicitation(t.assign(area=np.inf)), "“area” is infinite"),
        (lambda t: Elicitation(t, goal="all"), "goal must be"),
        (lambda t: Elicitation(t, model="forest"), "model must be"),
        (lambda t: Elicitation(t, noise_to_prior=0), "noise_to_prior"),
        (lambda t: Elicitation(t, max_depth=0), "max_depth"),
        (lambda t: Elicitation(t, random_state=-1), "random_state"),
        (lambda t: Elicitation(t, attributes=["price"]), "“price”"),
        (lambda t: Elicitation(t, directions={"rent": "down"}), "“higher” or “lower”"),
        (lambda t: Elicitation(t, directions={"garden": "higher"}), "levels"),
        (lambda t: Elicitation(t).tell("flat 0", "flat 99", "first"), "no option 'flat 99'"),
        (lambda t: Elicitation(t).tell("flat 0", "flat 0", "first"), "with itself"),
        (lambda t: Elicitation(t).tell("flat 0", "flat 1", "left"), "answer must be"),
        (lambda t: Elicitation(t).undo(), "no answer to undo"),
    ],
)
def test_bad_input_is_named(flats, act, cause):
    with pytest.raises(InputError, match=cause):
        act(flats)


def test_a_level_that_no_option_had_is_scored_as_average_and_less_certain():
    elicitation = Elicitation(pd.DataFrame({"recalled": ["no", "yes"] * 4}))
    for first in (0, 2, 4, 6):
        elicitation.tell(first, first + 1, "first")
    scored = elicitation.score(pd.DataFrame({"recalled": ["no", "yes", None, "perhaps"]}))
    width = scored["value_high"] - scored["value_low"]
    assert scored["value"][2] == scored["value"][3] == pytest.approx(scored["value"][:2].mean())
    assert width[2] > width[0]


def test_one_answer_does_not_settle_two_options():
    elicitation = Elicitation(pd.DataFrame(index=list("ab")))
    elicitation.tell("a", "b", "first")
    assert elicitation.ranking().loc["a", ["rank", "rank_low", "rank_high"]].tolist() == [1, 1, 2]


def test_a_date_that_stands_for_never_is_a_date_like_any_other():
    days = pd.Series(["2024-01-01", "2024-01-01", "9999-12-31", "9999-12-31"], dtype="datetime64[us]")
    elicitation = Elicitation(days.to_frame("ends"))
    elicitation.tell(2, 0, "first")
    elicitation.tell(3, 1, "first")
    assert str(elicitation.tree).startswith("ends is 31 Dec 9999")
