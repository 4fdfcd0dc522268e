"""Statistical files, REDCap dictionaries, and the steps that make a cohort. All the cases are synthetic."""

import io
import struct
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.storage import restored, stored_form
from engine.tables import Bands, Codebook, Derived, Keep, Merge, Replay, Step, Table, read_table, source_columns

CODED = pd.DataFrame(
    {
        "dead": [1.0, 0, 0, 1],
        "sex": [2.0, 1, 9, 1],
        "age": [70.0, 999, 55.5, 81],
        "seen": [date(2024, 1, 2), date(2024, 3, 4), None, date(2024, 5, 6)],
        "ward": ["007", "NA", "", "012"],
    }
)
NAMES = {"dead": "Died in hospital", "sex": "Sex", "age": "Age"}
VALUES = {"dead": {0: "No", 1: "Yes"}, "sex": {1: "Male", 2: "Female", 9: "Not known"}, "age": {999: "Refused"}}
DICTIONARY = """Variable / Field Name,Form Name,Field Type,Field Label,"Choices, Calculations, OR Slider Labels"
record_id,a,text,Record ID,
sex,a,radio,<b>Sex</b>:,"1, Male | 2, Female, or other | 99, Declined"
dead,a,yesno,Died?,
sym,a,checkbox,Symptoms,"1, Cough | -2, Fever"
bmi,a,calc,Sex,"round([w]/[h], 1)"
"""
EXPORT = "record_id,sex,dead,sym___1,sym____2,bmi\n1,1,0,1,0,21.5\n2,2,1,0,1,30.2\n3,99,,0,0,25\n"


def written(tmp_path, kind):
    path, labels = tmp_path / "export", {"column_labels": NAMES}
    if kind == "xport":
        pyreadstat.write_xport(CODED, path, **labels)
    elif kind == "dta":
        pyreadstat.write_dta(CODED.replace(999, np.nan), path, variable_value_labels=VALUES, **labels)
    else:
        missing = {"age": [{"lo": 990, "hi": 999}]}
        pyreadstat.write_sav(
            CODED, path, variable_value_labels=VALUES, missing_ranges=missing, compress=kind == "zsav", **labels
        )
    return path


@pytest.mark.parametrize("kind", ["sav", "zsav", "dta"])
def test_spss_and_stata_files_come_with_their_labels_and_missing_codes(tmp_path, kind):
    frame = read_table(written(tmp_path, kind))
    assert frame["sex"].tolist() == ["Female", "Male", "Not known", "Male"]
    assert frame["sex"].cat.categories.tolist() == ["Male", "Female", "Not known"]
    np.testing.assert_equal(frame["age"].to_numpy(), [70, np.nan, 55.5, 81])
    assert frame["seen"][1] == pd.Timestamp("2024-03-04")
    assert frame["ward"].dropna().tolist() == ["007", "NA", "012"]
    assert frame.attrs["labels"] == NAMES
    assert read_table(written(tmp_path, kind), types={"dead": "number"})["dead"].tolist() == [1, 0, 0, 1]


def test_a_sas_transport_file_comes_with_its_columns_labels(tmp_path):
    frame = read_table(written(tmp_path, "xport"), missing={"age": [999]})
    assert (frame["dead"].tolist(), frame.attrs["labels"]) == ([1, 0, 0, 1], NAMES)


def test_a_stata_float_keeps_the_digits_that_were_typed():
    pd.DataFrame({"risk": np.float32([0.1, 0.7])}).to_stata(file := io.BytesIO(), write_index=False)
    assert read_table(file)["risk"].tolist() == [0.1, 0.7]


def test_a_file_that_crashes_the_reader_is_refused(tmp_path):
    raw = written(tmp_path, "sav").read_bytes()
    start = raw.index(struct.pack("<ii", 4, 1)) + 8  # the number of the variable that some value labels are for
    with pytest.raises(InputError, match="damaged"):
        read_table(io.BytesIO(raw[:start] + struct.pack("<i", 202) + raw[start + 4 :]))


def test_a_merge_of_codes_is_replayed_on_their_labels():
    codes, labels = pd.DataFrame({"ward": [1, 2, 3]}), Codebook(values={"ward": {"1": "A", "2": "B", "3": "C"}})
    steps = [Merge("ward", {"2": "1"}), Keep("ward", "one of", labels=("1",)), labels]
    assert (Replay.of(labels.apply(codes), {}, steps).outside == "").tolist() == [True, True, False]


@pytest.mark.parametrize(("kind", "kept"), [("sav", 0.05), ("sav", 0.8), ("zsav", 0.8), ("dta", 0.5), ("xport", 0.97)])
def test_a_file_that_is_cut_short_is_refused(tmp_path, kind, kept):
    raw = written(tmp_path, kind).read_bytes()
    with pytest.raises(InputError, match="cut short"):
        read_table(io.BytesIO(raw[: int(kept * len(raw))]))


@pytest.mark.parametrize(
    "header", [DICTIONARY.splitlines()[0], "field_name,form_name,field_type,field_label,select_choices_or_calculations"]
)
def test_a_redcap_dictionary_labels_its_export(header):
    dictionary = "\n".join([header, *DICTIONARY.splitlines()[1:]])
    frame = read_table(io.BytesIO(EXPORT.encode()), dictionary=io.BytesIO(dictionary.encode()))
    assert frame["sex"].tolist() == ["Male", "Female, or other", "Declined"]
    assert frame["sym____2"].tolist() == ["No", "Yes", "No"]
    assert frame["bmi"].tolist() == [21.5, 30.2, 25]
    assert list(frame.attrs["labels"].values()) == [
        "Record ID",
        "Sex (sex)",
        "Died?",
        "Symptoms: Cough",
        "Symptoms: Fever",
        "Sex (bmi)",
    ]


@pytest.mark.parametrize(("export", "dictionary"), [(EXPORT, EXPORT), ("a,b\n1,2\n", DICTIONARY)])
def test_the_wrong_dictionary_is_refused(export, dictionary):
    with pytest.raises(InputError, match="dictionary"):
        read_table(io.BytesIO(export.encode()), dictionary=io.BytesIO(dictionary.encode()))


STEPS = (
    Codebook({"age": "Age"}, {"sex": {"1": "Male", "2": "Female", "3": "Other"}}),
    Keep("Age", "at least", 18),
    Keep("site", "not one of", labels=("3",)),
    Keep("start", "at most", day="2024-01-20"),
    Merge("sex", {"Female": "Not male", "Other": "Not male"}),
    Bands("Age band", "Age", (65,)),
    Derived("days", "difference", "end", "start"),
    Derived("risk", "complement", "alive"),
    Derived("per year", "ratio", "days", "Age"),
    Codebook({"risk": "Risk of death", "site": "Site"}, {"site": {"1": "North", "2": "South", "3": "East"}}),
)


def raw_table(seed, count=40):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2024-01-01 13:30") + pd.to_timedelta(rng.integers(0, 25, count), "D")
    columns = {"age": rng.integers(10, 90, count), "sex": rng.integers(1, 4, count), "site": rng.integers(1, 4, count)}
    ends = {"start": start, "end": start + pd.to_timedelta(rng.integers(0, 400, count), "D")}
    return pd.DataFrame(columns | ends | {"alive": rng.random(count).round(2)})


@given(st.integers(0, 999))
def test_the_steps_do_what_pandas_would_and_replay_alike_on_codes_or_labels(seed):
    raw = raw_table(seed)
    cohort = Table.of(raw).with_steps(restored(stored_form(STEPS), tuple[Step, ...]))
    kept = raw.query("age >= 18 and site != 3 and start < '2024-01-21'")
    assert cohort.frame.index.equals(kept.index)
    assert sum(cohort.removed) == len(raw) - len(kept)
    assert cohort.frame["days"].tolist() == (kept["end"] - kept["start"]).dt.days.tolist()
    assert cohort.frame["Risk of death"].tolist() == (1 - kept["alive"]).round(2).tolist()
    assert ((cohort.frame["Age band"] == "65 or more") == (kept["age"] >= 65)).all()
    assert ((cohort.frame["sex"] == "Male") == (kept["sex"] == 1)).all()
    from_codes = Replay.of(raw.rename(columns=str.upper), {}, STEPS)
    for replay in (from_codes, Replay.of(from_codes.frame, {}, STEPS)):
        again = replay.frame[replay.outside == ""].rename(columns=str.lower)
        pd.testing.assert_frame_equal(
            again.astype(str), cohort.frame.rename(columns=str.lower).astype(str), check_like=True
        )


def test_a_later_table_is_asked_for_the_columns_of_the_first_file():
    assert set(source_columns(STEPS, ["Risk of death"])) == {"alive", "age", "site", "start"}
    replay = Replay.of(raw_table(0)[["alive", "age"]], {}, STEPS)
    assert len(replay.unchecked) == 2
    assert "Risk of death" in replay.frame


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda: Keep("age", "above", 200), "None of the 40 rows"),
        (lambda: Keep("age", "__import__", 1), "test must be"),
        (lambda: Keep("height", "not blank"), "height"),
        (lambda: Derived("age", "complement", "alive"), "name of its own"),
        (lambda: Derived("x", "complement", "age"), "between 0 and 1"),
        (lambda: Derived("x", "difference", "end", "age"), "dates"),
        (lambda: Bands("x", "age", ()), "cut"),
    ],
)
def test_a_step_that_cannot_be_taken_names_the_cause(step, cause):
    with pytest.raises(InputError, match=cause):
        Table.of(raw_table(0)).with_step(step())
