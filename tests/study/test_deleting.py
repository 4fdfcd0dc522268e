"""Deleted means gone, and what is kept stays private."""

import io
import sqlite3
import stat
import time
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from engine.analyses.thresholds import Words, choose_operating_point
from engine.errors import InputError
from engine.preferences import ElicitationSettings, TableSpace
from engine.storage import Database, StudyCatalogue, _database, export_study
from engine.study import Plan, create_study, import_study, load_study
from tests.cases import DOSES, analysed, as_table, past_doses, settings

on_both = pytest.mark.databases("sqlite", "postgresql")


def reopened():
    return load_study("s").store


def exported(**options):
    database = Database()
    with zipfile.ZipFile(io.BytesIO(export_study(database, StudyCatalogue(database).find("s"), **options))) as archive:
        return archive.read("study.json").decode(), len(archive.namelist()) - 1


def on_disk(storage):
    return b"".join(file.read_bytes() for file in Path(storage.removeprefix("sqlite:///")).parent.glob("studies.db*"))


def signed(contents, ward, who):
    analysis = analysed(ward.rename(columns={"bill": "SECRET column"}))
    listing = contents.analyses.add(
        analysis, contents.add_table("SECRET.csv", analysis.table), settings(words=Words(unit="SECRET"))
    )
    contents.analyses.save_policy(
        listing.id,
        choose_operating_point(analysis.sample(), listing.first_settings),
        name="SECRET policy",
        who=who,
        why="SECRET",
    )
    return listing


@on_both
def test_nothing_of_what_was_deleted_stays_in_the_log_or_an_export(storage, ward, flats):
    study, other_window = create_study("s"), reopened()
    contents = study.store
    table = contents.add_table("SECRET flats", as_table(flats))
    question = contents.questions.start(
        "SECRET?", TableSpace.checked(flats), ElicitationSettings(), table=table
    ).workshop.subject
    contents.questions.rename(question, "SECRET, reworded?")
    study.start_trial("SECRET trial", past_doses(), **DOSES)
    listing = signed(contents, ward, "SECRET analyst")
    policy = contents.analyses.shortlist[0]
    contents.analyses.reveal_test_result(listing.id, policy.settings, policy.rule)
    assert len(other_window.table_names) == 2
    with pytest.raises(InputError, match="still needed"):
        contents.delete_table("SECRET.csv")

    contents.delete_elicitation(question)
    contents.trials.delete(contents.trials.listings[0].id)
    contents.decision.remove_policy(policy.id)
    contents.analyses.delete(listing.id)
    contents.delete_table("SECRET.csv")
    text, blobs = exported()
    assert ("SECRET" in text, blobs) == (False, 0)
    for each in (other_window, reopened()):
        assert (each.table_names, each.questions.listings, each.analyses.listings, each.analyses.look_count) == (
            [],
            [],
            [],
            1,
        )
    if storage.startswith("sqlite"):
        assert b"SECRET" not in on_disk(storage)


@on_both
def test_tables_that_differ_only_in_their_units_are_both_kept(flats):
    contents = create_study("s").store
    names = [contents.add_table("t", replace(as_table(flats), units={"rent": unit})) for unit in "$€$"]
    assert [(name, reopened().table(name).units["rent"]) for name in names] == [("t", "$"), ("t (2)", "€"), ("t", "$")]
    contents.delete_table("t")
    assert len(reopened().table("t (2)").frame) == len(flats)


@on_both
def test_a_signature_and_a_participant_of_one_name_are_apart(ward):
    contents = create_study("s").store
    workshop = contents.analyses.settings_store(signed(contents, ward, "Ada").id).workshop
    contents.decision.adopt(contents.analyses.shortlist[0], who="Ada", why="Because")
    workshop.open(Plan(10))
    workshop.seats.erase(workshop.join("phone", "Ada", None))
    workshop.join("other phone", "Grace", None)
    assert (reopened().decision.adopted.who, reopened().analyses.shortlist[0].who) == ("Ada", "Ada")
    assert [name in exported(with_names=keep)[0] for keep in (True, False) for name in ("Ada", "Grace")] == [
        True,
        True,
        False,
        False,
    ]
    copy = import_study(
        Database(), io.BytesIO(export_study(Database(), StudyCatalogue(Database()).find("s"), with_names=False))
    )
    assert load_study(copy.name).store.decision.adopted.who == "(name left out)"


def test_erasing_beside_a_reader_is_quick_says_so_and_finishes_by_itself(storage, flats, monkeypatch):
    monkeypatch.setattr(_database, "_RETRY_SECONDS", 0.05)
    study = create_study("s")
    study.start_elicitation("e", flats)
    workshop, database = study.store.questions.find("e").workshop, study.store.database
    workshop.open(Plan(10))
    person = workshop.join("phone", "SECRET", None)
    with closing(sqlite3.connect(database.place)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM participants").fetchall()
        workshop.seats.erase(person)
        assert "Another program is reading" in database.trouble
    for _ in range(200):
        if database.trouble:
            time.sleep(0.05)
    assert (database.trouble, b"SECRET" in on_disk(storage)) == ("", False)


def test_deleting_takes_the_backup_of_an_upgrade_too(tmp_path):
    (tmp_path / "studies.db").write_bytes(Path(__file__).parents[1].joinpath("storage/formats/0001.db").read_bytes())
    database = Database()
    assert len(database.backups) == 1
    StudyCatalogue(database).delete(StudyCatalogue(database).all()[0].id)
    assert database.backups == []


def test_the_database_is_for_its_owner_alone(tmp_path):
    file = tmp_path / "new" / "studies.db"
    for widen in (False, True):
        if widen:
            file.chmod(0o644)
            Path(f"{file}-shm").chmod(0o444)  # as after the database was read-only for a while
        study = create_study(str(widen), storage=f"sqlite:///{file}")
        modes = {stat.S_IMODE(each.stat().st_mode) for each in file.parent.iterdir()}
        assert (modes, stat.S_IMODE(file.parent.stat().st_mode), study.name) == ({0o600}, 0o700, str(widen))


def test_a_read_only_database_is_pointed_out_before_the_first_answer(monkeypatch):
    database = Database()
    with monkeypatch.context() as patch:
        patch.setattr("os.access", lambda *_: False)
        assert "is read-only" in database.trouble
    assert (StudyCatalogue(database).add("s").name, database.trouble) == ("s", "")


def test_an_import_writes_nothing_to_the_temporary_folder(flats, monkeypatch):
    create_study("s").start_elicitation("e", flats)
    content = export_study(Database(), StudyCatalogue(Database()).find("s"))
    monkeypatch.setattr("tempfile.tempdir", "/nowhere")
    assert import_study(Database(), io.BytesIO(content)).name == "s (2)"


def test_a_table_cannot_be_deleted_while_a_question_holds_a_copy_of_it(storage, flats):
    contents = create_study("s").store
    name = contents.add_table("flats", as_table(flats))
    workshop = contents.questions.start("Which?", TableSpace.checked(flats), ElicitationSettings(), table=name).workshop
    with pytest.raises(InputError, match="Which"):
        contents.delete_table(name)
    assert not workshop.is_deleted
    contents.delete_elicitation(workshop.subject)
    assert (contents.table_names, workshop.is_deleted) == ([], True)
