import pandas as pd
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from engine.errors import InputError, StorageError
from engine.preferences import Elicitation, Mention
from engine.storage import VERSION_TABLE, Database, StudyCatalogue
from engine.storage._database import storage_url
from engine.storage._schema import metadata
from engine.study import create_study, load_study
from tests.faults import out_of_order

pytestmark = pytest.mark.databases("sqlite", "postgresql")


def area(option):
    return option["area"]


def run_sql(statement):
    with Database().transaction() as connection:
        connection.exec_driver_sql(statement)


@pytest.mark.parametrize("form", ["table", "ranges"])
def test_a_reopened_elicitation_is_the_same_as_one_in_memory(form, flats, answer_by):
    options = flats if form == "table" else {"rent": (500, 2000, 10), "area": (25, 120)}
    keywords = {"directions": {"rent": "lower"}, "units": {"rent": "€"}, "max_depth": 3, "random_state": 4}
    in_memory = (Elicitation if form == "table" else Elicitation.from_ranges)(options, **keywords)
    for elicitation in (in_memory, create_study("Move").start_elicitation("Which?", options, **keywords)):
        answer_by(elicitation, area, 14).undo()
    reopened = load_study("Move").elicitation("Which?")
    assert (reopened.ask(), reopened.tree) == (in_memory.ask(), in_memory.tree)
    for view in (lambda e: e.answers, lambda e: e.ranking(), lambda e: e.options):
        pd.testing.assert_frame_equal(view(reopened), view(in_memory))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([5, 3, 9]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
        pd.Index(list("xyz"), name="band"),
    ],
)
def test_ids_and_awkward_columns_survive_storage(index):
    options = pd.DataFrame({"band": pd.cut([1, 6, 9], [0, 5, 10]), 7: [1, "a", None]}, index=index)
    create_study("s").start_elicitation("e", options).tell(index[0], index[2], "first")
    reopened = load_study("s").elicitation("e")
    assert reopened.ranking().index[0] == index[0]
    assert reopened.options["band"].tolist() == ["(0, 5]", "(5, 10]", "(5, 10]"]


def test_options_without_any_column_survive_storage():
    create_study("s").start_elicitation("e", pd.DataFrame(index=list("abc")))
    assert load_study("s").elicitation("e").options.index.tolist() == list("abc")


def test_each_participant_has_answers_of_their_own(flats):
    study = create_study("s")
    study.start_elicitation("e", flats)
    study.elicitation("e", participant="one").tell("flat 0", "flat 1", "first")
    assert [len(load_study("s").elicitation("e", participant=name).answers) for name in ("one", "two")] == [1, 0]


def test_words_added_half_way_keep_the_answers_and_the_open_question(flats, answer_by):
    study = create_study("s")
    options = flats.assign(advert=[f"Flat {n} is {'sunny' if n % 2 else 'dark'}" for n in range(30)])
    elicitation = study.start_elicitation("e", options, goal="rank", attributes=list(flats))
    answer_by(elicitation, lambda o: "sunny" in o["advert"], 20)
    answers, question = elicitation.answers, elicitation.ask()
    load_study("s").store.questions.find("e").change_mentions(add=Mention("advert", ("sunny",)))
    assert str(elicitation.tree).startswith("mentions sunny: yes")
    assert elicitation.answers.equals(answers)
    assert elicitation.ask() == question


def test_names_are_checked(flats):
    study = create_study("s")
    study.start_elicitation("e", flats)
    for act, cause in [
        (lambda: create_study(" s "), "already a study"),
        (lambda: create_study(" "), "needs a name"),
        (lambda: load_study("t"), "It holds “s”"),
        (lambda: study.start_elicitation("e", flats), "already asks"),
        (lambda: study.elicitation("f"), "It has “e”"),
        (lambda: StudyCatalogue(Database()).rename(create_study("u").store.id, "s"), "already a study"),
        (lambda: create_study("v", storage="studies.db"), "database URL"),
        (lambda: create_study("v", storage="sqlite://"), "in memory"),
        (lambda: create_study("v", storage="nosuch://x"), "SQLite or PostgreSQL"),
    ]:
        with pytest.raises(InputError, match=cause):
            act()


def test_deleting_a_study_erases_its_text_and_spares_the_others(flats, tmp_path):
    kept = create_study("kept").start_elicitation("e", flats)
    gone = create_study("CONFIDENTIAL").start_elicitation("CONFIDENTIAL?", flats)
    StudyCatalogue(Database()).delete(StudyCatalogue(Database()).find("CONFIDENTIAL").id)
    assert not any(b"CONFIDENTIAL" in path.read_bytes() for path in tmp_path.iterdir() if path.suffix != ".db-shm")
    with pytest.raises(InputError, match="has been deleted"):
        gone.tell("flat 0", "flat 1", "first")
    kept.tell("flat 0", "flat 1", "first")
    assert [study.name for study in StudyCatalogue(Database()).all()] == ["kept"]


def test_a_write_that_fails_is_not_shown_as_saved_and_can_be_repeated(flats, storage):
    elicitation = create_study("s").start_elicitation("e", flats)
    pair = elicitation.ask()
    with out_of_order(storage), pytest.raises(StorageError, match="nothing was saved"):
        elicitation.tell(*pair, "first")
    assert (len(elicitation.answers), elicitation.ask()) == (0, pair)
    elicitation.tell(*pair, "first")
    assert len(load_study("s").elicitation("e").answers) == 1


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (f"UPDATE {VERSION_TABLE} SET version_num = '9999'", "newer Weighpoint"),
        ("UPDATE events SET version = 2", "newer Weighpoint"),
        ("UPDATE events SET kind = 'unheard_of'", "newer Weighpoint"),
        ("UPDATE blobs SET content = (SELECT substr(content, 2) FROM blobs)", "damaged"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(statement, cause, flats):
    create_study("s").start_elicitation("e", flats)
    run_sql(statement)
    with pytest.raises(StorageError, match=cause):
        load_study("s").elicitation("e")


@pytest.mark.databases("sqlite")
def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (tmp_path / "studies.db").write_text("my notes " * 100)
    with pytest.raises(StorageError, match="not a database"):
        create_study("s")
    assert (tmp_path / "studies.db").read_text() == "my notes " * 100


@pytest.mark.databases("sqlite")
def test_the_default_is_a_file_in_the_users_data_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("WEIGHPOINT_STORAGE")
    monkeypatch.setattr("platformdirs.user_data_path", lambda name, **_: tmp_path / "odd name%" / name)
    create_study("s")
    assert storage_url(None).database == str(tmp_path / "odd name%" / "weighpoint" / "studies.db")
    assert load_study("s").name == "s"


def test_the_migrations_build_the_schema_that_the_code_uses():
    with Database().transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


@pytest.mark.databases("sqlite")
def test_sqlite_syncs_each_commit():
    with Database().transaction() as connection:
        assert [connection.scalar(sa.text(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous")] == ["wal", 2]


def test_a_point_asked_before_a_restart_can_be_answered_after_it():
    before = create_study("s").start_elicitation("e", {"x": (0, 1)})
    pair = before.ask()
    after = load_study("s").elicitation("e")
    after.tell(*pair, "first")
    pd.testing.assert_frame_equal(after.options, before.options)


def test_an_answer_about_points_that_another_writer_renumbered_is_refused(answer_by):
    stale = answer_by(create_study("s").start_elicitation("e", {"x": (0, 1), "area": (0, 1)}), area, 11)
    pair = stale.ask()
    other = load_study("s").elicitation("e")
    for _ in range(4):
        other.undo()
    answer_by(other, lambda point: point["x"], 10)
    with pytest.raises(InputError, match="other points"):
        stale.tell(*pair, "first")


def test_deleting_a_question_erases_its_answers_and_options_and_stops_writers(flats):
    study = create_study("s")
    gone, kept = study.start_elicitation("gone", flats), study.start_elicitation("kept", flats.head(5))
    for elicitation in (gone, kept):
        elicitation.tell("flat 0", "flat 1", "first")
    study.store.delete_elicitation(study.store.questions.listings[0].id)
    with pytest.raises(InputError, match="has been deleted"):
        gone.tell("flat 0", "flat 2", "first")
    with Database().transaction() as connection:
        assert connection.scalar(sa.text("SELECT count(*) FROM events WHERE kind = 'answered'")) == 1
        assert connection.scalar(sa.text("SELECT count(*) FROM blobs")) == 1
    assert len(load_study("s").elicitation("kept").answers) == 1
