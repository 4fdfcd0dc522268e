"""Ids and leaks, on synthetic patients."""

import numpy as np
import pandas as pd
import pytest

from engine.analyses.guesses import (
    likely_features,
    likely_id,
    likely_one_decision,
    screen_class_features,
    screen_features,
)
from engine.analyses.thresholds import AnalysisConfig, Ids, Learner, Role, Split
from engine.errors import InputError
from engine.models import id_columns, repeated_ids
from tests.cases import SEPSIS, analysed, as_table

PATIENTS = 150
CODES = {
    "counted": np.arange(1, PATIENTS + 1),
    "ten digits": np.random.default_rng(1).integers(4_000_000_000, 5_000_000_000, PATIENTS),
    "spaced digits": np.array([f"943 {100 + number} {5000 + 7 * number}" for number in range(PATIENTS)]),
    "with a letter": np.array([f"P{number}" for number in range(PATIENTS)]),
    "scattered": np.random.default_rng(1).choice(90_000, PATIENTS, replace=False),
    "names": np.array([f"{first}{second} Doe" for first in "ABCDEFGHIJKLMNO" for second in "abcdefghij"]),
}


@pytest.fixture
def visits():
    """Several rows for each patient. Nothing but the patient tells the outcome."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(PATIENTS), rng.integers(3, 12, PATIENTS))
    traits = {
        "age": rng.integers(18, 90, PATIENTS),
        "income": rng.integers(9_000, 90_000, PATIENTS),
        "sepsis": rng.choice(["yes", "no"], PATIENTS),
    }
    return pd.DataFrame(traits).loc[patient].assign(pulse=rng.integers(50, 130, len(patient)))


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("kind", CODES)
def test_an_id_is_found_by_its_content(visits, kind, is_shuffled):
    frame = visits.assign(x=CODES[kind][visits.index])[["x", *visits]].reset_index(drop=True)
    table = as_table(frame.sample(frac=1, random_state=0) if is_shuffled else frame)
    assert (id_columns(table), likely_id(table), likely_features(table)) == (["x"], "x", list(visits))


def test_measurements_are_no_ids_however_the_table_is_sorted(ward):
    frame = ward.assign(band=ward["age"] // 10, born=2020 - ward["age"], bill=ward["bill"].round())
    frame["part"] = np.where(ward.index < 800, "train", "test")
    for each in (frame, frame.sort_values("age"), pd.concat([frame, frame.head(200)])):
        assert id_columns(as_table(each)) == []


def test_a_row_number_is_an_id_that_does_not_repeat(ward):
    table = as_table(ward.assign(n=ward.index + 1))
    assert (id_columns(table), repeated_ids(table)) == (["n"], [])


def test_an_id_that_nobody_named_is_neither_learned_from_nor_split(visits):
    frame = visits.assign(pid=visits.index).reset_index(drop=True)
    boosting = (Learner("boosting"),)
    analysis = analysed(frame, learners=boosting, features=("age", "income"))
    assert (pd.Series(analysis.roles).groupby(frame["pid"]).nunique() == 1).all()
    assert analysis.sample().sweep.auc.value < 0.65
    with pytest.raises(InputError, match="“pid” tells cases apart"):
        analysed(frame, learners=boosting, features=("pid",))
    assert analysed(frame, learners=boosting, features=("pid",), not_ids=("pid",)).config.features == ("pid",)
    split = Split(column="part", roles={"a": Role.CHOOSE, "b": Role.TEST})
    with pytest.raises(InputError, match="of “pid” in different parts"):
        analysed(frame.assign(part=np.resize(["a", "b"], len(frame)), risk=0.5), split=split)


def test_admissions_are_the_cases_and_a_patients_admissions_stay_together(ward):
    frame = ward.assign(stay=ward.index // 2, patient=ward.index // 6, sepsis=ward["sepsis"][::2].repeat(2).to_numpy())
    assert (likely_id(as_table(frame)), repeated_ids(as_table(frame))) == ("stay", ["patient", "stay"])
    analysis = analysed(frame, ids=Ids("stay"))
    assert sum(analysis.role_counts.values()) == 600
    assert (pd.Series(analysis.roles).groupby(analysis.rows.positions // 6).nunique() == 1).all()


def test_rows_with_outcomes_of_their_own_are_decisions_of_their_own(ward, visits):
    assert not likely_one_decision(as_table(ward.assign(pid=ward.index // 4)), "pid", SEPSIS)
    assert likely_one_decision(as_table(visits.assign(pid=visits.index)), "pid", SEPSIS)


def test_a_verdict_on_an_earlier_judgement_is_not_preselected():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, 1500)
    nurse = np.clip(truth + rng.choice([-1, 0, 1], 1500, p=[0.25, 0.5, 0.25]), 0, 3)
    frame = pd.DataFrame({"nurse": nurse, "check": np.sign(nurse - truth), "pain": truth + rng.integers(0, 8, 1500)})
    assert screen_class_features(as_table(frame.assign(truth=truth)), "truth", truth).usual == ["nurse", "pain"]
    table = as_table(frame.assign(sepsis=np.where(truth > 1, "yes", "no")))
    assert "check" in screen_features(table, AnalysisConfig(SEPSIS)).suspects
