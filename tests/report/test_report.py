import re
import shutil

import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from engine import cli
from engine.analyses.groups import GroupSpec
from engine.analyses.thresholds import Split
from engine.demos import BY_PAGE, FINISHED_STUDY
from engine.fairness import Grouping
from engine.storage import Database, StudyCatalogue
from engine.study import StudyStore, create_study, import_study, load_study
from engine.tables import Corrections, interpret, load_grid
from tests.cases import DOSES, PATIENT, analysed, past_doses, stored


@pytest.fixture
def report(tmp_path):
    def write(study, *flags):
        cli.main(["report", study, "--output", str(tmp_path / "report.html"), *flags])
        page = BeautifulSoup((tmp_path / "report.html").read_text(encoding="utf-8"), "html.parser")
        assert not page("script")
        assert "could not be worked out" not in page.text
        return page

    return write


def sections(page):
    return [heading.text.partition(". ")[2] for heading in page("h2")]


def test_the_finished_study_has_every_section_and_says_who_is_simulated(report):
    study = import_study(Database(), FINISHED_STUDY)
    for page, key in (("outside", "hidden-lender"), ("trial", "toxicity")):
        BY_PAGE[page][1](StudyStore(Database(), study.id), key)
    page = report(study.name)
    assert sections(page) == [
        "Intended use",
        "Participants",
        "Performance",
        "Subgroups",
        "Threshold and costs",
        "Fairness",
        "Decision",
        "Preferences and dissent",
        "Outside audit",
        "Trial",
        "Limits",
        "Data",
        "Methods",
        "TRIPOD+AI topics",
    ]
    assert len(str(page)) < 1e6
    first = page.find(class_="first").text
    assert all(text in first for text in ("Simulated committee", "All of the participants are simulated", "Signature"))
    assert "Vanderbilt" in page.text
    assert "Out of date" not in page.text
    assert "Simulated person" not in page.text


def test_every_stored_study_can_be_reported(report, request, tmp_path):
    shutil.copy(max((request.config.rootpath / "tests/storage/formats").glob("*.db")), tmp_path / "studies.db")
    found = {study.name: sections(report(study.name)) for study in StudyCatalogue(Database()).all()}
    assert found["Synthetic flats"] == ["Preferences and dissent", "Data", "Methods"]
    assert {"Fairness", "Explanations", "Outside audit"} <= set(found["Synthetic applicants"])


def test_an_empty_study_and_a_trial_alone_hold_no_case(report):
    study = create_study("s")
    assert "no result yet" in report("s").text
    trial = study.start_trial("Doses", past_doses(), **DOSES)
    trial.record(trial.propose(PATIENT | {"weight": 77.125}).number, action=20, outcome=61.875, objective=30)
    page = report("s")
    assert sections(page) == ["Trial", "Methods"]
    assert "safety budget" in page.find(class_="first").text
    assert not any(cell in str(page) for cell in ("77.1", "61.8", "61.9"))


def test_users_text_stays_text_and_participants_are_named_only_on_request(report, tmp_path):
    tricks = ["=1+1", '</td><script>alert(1)</script>"', "{=SUM(A1)}", "@x <img src=y>"]
    options = pd.DataFrame({"<b>kind</b>": tricks[:2] * 2, "note": "PRIVATE " * 20}, index=tricks)
    study = create_study("<i>s</i>")
    study.start_elicitation("<u>Which?</u>", options)
    for name in ("CONFIDENTIAL", "Other"):
        for first, second in ((0, 1), (2, 3), (0, 3)):
            study.elicitation("<u>Which?</u>", participant=name).tell(tricks[first], tricks[second], "first")
    page = report(study.name)
    assert page(["i", "u", "b"]) == []
    assert set(tricks) <= {cell.text for cell in page("td")}
    assert all(picture["src"].startswith("data:image/png;") for picture in page("img"))
    assert not any(word in str(page) for word in ("CONFIDENTIAL", "PRIVATE"))
    assert "CONFIDENTIAL" in report(study.name, "--names").text

    cli.main(["report", study.name, "--output", str(tmp_path / "tables.xlsx")])
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "tables.xlsx") for row in sheet for cell in row]
    assert set(tricks) <= {cell.value for cell in cells}
    assert "Main findings" in {cell.value for cell in cells}
    assert "f" not in {cell.data_type for cell in cells}


def test_rows_that_the_reader_left_out_are_listed_without_their_cells(report):
    text = "ward,beds\nEast,4\nWest,6\nNorth,7\n\nTotal,17\nNote: PRIVATE (see “x”)\n"
    create_study("s").store.add_table("wards.csv", interpret(load_grid(text.encode()), Corrections()).table)
    page = report("s").text
    assert re.search(r"Left out as [^:]+: 1 row\.", page)
    assert not any(cell in page for cell in ("PRIVATE", "Total 17"))


def test_a_file_name_that_promises_another_format_is_refused():
    create_study("s")
    with pytest.raises(SystemExit, match="printed to PDF"):
        cli.main(["report", "s", "--output", "report.pdf"])


def test_example_costs_reach_the_first_page_and_a_group_of_one_reaches_no_page(report, ward):
    stored(analysed(ward.assign(sex=["LONE", *ward["sex"][1:]]), split=Split(0)))
    page = report("s")
    assert "only the example" in page.select_one(".first").text
    assert ("LONE" in str(page), "Withheld: 1 group" in page.text) == (False, True)


def test_when_withholding_leaves_one_group_the_report_says_so(report, ward):
    analysis_id = stored(analysed(ward.assign(sex=["LONE"] + ["usual"] * (len(ward) - 1)), split=Split(0)))[1]
    load_study("s").store.logs.set_group_spec(analysis_id, GroupSpec(Grouping(("sex",))))
    assert "No groups could be compared by “sex”. Withheld: 1 group" in report("s").text
