import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from engine.cli import main
from engine.errors import InputError, StorageError
from engine.storage import Database, Shares, StudyCatalogue, export_study
from engine.study import StudyStore, create_study, import_study
from tests.cases import as_table

pytestmark = pytest.mark.databases("sqlite", "postgresql")
ANN, BOB = "ann@example.org", "bob@example.org"


def signed_in(account):
    return Database(account=lambda: account)


def names(account):
    return {study.name for study in StudyCatalogue(signed_in(account)).all()}


def test_a_new_study_is_its_creators_until_shared_and_an_older_one_stays_open(ward):
    create_study("older")
    study = StudyCatalogue(signed_in(ANN)).add("new")
    shares, bob = Shares(signed_in(ANN), study.id), signed_in(BOB)
    store = StudyStore(bob, study.id)
    assert (names(ANN), names(BOB), names("")) == ({"older", "new"}, {"older"}, {"older", "new"})
    acts = {
        "export": lambda: export_study(bob, study),
        "write": lambda: store.add_table("ward", as_table(ward)),
        "rename": lambda: StudyCatalogue(bob).rename(study.id, "new"),
        "share": lambda: Shares(bob, study.id).set("eve@example.org", "read"),
    }

    def allowed():
        done = []
        for name, act in acts.items():
            with suppress(StorageError):
                act()
                done.append(name)
        return done

    for level, count in [(None, 0), ("read", 1), ("edit", 3), ("own", 4), ("read", 1), (None, 0)]:
        shares.set(" Bob@example.org", level)
        assert allowed() == list(acts)[:count]
    with pytest.raises(StorageError, match="not shared"):
        StudyCatalogue(bob).delete(study.id)


def test_an_import_is_its_importers_and_names_nobody_else():
    study = StudyCatalogue(signed_in(ANN)).add("new")
    copy = import_study(signed_in(BOB), io.BytesIO(export_study(signed_in(ANN), study)))
    assert Shares(Database(), copy.id).by_account() == {BOB: "own"}


def test_two_owners_who_leave_at_once_leave_one(capsys):
    study = StudyCatalogue(signed_in(ANN)).add("new")
    main(["share", "new", BOB, "own"])

    def leave(account):
        with suppress(InputError):
            Shares(signed_in(account), study.id).set(account, None)

    with ThreadPoolExecutor() as pool:
        list(pool.map(leave, (ANN, BOB)))
    assert list(Shares(Database(), study.id).by_account().values()) == ["own"]
