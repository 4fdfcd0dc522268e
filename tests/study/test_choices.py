import io

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from engine.errors import InputError
from engine.report import write_report
from engine.storage import Database, StudyCatalogue, export_study
from engine.study import create_study, import_study, load_study
from tests.choices.studies import ATTRIBUTES, around, simulated

COLUMNS = {"respondent": "who", "task": "task", "chosen": "chosen", "attributes": ATTRIBUTES}


@pytest.fixture
def rows():
    return simulated(around([-0.8, -0.4, 1.0], 0.3, 40))


@pytest.mark.databases("sqlite", "postgresql")
def test_choices_survive_an_export_and_are_erased_with_their_plan(rows):
    study = create_study("s")
    model = study.add_choices("Pills", rows, **COLUMNS)
    (listing,) = study.store.choices.listings
    study.store.choices.change_plan(listing.id, per="risk", options=[{"price": 20.0, "route": "pill"}])
    import_study(Database(), io.BytesIO(export_study(Database(), StudyCatalogue(Database()).find("s"))), name="copy")
    pd.testing.assert_frame_equal(load_study("copy").choices("Pills").part_worths, model.part_worths)
    with pytest.raises(InputError, match="still needed"):
        study.store.delete_table(listing.table)
    study.store.choices.delete(listing.id)
    assert (load_study("s").store.choices.plan(listing.id).per, study.store.choice_subjects) == (None, {})


def test_the_report_has_the_methods_and_results_and_no_respondents_name(rows, tmp_path):
    study = create_study("s")
    rows.loc[rows["who"] == 1, "chosen"] = [1, 0] * 12
    model = study.add_choices("Pills", rows.assign(who="Ada " + rows["who"].astype(str)), **COLUMNS)
    write_report(study, file := tmp_path / "report.html")
    text = BeautifulSoup(file.read_text("utf-8"), "html.parser").get_text()
    paid = -model.trade_offs(per="price").loc["route", "estimate"]
    expected = "mixed logit", "Willingness to pay", f"{paid:.3g}", "With and without the flagged"
    assert ([words for words in expected if words not in text], "Ada" in text) == ([], False)
