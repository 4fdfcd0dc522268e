import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.preferences import (
    Elicitation,
    ElicitationSettings,
    ElicitationState,
    Mention,
    TableSpace,
    combinations,
    common_words,
)
from engine.preferences._attributes import LevelScale, NumberScale
from engine.tables import shown, typed_list


def conditions(scale):
    return [(c.if_true, c.if_false) for c in map(scale.condition, range(scale.passes.shape[1]))]


def test_a_blank_number_goes_with_the_median_and_has_a_split_of_its_own():
    scale = NumberScale.of("age", pd.Series([1, 5, 5, 9, np.nan]), "")
    assert conditions(scale) == [
        ("age ≥ 5 or unknown", "age is 1"),
        ("age is 9", "age ≤ 5 or unknown"),
        ("age is unknown", "age is known"),
    ]


def test_a_rare_flag_keeps_its_split():
    assert NumberScale.of("flag", pd.Series([0] * 99 + [1]), "").cuts.tolist() == [0.5]


def test_cuts_are_round_and_in_the_users_units():
    scale = NumberScale.of("price", pd.Series(np.linspace(10_123.45, 49_876.54, 1000)), "$")
    assert conditions(scale)[4] == ("price > $30,000", "price ≤ $30,000")


def test_dates_are_cut_at_days():
    scale = NumberScale.of("opened", pd.Series(pd.date_range("2024-01-01", periods=101)), "")
    assert conditions(scale)[0] == ("opened after 11 Jan 2024", "opened up to 11 Jan 2024")


@given(st.lists(st.floats(-1e9, 1e9, width=32), min_size=2, max_size=80))
def test_every_cut_parts_the_options_in_a_way_of_its_own(values):
    scale = NumberScale.of("x", pd.Series(values), "")
    above = [sum(value > cut for value in values) for cut in scale.cuts]
    assert len(set(above)) == len(above) <= 9
    assert all(0 < count < len(values) for count in above)
    assert bool(above) == (len(set(values)) > 1)


def test_rare_levels_among_many_get_no_split_and_a_blank_is_a_level():
    column = pd.Series(["common"] * 50 + [None] * 30 + [f"rare {n}" for n in range(20)])
    assert LevelScale.of("make", column).levels == ("common", "unknown")


def test_identifiers_and_free_text_are_not_attributes(flats):
    table = flats.assign(
        flat_id=range(30), name=flats.index, note=["A long description. " * 3, "Another one. " * 5] * 15
    )
    assert TableSpace.checked(table).attributes == list(flats)


def test_attributes_that_make_the_same_split_are_both_named():
    elicitation = Elicitation(pd.DataFrame({"size": ["big", "big", "small", "small"], "price": [9, 9, 1, 1]}))
    elicitation.tell(0, 2, "first")
    elicitation.tell(1, 3, "first")
    assert str(elicitation.tree).startswith("size is big (or equally: price is 9) [won 2, lost 0]")


def test_unusual_column_types_are_attributes_too():
    table = pd.DataFrame(
        {
            0: pd.cut([1, 2, 8, 9], [0, 5, 10]),
            "count": pd.array([1, None, 3, 4], "Int64"),
            "flag": [True, None, False, True],
            "mixed": [1, "a", 2.5, None],
            "when": pd.date_range("2024-01-01", periods=4, tz="UTC"),
        }
    )
    assert set(TableSpace.checked(table).splits.attribute) == set(range(5))


def test_declared_directions_order_the_options_before_any_answer(flats):
    assert Elicitation(flats, directions={"rent": "lower"}).ranking().index[0] == flats["rent"].idxmin()
    ranking = Elicitation(flats, directions={"district": ["south", "centre"]}).ranking()
    assert flats.loc[ranking.index, "district"].unique().tolist() == ["south", "centre", "north"]


def test_merged_duplicates_are_one_option():
    space = TableSpace.checked(pd.DataFrame({"x": [1, 1, 2]}), merge_duplicates=True)
    state = ElicitationState(space, ElicitationSettings())
    question = state.ask()
    state = state.after(state.answered([(question.first, question.second, "first")]))
    assert state.ask() is None
    assert state.fit.means[0] == state.fit.means[1] != state.fit.means[2]


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (2008, "", "2008"),
        (25000, "", "25,000"),
        (-1250.5, "$", "−$1,250.50"),
        (12.5, "%", "12.5%"),
        (1 / 3, "kg", "0.333333 kg"),
        (None, "kg", "unknown"),
    ],
)
def test_values_are_shown_as_people_write_them(value, unit, text):
    assert shown(value, unit) == text


def test_a_mention_finds_phrases_at_the_start_of_words_in_any_case():
    mention = Mention.typed("text", "chest pain or breathless, c++")
    texts = pd.Series(["CHEST  pain", "chest-pain", "Breathlessness", "likes C++", "orchest pain", "chest", None])
    assert mention.name == "mentions chest pain, breathless or c++"
    assert mention.found_in(texts).tolist() == [True] * 4 + [False] * 3


@pytest.mark.parametrize(("words", "cause"), [("fever", "No option"), ("a", "Every option"), (" , ", "at least one")])
def test_a_mention_that_tells_nothing_is_refused(words, cause):
    space = TableSpace.checked(pd.DataFrame({"text": ["a cough", "a rash"]}), attributes=[])
    with pytest.raises(InputError, match=cause):
        space.with_mention(Mention.typed("text", words))


def test_common_words_are_those_that_tell_texts_apart():
    assert common_words(pd.Series(["patient has cough", "patient with cough", "patient itchy", "patient fine"])) == [
        "cough"
    ]
    assert common_words(pd.Series(["a", "b"])) == []


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("a, b,A ,", ["a", "b"]),
        ("$1,500, $2,000", ["$1,500", "$2,000"]),
        ("1,5; 2,5", ["1,5", "2,5"]),
        ("5,10,100", ["5", "10", "100"]),
        ("$1,000,$2,000", ["$1,000", "$2,000"]),
        ("100,200,300", ["100", "200", "300"]),
    ],
)
def test_typed_levels(text, levels):
    assert typed_list(text) == levels


def test_combinations_leave_out_what_is_ruled_out():
    levels = {"price": ["$10", "$20", "$30"], "warranty": ["None", "1 year"]}
    table = combinations(levels, [[("price", "$10"), ("price", "$20"), ("warranty", "1 year")], []])
    assert table.frame.to_numpy().tolist() == [[10, "None"], [20, "None"], [30, "None"], [30, "1 year"]]
    assert table.units == {"price": "$"}
    with pytest.raises(InputError, match="Every combination"):
        combinations(levels, [[("warranty", "None"), ("warranty", "1 year")]])
    with pytest.raises(InputError, match="10,000,000,000 combinations"):
        combinations({name: list("0123456789") for name in "abcdefghij"})


def test_the_price_of_a_choice_is_not_offered_as_its_reason():
    options = pd.DataFrame({"misses": [1, 2, 3, 4], "alarms": [9, 8, 7, 6]})
    trees = []
    for directions in (None, {"misses": "lower", "alarms": "lower"}):
        elicitation = Elicitation(options, directions=directions)
        for pair in ((0, 2), (0, 3), (1, 2), (1, 3)) * 2:
            elicitation.tell(*pair, "first")
        trees.append(str(elicitation.tree))
    assert ("alarms" in trees[0], "alarms" in trees[1], "misses" in trees[1]) == (True, False, True)
