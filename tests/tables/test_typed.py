import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.tables import check_units, checked_text, typed_list, typed_number, typed_numbers, written
from engine.tables._typed import MAX_TYPED_LENGTH


@pytest.mark.parametrize(
    ("text", "unit", "number"),
    [
        ("1,4", "", 1.4),
        (" 1.4 ", "", 1.4),
        ("0,125", "", 0.125),
        ("1.234", "", 1.234),
        ("1 250,5", "", 1250.5),
        ("1,250,000", "", 1_250_000),
        ("$1,250", "", 1250),
        ("$1,250", "$", 1250),
        ("−3", "", -3),
        ("１２", "", 12),
        ("72,5 kg", "kg", 72.5),
        ("72 Kgs", "kilogram", 72),
        ("4 ×10⁹/L", "×10⁹/L", 4),
        ("5%", "%", 5),
        ("", "", None),
    ],
)
def test_a_typed_number_means_what_was_meant(text, unit, number):
    assert typed_number(text, unit) == number


@pytest.mark.parametrize(
    ("text", "unit"),
    [("1,250", ""), ("2.500", ""), ("99 lb", "kg"), ("99 lb", ""), ("5%", ""), ("€5", "$"), ("1e999", ""), ("nan", "")],
)
def test_a_doubtful_number_or_another_unit_is_refused(text, unit):
    with pytest.raises(InputError):
        typed_number(text, unit)


@given(st.floats(-1e300, 1e300))
def test_a_written_number_is_read_back(number):
    assert typed_number(written(number)) == pytest.approx(number, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("$900,$1,250", ["$900", "$1,250"]),
        ("0,5, 1,5", ["0,5", "1,5"]),
        ("0,5; 1; 1,5", ["0,5", "1", "1,5"]),
        ("5,10,100", ["5", "10", "100"]),
        ("8,16,32 GB", ["8", "16", "32 GB"]),
        ("900, 1,500", ["900", "1,500"]),
        ("1,000,2,000", ["1,000", "2,000"]),
        ("low,High, high,", ["low", "High"]),
        ("2,4-D, glyphosate", ["2,4-D", "glyphosate"]),
        ("", []),
    ],
)
def test_a_list_is_split_between_its_entries(text, entries):
    assert typed_list(text) == entries


@pytest.mark.parametrize("text", ["0,5,1,5", "500,1,500", "100, 200,300", "1,500; 2,000", "1.250; 2.500"])
def test_a_list_with_two_readings_is_refused(text):
    with pytest.raises(InputError):
        typed_list(text)


def test_a_list_of_numbers():
    assert typed_numbers("0,5, 1,5") == [0.5, 1.5]
    assert typed_numbers("25 45 65") == typed_numbers("25,45,65") == typed_numbers("25 y; 45; 65", "y") == [25, 45, 65]
    assert typed_numbers("0,5; 1,250") == [0.5, 1.25]
    for doubtful in ("45,5", "100 200"):
        with pytest.raises(InputError):
            typed_numbers(doubtful)


def test_typed_text_has_a_limit():
    assert checked_text("a" * MAX_TYPED_LENGTH, "reason") == "a" * MAX_TYPED_LENGTH
    with pytest.raises(InputError, match="reason"):
        checked_text("a" * (MAX_TYPED_LENGTH + 1), "reason")


@pytest.mark.parametrize(
    ("name", "new", "old", "is_refused"),
    [
        ("weight", "lb", "kg", True),
        ("price", "€", "$", True),
        ("weight", "lb", "", True),
        ("weight_kg", "lb", "", True),
        ("weight_kg", "kg", "", False),
        ("weight", "Kgs", "kg", False),
        ("price", "EUR", "€", False),
        ("weight", "", "kg", False),
    ],
)
def test_new_rows_must_be_in_the_old_unit(name, new, old, is_refused):
    new_units, old_units = {name.upper(): new, "unused": "ft"}, {name: old}
    if is_refused:
        with pytest.raises(InputError, match=name):
            check_units(new_units, old_units)
    else:
        assert check_units(new_units, old_units) is None
