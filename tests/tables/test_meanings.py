"""Cells and rows whose meaning is easily lost on the way in."""

import io
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.costs import Costs, cost_curve
from engine.errors import InputError, InputWarning
from engine.tables import Corrections, interpret, load_grid, read_table, respelt, why_unusable
from engine.tables._dates import in_likely_century

AGES = list(range(41, 77))


def read(text, **options):
    return read_table(io.BytesIO(text.encode()), **options)


def table_of(cells, name="x"):
    return "\n".join([f"case,{name}", *(f'{number},"{cell}"' for number, cell in enumerate(cells, 1))])


def column(cells, name="x", **options):
    return read(table_of(cells, name), **options)[name]


@given(st.lists(st.tuples(st.sampled_from(["{}", "<{}", "> {}", "≥{}", "{}+"]), st.integers(10, 70)), max_size=30))
def test_a_bound_is_its_number_and_is_counted(cells):
    cells = [("{}", 12), ("{}", 65), *cells]
    reading = interpret(load_grid(table_of(form.format(n) for form, n in cells).encode()), Corrections())
    assert reading.table.frame["x"].tolist() == [number for _, number in cells]
    assert reading.bounds.get("x", 0) == sum(form != "{}" for form, _ in cells)


def test_bounds_that_name_classes_stay_labels():
    assert column(["<65", "65+", "<65"]).tolist() == ["<65", "65+", "<65"]


@pytest.mark.parametrize("code", [999, -99, "UNK", "NASK"])
def test_a_code_far_from_all_other_values_is_blank(code):
    with pytest.warns(InputWarning, match="in 2 rows as blank"):
        ages = column([code, *AGES, code], "age")
    assert (ages.isna().sum(), ages.max(), ages.min()) == (2, 76, 41)


@pytest.mark.parametrize(
    ("name", "values"),
    [("troponin", [*range(5, 2000, 97), 999]), ("price", [249, 399, 499, 599, 999]), ("age", [*AGES, 99])],
)
def test_a_real_value_that_looks_like_a_code_stays(name, values):
    assert column(values, name).tolist() == values


def test_a_code_in_doubt_is_asked_about():
    cells = [1, 2, 3, 4, 5] * 5 + [9, 9]
    with pytest.raises(InputError, match="missing="):
        column(cells)
    assert column(cells, missing={"x": [9]}).isna().sum() == 2
    assert column(cells, missing={"x": []}).tolist() == cells


def test_levels_can_be_merged_and_are_found_again_in_new_rows():
    sex = column(["F", "M", "female", "Male", "f"], merge_levels={"x": {"F": "female", "M": "male"}})
    assert sex.tolist() == ["female", "male", "female", "male", "female"]
    assert respelt(pd.Series(["F", "m", "other"]), sex).tolist() == ["female", "male", "other"]


def test_names_under_a_row_of_codes_name_the_columns():
    frame = read(",X1,X2,Y\nID,LIMIT,AGE IN YEARS,paid late\n" + "".join(f"{n},{n}00,3{n},0\n" for n in range(1, 9)))
    assert (list(frame), len(frame)) == (["ID", "LIMIT", "AGE IN YEARS", "paid late"], 8)


def test_a_survey_export_keeps_its_questions_as_names():
    ids = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ("_recordId", "QID1", "QID2"))
    frame = read(f"ResponseId,Q1,Q2\nResponse ID,How far is it?,By bus?\n{ids}\nR_a,4,Yes\nR_b,9,No\nR_c,2,No")
    assert frame.to_dict("list") == {
        "Response ID": ["R_a", "R_b", "R_c"],
        "How far is it?": [4, 9, 2],
        "By bus?": ["Yes", "No", "No"],
    }


def test_units_and_section_titles_are_not_data():
    sections = (f"{title},,\n" + "".join(f"{title} {n},{n},{n}0\n" for n in (1, 2, 3)) for title in ("Tablet", "Syrup"))
    with pytest.warns(InputWarning, match="section title"):
        frame = read("Product,Dose,Volume\nname,(mg),(ml)\n" + "".join(sections))
    assert (frame["Dose"].tolist(), frame.attrs["units"]) == ([1, 2, 3] * 2, {"Dose": "mg", "Volume": "ml"})


def test_notes_scattered_under_a_table_are_left_out():
    rows = "".join(f"P{n},{40 + n},{n % 2}\n" for n in range(12))
    with pytest.warns(InputWarning, match="a note below"):
        frame = read(f"patient,age,died\n{rows},,\n,checked twice,\n,,see the ward book\nSource: audit,,\n")
    assert frame["age"].tolist() == list(range(40, 52))


def test_true_and_false_can_be_given_to_a_method_as_they_are():
    frame = read("risk,died\n0.1,FALSE\n0.4,FALSE\n0.6,TRUE\n0.9,TRUE")
    assert frame["died"].sum() == 2
    assert cost_curve(frame["died"], frame["risk"]).best(Costs(false_positive=1, false_negative=1)).threshold == 0.6


def test_a_birth_date_is_never_in_the_future():
    days = np.array(["2028-03-15", "1961-07-01", "2004-02-01"], "datetime64[us]")
    assert pd.DatetimeIndex(in_likely_century(days, "DOB", date(2026, 1, 1))).year.tolist() == [1928, 1961, 2004]


def test_an_impossible_time_is_pointed_out():
    with pytest.warns(InputWarning, match="10:00:99"):
        times = column(["2024-03-01 10:00:05", "2024-03-01 10:00:99", "2024-03-02 11:00:00"])
    assert times.isna().tolist() == [False, True, False]


def test_full_width_digits_are_numbers():
    assert column(["１２", "７．５", "3"]).tolist() == [12, 7.5, 3]


def test_pasted_sentences_are_not_split_at_their_commas():
    sentences = ["I feel dizzy, and my arm hurts.", "My son fell, but he can walk.", "Since Monday, I cannot sleep."]
    assert read("\n".join(["message", *sentences]))["message"].tolist() == sentences


def test_a_huge_cell_is_refused_by_its_place():
    with pytest.raises(InputError, match="row 3 of column 2"):
        column(["a", "b" * 100_001])


def test_a_column_that_is_left_out_leaves_no_trace_in_the_notes():
    rows = "".join(f"{'ADA KING' if n == 3 else 'Ada King'},{n}\n" for n in range(9))
    table = interpret(load_grid(f"doctor,n\n{rows}\nNote: ask Ada King,".encode()), Corrections()).table
    assert "king" in " ".join(table.notes).lower()
    assert "king" not in " ".join(table.without(["doctor"]).notes).lower()


def test_a_telephone_number_with_a_space_keeps_its_leading_zero():
    table = read_table(io.BytesIO(b"Phone,Price\n07700 900101,1 250\n07700 900212,2 500\n"))
    assert table.to_numpy().tolist() == [["07700 900101", 1250], ["07700 900212", 2500]]


def test_a_share_above_one_and_a_first_negative_number_are_not_judged():
    old = pd.DataFrame({"risk": np.linspace(0.02, 0.95, 12), "wait": [1, 30] * 6})
    new = pd.DataFrame({"risk": [1.0, 1.3, 0.5], "wait": [0, 5, -1]})
    assert list(map(bool, why_unusable(new, old))) == [False, True, True]
    assert why_unusable(new[["wait"]], old[["wait"]][:4])[2]
