import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError, InputWarning
from engine.tables import as_groups, matched, read_table


def column(cells, *, separator=",", **options):
    lines = [f"name{separator}x", *(f'r{number}{separator}"{cell}"' for number, cell in enumerate(cells))]
    return read_table(io.BytesIO("\n".join(lines).encode()), **options)["x"]


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1,250", "12,500"], ",", [1250, 12500]),
        (["1.250", "2.125"], ",", [1.25, 2.125]),
        (["1,250", "2,5"], ";", [1.25, 2.5]),
        (["1.250", "1.250.000"], ";", [1250, 1_250_000]),
        (["950", "12,500"], "\t", [950, 12500]),
        (["950", "12.500"], ";", [950, 12500]),
        (["$1,250", "$3,125"], "\t", [1250, 3125]),
        (["1.250,5 €", "3 €"], ";", [1250.5, 3]),
        (["1'250.50", "1 250 000"], ",", [1250.5, 1_250_000]),
        (["12,34,567", "5"], ",", [1_234_567, 5]),
        (["(40)", "−3", "-$5", "$-6", "7-", "+8"], ",", [-40, -3, -5, -6, -7, 8]),
        (["12,-", "9,50 €", "8.-", "7."], ";", [12, 9.5, 8, 7]),
        (["12%", "7.5 %"], ",", [12, 7.5]),
        (["16 GB", "8GB"], ",", [16, 8]),
        (["1 year", "2 years", "5 years"], ",", [1, 2, 5]),
        (["1e3", "2.5E-2", ".5"], ",", [1000, 0.025, 0.5]),
        (["1.5", "2,5"], ";", [1.5, 2.5]),
        (["1", "NA", "?", "-", "", "#N/A", "n/a", "2"], ",", [1, *[np.nan] * 6, 2]),
        (["7"] * 600 + ["1,250"], ",", [7] * 600 + [1250]),
        (["7"] * 600 + ["1.5"], ",", [7] * 600 + [1.5]),
    ],
)
def test_numbers(cells, separator, values):
    np.testing.assert_array_equal(column(cells, separator=separator), values)


@pytest.mark.parametrize(
    ("cells", "separator"), [(["1,250", "3,125"], "\t"), (["1.250", "3.125"], ";"), (["1,250", "2"], ";")]
)
def test_a_number_with_two_readings_is_never_guessed(cells, separator):
    with pytest.raises(InputError, match=r"row 2 of “x” could be .*decimal="):
        column(cells, separator=separator)
    assert {column(cells, separator=separator, decimal=mark)[0] for mark in ".,"} == {1.25, 1250}


def test_another_column_settles_the_decimal_mark():
    assert read_table(io.BytesIO(b"a;b\n1.250;2,5\n3.125;4\n"))["a"].tolist() == [1250, 3125]


@pytest.mark.parametrize(
    "spelt",
    [
        "2024-03-15",
        "2024/3/15",
        "15.03.2024",
        "15.03.24",
        "15/03/2024",
        "3/15/24",
        "15-Mar-24",
        "Friday, 15th March 2024",
        "Mar 15, 2024",
        "15 marzo 2024",
        "15 Maret 2024",
        "15. martie 2024",
    ],
)
def test_dates(spelt):
    assert column([spelt, "2020-01-31"]).tolist() == [pd.Timestamp("2024-03-15"), pd.Timestamp("2020-01-31")]


@pytest.mark.parametrize(
    "spelt", ["2024-03-15T14:30:00", "3/15/2024 2:30 PM", "2024-03-15 16:00+01:30", "2024-03-15 14:30Z"]
)
def test_times(spelt):
    assert column([spelt, spelt])[0] == pd.Timestamp("2024-03-15 14:30")


def test_a_date_with_two_readings_is_never_guessed():
    with pytest.raises(InputError, match="1 February 2024 or 2 January 2024"):
        column(["01/02/2024", "03/04/2024"])
    assert column(["01/02/2024", "03/04/2024"], day_first=False)[0].month == 1
    assert column(["01/02/2024", "25/04/2024"])[0].month == 2
    assert column(["01/02/2024", "04/25/2024"])[0].month == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012", "105"],
        ["12345678901234567", "12345678901234568"],
        ["None", "Mild", "None"],
        ["+", "-", "+"],
        ["Na", "K", "Na"],
        ["1", "2", "3+", "3+", "1"],
        ["3A", "4A", "5A"],
        ["1.2.10", "1.3.11"],
        ["DECK-10-20", "MARS-12-40", "NOVA-11-30"],
        ["Market 1 20", "Junction 2 21"],
    ],
)
def test_what_only_looks_like_a_number_or_a_blank_stays_as_it_is(cells):
    assert column(cells).tolist() == cells


def test_spellings_of_a_level_become_the_commonest():
    assert column(["yes ", "Yes", "YES", "Yes", "No", "no."]).tolist() == ["Yes"] * 4 + ["No"] * 2


@pytest.mark.parametrize("place", [0, 250, 499])
def test_a_stray_word_is_pointed_out_by_row(place):
    cells = [str(number) for number in range(500)]
    cells[place] = "call us"
    with pytest.warns(InputWarning, match=f"“call us” in row {place + 2}"):
        values = column(cells)
    assert values.isna().tolist() == [cell == "call us" for cell in cells]


def test_an_impossible_date_is_pointed_out():
    with pytest.warns(InputWarning, match="“2024-02-30” in row 3"):
        assert column(["2024-02-28", "2024-02-30", "2024-03-01"]).isna().tolist() == [False, True, False]


def test_mixed_units_are_not_put_on_one_scale():
    with pytest.warns(InputWarning, match="mixes the units"):
        assert column(["512 GB", "1 TB", "256 GB"])[1] == "1 TB"
    with pytest.warns(InputWarning, match="some numbers have no “%”"):
        column(["10%", "20%", "0.3"])


def test_types_can_be_corrected():
    assert column(["007", "012"], types={"x": "number"}).tolist() == [7, 12]
    assert column(["1", "2"], types={"x": "category"}).tolist() == ["1", "2"]
    assert column(["Aa", "aa", "Aa"], types={"x": "text"}).tolist() == ["Aa", "aa", "Aa"]


@pytest.mark.parametrize(("kind", "code"), [("number", "f"), ("date", "M")])
def test_an_empty_column_takes_the_type_that_it_is_given(kind, code):
    blank = read_table(io.BytesIO(b"a,b\n1,\n2,\n3,\n"), types={"b": kind})["b"]
    assert (blank.dtype.kind, blank.isna().all()) == (code, True)


def test_spellings_that_the_reader_joins_also_match_across_tables():
    assert matched(["Inc.", "ＩＣＵ"], ["Inc", "icu"]) == {"Inc.": "Inc", "ＩＣＵ": "icu"}


@given(st.floats(-1e6, 1e6), st.integers(-9, 3))
def test_bands_have_names_of_their_own_however_close_the_values(start, power):
    bands = as_groups(pd.Series(start + np.arange(100) * 10.0**power))
    assert (len(bands.categories), bands.isna().any()) == (4, False)
