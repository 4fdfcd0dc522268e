"""Databases written by earlier releases open whole. The files in formats/ hold synthetic data, and never change."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from engine.study import load_study
from engine.study._schema import REVISION

FORMATS = sorted(Path(__file__).with_name("formats").glob("*.db"))


def test_the_current_format_has_its_database():
    assert FORMATS[-1].stem == REVISION


@pytest.mark.parametrize("path", FORMATS, ids=lambda path: path.stem)
def test_a_stored_study_opens_whole_and_can_be_continued(path, tmp_path):
    shutil.copy(path, tmp_path / "studies.db")
    study = load_study("Synthetic flats")
    contents = study._contents
    assert [listing.name for listing in contents.elicitations] == ["Which flat?", "Which dose?"]
    table = contents.table("flats.csv")
    assert (table.kinds["free"], table.units, table.notes) == ("date", {"rent": "€"}, ["Skipped 1 blank row."])

    flats, stored = study.elicitation("Which flat?"), contents.elicitation("Which flat?")
    assert flats.answers.agg(" ".join, axis=1).tolist() == [
        "B A second",
        "D C second",
        "A D first",
        "A D equal",
        "B C skip",
    ]
    assert flats.options.loc["A"].tolist() == [900, 40.5, "yes", pd.Timestamp("2027-01-01"), "Sunny and quiet", True]
    assert stored.round().read().answers[2].forecast == pytest.approx(0.635, abs=1e-3)
    assert (stored.setup.hide_tree, stored.setup.space.ways) == (True, {"rent": "lower", "garden": ["yes"]})
    assert (stored.settings.goal, stored.settings.max_depth, stored.settings.random_state) == ("rank", 3, 7)
    assert len(study.elicitation("Which flat?", participant="Second person").answers) == 1
    flats.tell("A", "D", "equal", key="k")
    flats.tell(*flats.ask(), "first")
    assert len(flats.answers) == 6

    doses = study.elicitation("Which dose?")
    assert doses.options.to_numpy().tolist() == [[45, 4], [75, 6], [45, 2], [0, 9]]
    assert doses.answers.to_numpy().tolist() == [[1, 2, "first"], [3, 4, "second"]]
