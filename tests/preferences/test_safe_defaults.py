"""What a question must not show, count twice or score."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from engine.errors import InputError, InputWarning
from engine.preferences import (
    CommonScale,
    Elicitation,
    ElicitationSettings,
    ElicitationState,
    OptionColumns,
    OptionTable,
    RoomResult,
    TableSpace,
    not_yet_given,
)
from engine.preferences._state import Answer
from engine.tables import read_table
from engine.text.preferences import described, gist
from engine.text.workshop import headline
from tests.cases import as_table

WAITING = pd.DataFrame(
    {
        "Name": [f"Person {letter}" for letter in "ABCDEFGH"],
        "Record": [f"MRN-{number}" for number in range(8)],
        "Contact": [f"p{number}@example.org" for number in range(8)],
        "Weeks waited": [3, 9, 14, 20, 22, 31, 40, 52],
        "Note": [f"Has had pain for {number} months, and can no longer climb the stairs." for number in range(8)],
    }
)


def test_what_identifies_a_person_is_kept_off_the_cards_but_in_the_table():
    table = as_table(WAITING)
    assert OptionTable(table).likely_name_column() is None
    space = TableSpace.checked(OptionTable(table).with_names(None))
    assert (space.card_columns, list(space.table)) == (["Weeks waited", "Note"], list(WAITING))
    said = gist(space, 0) + described(ElicitationState(space, ElicitationSettings()), ["Option 1"])[0]
    assert not any(secret in said for secret in ("Person", "MRN", "@"))


def test_products_keep_their_names():
    assert OptionTable(as_table(WAITING[["Name", "Weeks waited"]])).likely_name_column() == "Name"


def test_a_key_is_refused_for_another_answer(flats):
    elicitation = Elicitation(flats)
    for _ in range(2):
        elicitation.tell("flat 0", "flat 1", "first", key="k")
    with pytest.raises(InputError, match="already used"):
        elicitation.tell("flat 0", "flat 1", "second", key="k")
    assert elicitation.answers["answer"].tolist() == ["first"]


def test_the_same_answers_with_their_sides_swapped_are_not_imported_again():
    given = (Answer(0, 1, "first"), Answer(2, 3, "equal"))
    assert not_yet_given([(1, 0, "second"), (3, 2, "equal"), (1, 0, "first")], given) == [(1, 0, "first")]


def test_an_option_unlike_any_other_is_not_scored(flats, answer_by):
    elicitation = answer_by(Elicitation(flats, units={"rent": "$"}), lambda flat: -flat["rent"], 8)
    new = flats.head(3).assign(rent=[700, np.nan, 90_000])
    with pytest.warns(InputWarning, match="Not scored"):
        scored = elicitation.score(new)
    assert scored["value"].isna().tolist() == (scored["why_not_scored"] != "").tolist() == [False, True, True]
    new.attrs["units"] = {"rent": "€"}
    with pytest.raises(InputError, match=r"is in € here, but in \$"):
        elicitation.score(new)


def test_a_room_that_is_split_evenly_has_no_first_place():
    space = TableSpace.checked(pd.DataFrame({"x": [1, 2, 3]}, index=list("abc")))
    answers = {}
    for person, order in enumerate([(0, 1, 2), (0, 1, 2), (1, 0, 2), (1, 2, 0)]):
        start = ElicitationState(space, ElicitationSettings())
        answers[str(person)] = start.after(start.answered([(*pair, "first") for pair in combinations(order, 2)])), ""
    group = RoomResult.of(CommonScale(space), answers)
    assert group.places == {"b": 1, "a": 1, "c": 3}
    assert "comes first" not in headline(group)


@pytest.mark.parametrize("heading", ["Hosp No", "Record no.", "Chart", "URN", "Tel", "Folder"])
def test_a_short_list_of_patients_shows_neither_names_nor_numbers(heading):
    lines = [
        f"Synthetic {letter},{4481201 + 173 * row},{30 + 7 * row},{row % 3}" for row, letter in enumerate("ABCDEF")
    ]
    frame = read_table(io.BytesIO("\n".join([f"Name,{heading},Age,Pain", *lines]).encode()))
    assert (OptionColumns(frame).likely_attributes(), OptionTable(as_table(frame)).likely_name_column()) == (
        ["Age", "Pain"],
        None,
    )


def test_a_large_amount_stays_an_attribute_of_options_that_are_not_people():
    towns = pd.DataFrame({"Name": list("ABC"), "Population": [1_204_311, 2_518_077, 3_000_419], "Return": [1, 2, 3]})
    assert (OptionColumns(towns).likely_attributes()[1:], OptionTable(as_table(towns)).likely_name_column()) == (
        ["Population", "Return"],
        "Name",
    )
