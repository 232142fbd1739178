import shutil
import stat
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pulsegate import BadInput
from pulsegate.config import StoreSettings
from pulsegate.store import Store, schema
from pulsegate.store.audit import BrokenChain
from pulsegate.store.audit_export import as_csv
from pulsegate.store.backup import back_up, restore
from pulsegate_models.synthetic import synthetic_wearer


@pytest.fixture(scope="module")
def ann(model):
    return model.enroll(synthetic_wearer(1, 20))


@pytest.fixture(scope="module")
def bo(model):
    return model.enroll(synthetic_wearer(2, 20))


@pytest.fixture(params=["sqlite", "postgresql"])
def open_store(request, home):
    """Opens the same store again, or with `empty` a new database beside the same keys."""
    urls = []

    def new_url():
        if request.param == "sqlite":
            return f"sqlite:///{home}/{len(urls)}.db"
        return request.getfixturevalue("postgresql")()

    def open_store(empty=False, **settings):
        if empty or not urls:
            urls.append(new_url())
        return stack.enter_context(closing(Store(home, StoreSettings(url=urls[-1], **settings))))

    with ExitStack() as stack:
        yield open_store


def tamper(store, statement):
    with store.database.writing() as connection:
        connection.exec_driver_sql(statement)


def test_the_migrations_make_the_schema(open_store):
    with open_store().database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


@pytest.mark.parametrize("name", ["a/#<b>=1'; --%", "Zoë 🫀"])
def test_an_enrollment_comes_back_whole(open_store, ann, name):
    open_store().people.add(name, ann)
    assert open_store().people.all() == {name: ann}
    assert open_store().people.names(holding=name[-3:]) == [name]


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
def test_a_row_opens_for_its_owner_only(store, ann, bo, statement):
    store.people.add("ann", ann)
    store.people.add("bo", bo)
    tamper(store, statement)
    with pytest.raises(BadInput, match="does not decrypt"):
        store.people.get("ann")


def test_the_database_promotes_no_test_device_and_no_viewer(store):
    device = store.devices.add(test=True)
    store.accounts.set("vi", "viewer", "a long password")
    assert store.accounts.check("vi", "a long password").role == "viewer"
    assert store.accounts.check("vi", "another password") is None
    tamper(store, "UPDATE devices SET test = 0")
    tamper(store, "UPDATE accounts SET role = 'admin'")
    assert store.devices.find(device.id).test
    assert store.accounts.check("vi", "a long password") is None


def test_a_restore_revives_nobody_and_lowers_no_counter(open_store, tmp_path, ann, bo):
    store = open_store()
    kept, lost = store.devices.add(test=False, label="kept"), store.devices.add(test=False)
    store.people.add("a private name", ann, kept.id)
    store.people.assign("a private name", lost.id)
    store.people.add("bo", bo, kept.id)
    store.devices.set_policy(None, "lenient")
    back_up(store, tmp_path / "backup")
    assert b"a private name" not in (tmp_path / "backup").read_bytes()
    store.people.erase("bo")
    store.devices.revoke(lost.id)
    store.devices.set_failures(kept.id, 7, 1.5)
    store.keys.rotate()

    for target in (store, open_store(empty=True)):
        restore(target, tmp_path / "backup")
        assert target.people.all() == {"a private name": ann}
        assert target.people.devices_of(["a private name"]) == {"a private name": [kept.id]}
        assert target.devices.find(kept.id) == kept
        assert target.devices.standing(kept.id).policy == "lenient"
        assert target.devices.standing(lost.id).revoked
        assert target.devices.failures(kept.id) == (7, 1.5)
        assert target.audit.verify() > 5
    assert "were lost" in next(target.audit.read())["detail"]


def test_a_damaged_backup_restores_nothing(open_store, tmp_path, ann):
    store = open_store()
    store.people.add("ann", ann)
    back_up(store, tmp_path / "backup")
    whole, empty = (tmp_path / "backup").read_bytes(), open_store(empty=True)
    for damaged in (whole[:-33], whole[:-1], whole[:200] + b"x" + whole[201:], b""):
        (tmp_path / "damaged").write_bytes(damaged)
        with pytest.raises(BadInput, match=r"damaged or cut short|no backup"):
            restore(empty, tmp_path / "damaged")
    assert empty.people.names() == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit SET actor = 'someone' WHERE number = 2",
        "DELETE FROM audit WHERE number = 1",
        "DELETE FROM audit WHERE number = 3",
        "DELETE FROM audit",
    ],
)
def test_a_changed_audit_log_shows_even_after_more_is_added(open_store, ann, statement):
    store = open_store()
    for name in "abc":
        store.people.add(name, ann)
    assert store.audit.verify() == 3
    tamper(store, statement)
    for name in "defg":
        with pytest.raises(BrokenChain):
            store.audit.verify()
        store.people.add(name, ann)


def test_the_audit_log_forgets_names_and_holds_no_formula(store, ann):
    for name in ("=1+1", "erased"):
        store.people.add(name, ann)
    store.people.erase("erased")
    people = [line.split(",")[4] for line in as_csv(store.audit.read())]
    assert people == ['"person"', '"(erased)"', '"(erased)"', '"\'=1+1"']


def test_rotation_retires_the_old_master_key_under_a_running_store(open_store, home, ann, bo):
    running = open_store()
    running.people.add("ann", ann)
    old = (home / "keys/master.key").read_bytes()
    open_store().keys.rotate()
    running.people.add("bo", bo)
    assert running.people.all() == open_store().people.all() == {"ann": ann, "bo": bo}
    (home / "keys/master.key").write_bytes(old)
    with pytest.raises(BadInput, match="another master key"):
        open_store().people.get("ann")


def test_a_secret_seals_the_master_key(store, home, ann, monkeypatch):
    store.people.add("ann", ann)
    monkeypatch.setenv("PULSEGATE_MASTER_SECRET", "first")
    Store(home).keys.rotate(b"second")
    with pytest.raises(BadInput, match="the secret does not open"):
        Store(home)
    monkeypatch.delenv("PULSEGATE_MASTER_SECRET")
    with pytest.raises(BadInput, match="needs its secret"):
        Store(home)
    (home / "secret").write_bytes(b"\xef\xbb\xbfsecond\r\n")
    assert Store(home, StoreSettings(secret_file=home / "secret")).people.get("ann") == ann


def test_kill_9_at_200_moments_loses_no_acknowledged_change(home):
    script = Path(__file__).with_name("killing.py")
    done = subprocess.run([sys.executable, script, home], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_file_is_private(store, home, ann):
    store.people.add("ann", ann)
    store.keys.signing_key("lease")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in home.rglob("*")}
    assert modes == {0o600, 0o700}


def test_a_store_that_cannot_be_used_says_why(store, home, tmp_path):
    Store(tmp_path / "other").close()
    with pytest.raises(BadInput, match="are not those of gateway"):
        Store(home, StoreSettings(keys=tmp_path / "other/keys"))
    shutil.rmtree(tmp_path / "other/keys")
    with pytest.raises(BadInput, match=r"master\.key is missing"):
        Store(tmp_path / "other")
    tamper(store, "UPDATE alembic_version SET version_num = '99'")
    store.close()
    with pytest.raises(BadInput, match="newer"):
        Store(home)
    (home / "pulsegate.db").write_bytes(b"not a database" * 100)
    with pytest.raises(BadInput, match="cannot be opened"):
        Store(home)
    with pytest.raises(BadInput, match=r"me:\*\*\*@.* cannot be opened"):
        Store(home, StoreSettings(url="postgresql://me:secret@127.0.0.1:1/none"))
