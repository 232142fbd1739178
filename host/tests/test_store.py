import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from pulsegate import BadInput
from pulsegate.store import Store
from pulsegate_models.synthetic import synthetic_wearer


@pytest.fixture(scope="module")
def ann(model):
    return model.enroll(synthetic_wearer(1, 20))


@pytest.fixture(scope="module")
def bo(model):
    return model.enroll(synthetic_wearer(2, 20))


def tamper(home, statement):
    with closing(sqlite3.connect(home / "pulsegate.db")) as database, database:
        database.execute(statement)


@pytest.mark.parametrize("name", ["ann", "a/#<b>=1'; --", "Zoë 🫀"])
def test_an_enrollment_comes_back_whole(store, home, ann, name):
    store.people.add(name, ann)
    assert Store(home).people.all() == {name: ann}


def test_nobody_is_overwritten(store, home, ann, bo):
    store.people.add("Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}", ann)
    with pytest.raises(BadInput, match="already enrolled"):
        store.people.add(" Zoe\N{COMBINING DIAERESIS}", bo)
    assert list(store.people.all().values()) == [ann]
    assert len(list((home / "keys/people").iterdir())) == 1


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "x" * 65])
def test_impossible_names(store, ann, name):
    with pytest.raises(BadInput, match="printable"):
        store.people.add(name, ann)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE people SET enrollment = (SELECT enrollment FROM people WHERE name = 'bo')",
        "UPDATE OR REPLACE people SET name = 'ann' WHERE name = 'bo'",
        "UPDATE people SET enrollment = x'01'",
    ],
)
def test_a_row_opens_for_its_owner_only(store, home, ann, bo, statement):
    store.people.add("ann", ann)
    store.people.add("bo", bo)
    tamper(home, statement)
    with pytest.raises(BadInput, match="does not decrypt"):
        store.people.get("ann")


def test_a_test_device_cannot_be_promoted_in_the_database(store, home):
    device = store.devices.add(test=True)
    tamper(home, "UPDATE devices SET test = 0")
    with pytest.raises(BadInput, match="does not decrypt"):
        store.devices.find(device.id)


def test_an_old_copy_of_the_database_revives_no_erased_person(store, home, tmp_path, ann):
    store.people.add("ann", ann)
    shutil.copy(home / "pulsegate.db", tmp_path / "copy")
    store.people.erase("ann")
    assert store.people.names() == []
    shutil.copy(tmp_path / "copy", home / "pulsegate.db")
    with pytest.raises(BadInput, match="is missing"):
        store.people.get("ann")


def test_every_file_is_private(store, home, ann):
    store.people.add("ann", ann)
    store.keys.signing_key("lease")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in home.rglob("*")}
    assert modes == {0o600, 0o700}


def test_a_store_that_cannot_be_used_says_why(store, home):
    tamper(home, "UPDATE settings SET value = '99' WHERE name = 'format'")
    with pytest.raises(BadInput, match="newer"):
        Store(home)
    (home / "pulsegate.db").write_bytes(b"not a database" * 100)
    with pytest.raises(BadInput, match="cannot be opened"):
        Store(home)
    (home / "keys/master.key").unlink()
    with pytest.raises(BadInput, match=r"master\.key is missing"):
        Store(home)
