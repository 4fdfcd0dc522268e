"""Long and wide tables, as people name their columns, and the way out again."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.choices import ChoiceColumns
from engine.errors import InputError
from engine.tables import Table
from tests.choices.studies import ATTRIBUTES, around, simulated

NAMINGS = {
    "{name}{number}": "choice{number}",
    "{name}_{letter}": "{letter}",
    "{name}.{letter}": "{number}",
    "{name} ({letter})": "Option {letter}",
    "{name}{letter}": "{letter}",
    "alt{number}.{name}": "{number}",
    "{letter}_{name}": "{letter}",
    "{name}_alt{number}": "alt{number}",
}


def widened(rows, size, column, answer):
    def spelt(pattern, place, name=""):
        return pattern.format(name=name, number=place + 1, letter="ABC"[place])

    columns = {spelt(column, n, name): rows[name].to_numpy()[n::size] for n in range(size) for name in ATTRIBUTES}
    picks = [spelt(answer, place) for place in rows["chosen"].to_numpy().reshape(-1, size).argmax(axis=1)]
    return pd.DataFrame({"ID": rows["who"].to_numpy()[::size], "Choice": picks} | columns)


def read(frame):
    table = Table.of(frame)
    return ChoiceColumns.likely(table).read(table)


@settings(max_examples=30, deadline=None)
@given(st.sampled_from(list(NAMINGS.items())), st.integers(2, 3), st.integers(0, 99))
def test_a_wide_table_gives_the_choices_of_the_long_one_and_its_export_reads_back(naming, size, seed):
    rows = simulated(around([-1, -1, 1], 0, 4), answers=5, alternatives=size, seed=seed)
    exported = read(widened(rows, size, *naming)).long_table()
    assert exported[[*ATTRIBUTES, "chosen"]].to_numpy().tolist() == rows[[*ATTRIBUTES, "chosen"]].to_numpy().tolist()
    pd.testing.assert_frame_equal(read(exported).long_table(), exported, check_dtype=False)


@pytest.fixture
def wide():
    return widened(simulated(around([-1, -1, 1], 0, 4), alternatives=3), 3, "{name}{number}", "{number}")


def test_a_wide_table_may_have_opt_outs_blanks_and_unavailable_alternatives(wide):
    wide.loc[:2, "Choice"] = ["Neither", None, "1"]
    choices = read(wide.assign(av1=1, av2=1, av3=np.where(wide.index == 2, 0, 1)))
    assert (len(choices), choices.sizes[:3].tolist(), choices.alternatives[choices.chosen_rows[0]]) == (
        47,
        [4, 3, 4],
        "none",
    )


def test_answers_from_0_are_not_guessed_at(wide):
    with pytest.raises(InputError, match="holds “0”"):
        read(wide.assign(Choice=wide["Choice"].astype(int) - 1))


@pytest.mark.parametrize("marks", [(True, False), ("Yes", "no"), ("x", None), (1.0, 0.0)])
def test_the_chosen_row_may_be_marked_in_several_ways(marks):
    rows = (
        simulated(around([-1, -1, 1], 0, 4))
        .rename(columns={"who": "Resp_ID"})
        .assign(age=lambda own: own["Resp_ID"] * 9)
    )
    choices = read(rows.assign(chosen=[marks[1 - mark] for mark in rows["chosen"]]))
    assert (choices.is_chosen.tolist(), list(choices.options), list(choices.background)) == (
        (rows["chosen"] == 1).tolist(),
        ATTRIBUTES,
        ["age"],
    )


def test_numbers_are_not_taken_for_labels_out_of_the_alphabets_order(wide):
    labelled = wide.rename(columns=lambda name: name.replace("1", "_T").replace("2", "_C").replace("3", "_B"))
    with pytest.raises(InputError, match="alternatives are “t”"):
        read(labelled)


def test_numbered_survey_items_are_no_alternatives():
    rows = simulated(around([-1, -1, 1], 0, 4))
    choices = read(
        widened(rows, 2, "{name}_{letter}", "{number}").assign(Q1=lambda own: own["ID"], Q2=lambda own: -own["ID"])
    )
    assert (set(choices.sizes), list(choices.options), list(choices.background)) == ({2}, ATTRIBUTES, ["Q1", "Q2"])


def test_an_unavailable_alternative_cannot_be_chosen(wide):
    with pytest.raises(InputError, match="not available"):
        read(wide.assign(av1=1, av2=1, av3=0))


@pytest.mark.parametrize("none", [(0, 0, None), (0, 0, "none"), (None, None, "None"), (None, None, None)])
def test_an_opt_out_is_read_however_it_is_coded(none):
    rows = simulated(around([-1, -1, 1], 0, 4), alternatives=3).rename(columns={"who": "id"})
    rows = rows.astype({"price": float, "risk": float})
    rows.loc[2::3, ATTRIBUTES] = [np.nan if value is None else value for value in none]
    assert read(rows).options.isna().all(axis=1).tolist() == [False, False, True] * 48
