import io
import json
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine import cli
from engine.errors import InputError, StorageError
from engine.storage import Database, StudyCatalogue, _archive, export_study
from engine.study import Plan, create_study, import_study, load_study


@pytest.fixture
def exported(flats, answer_by):
    study = create_study("s")
    study.start_elicitation("e", flats)
    workshop = study.store.questions.find("e").workshop
    workshop.open(Plan(5, roles=("Nurse",)))
    workshop.set_counted(workshop.join("phone", "One", "Nurse"), False)
    answer_by(study.elicitation("e", participant="One"), lambda flat: flat["area"], 4)
    return export_study(Database(), StudyCatalogue(Database()).find("s"))


def names():
    return [study.name for study in StudyCatalogue(Database()).all()]


def edited(content, edit):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file, "w") as copy:
        parts = {name: source.read(name) for name in source.namelist()}
        stored = json.loads(parts.pop("study.json"))
        edit(stored, parts)
        for name, part in {"study.json": json.dumps(stored), **parts}.items():
            copy.writestr(name, part)
    return file


@pytest.mark.databases("sqlite", "postgresql")
def test_a_copy_stands_beside_its_original_without_its_link(exported):
    assert import_study(Database(), io.BytesIO(exported)).name == "s (2)"
    original, copy = (load_study(name) for name in ("s", "s (2)"))
    assert copy.elicitation("e", participant="One").answers.equals(original.elicitation("e", participant="One").answers)
    workshop = copy.store.questions.find("e").workshop
    (attendee,) = workshop.attendees()
    assert (attendee.role, attendee.is_counted, workshop.link) == ("Nurse", False, None)
    workshop.seats.erase(attendee.person)
    assert len(original.elicitation("e", participant="One").answers) == 4
    with pytest.raises(InputError, match="already a study"):
        import_study(Database(), io.BytesIO(exported), name="s")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda stored, _: stored.update(format="9999"), "newer Weighpoint"),
        (lambda stored, _: stored["events"][0].update(version=2), "newer Weighpoint"),
        (lambda stored, _: stored["events"][0].update(kind="unheard_of"), "newer Weighpoint"),
        (lambda stored, _: stored.update(events=[e for e in stored["events"] if e["number"] != 2]), "missing or wrong"),
        (lambda stored, _: stored["events"][-1].update(payload={}), "missing or wrong"),
        (lambda stored, _: stored.update(participants=[]), "missing or wrong"),
        (lambda stored, _: stored.update(blobs=[]), "missing or wrong"),
        (lambda stored, _: stored.clear(), "missing or wrong"),
        (lambda _, parts: parts.clear(), "missing or wrong"),
        (lambda _, parts: parts.update(dict.fromkeys(parts, b"other")), "has been changed"),
    ],
)
def test_a_newer_or_damaged_export_is_refused_with_the_cause(exported, edit, cause):
    with pytest.raises((InputError, StorageError), match=cause):
        import_study(Database(), edited(exported, edit))
    assert names() == ["s"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(share=st.floats(0, 0.999), is_cut=st.booleans())
def test_a_changed_byte_is_refused_or_harmless(exported, share, is_cut):
    place = int(share * len(exported))
    damaged = exported[:place] + (b"" if is_cut else bytes([exported[place] ^ 0xFF]) + exported[place + 1 :])
    before = names()
    try:
        copy = load_study(import_study(Database(), io.BytesIO(damaged)).name)
    except InputError:
        assert names() == before
    else:
        assert (
            copy.elicitation("e", participant="One")
            .ranking()
            .equals(load_study("s").elicitation("e", participant="One").ranking())
        )


def test_an_export_past_the_limit_is_refused_unread(exported, monkeypatch):
    monkeypatch.setattr(_archive, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="the limit is"):
        import_study(Database(), io.BytesIO(exported))


def test_the_command_moves_a_study(exported, tmp_path):
    file, other = str(tmp_path / "s.weighpoint"), f"sqlite:///{tmp_path / 'other.db'}"
    cli.main(["export", "s", "--output", file])
    cli.main(["--storage", other, "import", file, "--name", "moved"])
    assert len(load_study("moved", storage=other).elicitation("e", participant="One").answers) == 4
    for arguments, cause in [
        (["import", "nothing"], "no file"),
        (["export", "s", "--output", str(tmp_path)], "not be written"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            cli.main(arguments)
