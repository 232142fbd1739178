"""What earlier releases stored opens whole. The archives are from tools/freeze-samples."""

import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import serial

from conftest import library, require_vgg16
from manual import examples
from pulsegate.batch import Batch
from pulsegate.certificates import new_authority, new_server
from pulsegate.loopback import free_port
from pulsegate.rig.simulated import SimulatedBoard, install
from pulsegate.store import Store
from pulsegate.store.backup import restore
from pulsegate_models.known import Models
from pulsegate_models.synthetic import synthetic_wearer

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))


def having(part):
    def has(path):
        with tarfile.open(path) as archive:
            return any(name.startswith(part) for name in archive.getnames())

    found = list(filter(has, ARCHIVES))
    assert found, part
    return pytest.mark.parametrize("sample", found, ids=lambda path: path.name, indirect=True)


@pytest.fixture
def sample(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "sample", filter="data")
    return tmp_path / "sample"


def check_contents(store, model):
    assert store.people.names() == ["ann", "bo"]
    assert len(store.people.get("ann").sittings) == 2
    assert model.identify(store.people.all(), synthetic_wearer(2, 12, take=5)).person == "bo"
    (door,) = store.devices.page("", 10)
    assert (door.label, door.test, door.policy) == ("door", True, "lenient")
    assert store.devices.find(door.id).key
    assert list(store.people.on_device(door.id)) == ["ann"]
    assert store.accounts.check("ada", "a long password").role == "admin"
    assert store.audit.verify() >= 8


@having("home")
def test_the_store(sample, model):
    with closing(Store(sample / "home")) as store:
        check_contents(store, model)
        assert store.jobs.add("batch_fit", "new", {}) == store.jobs.next()


@having("backup")
def test_the_backup(sample, model):
    (sample / "home/pulsegate.db").unlink()
    with closing(Store(sample / "home")) as store:
        restore(store, sample / "backup")
        check_contents(store, model)


@having("home/keys/subjects")
@pytest.mark.parametrize("name", ["ecg", "ecg-ensemble"])
def test_fitted_models_from_the_store_and_from_its_backup(sample, name):
    if name == "ecg-ensemble":
        require_vgg16()
    probe, found = synthetic_wearer(3, 12, take=5), []
    with closing(Store(sample / "home")) as store:
        found.append(Batch(store).load(name).identify(probe))
        store.fitted.remove(name)
        restore(store, sample / "backup")
        found.append(Batch(store).load(name).identify(probe))
    assert [one.ranking[0][0] for one in found] == ["3", "3"]


@having("flash")
def test_a_boards_flash(sample, model, micropython):
    kept = {path: path.read_bytes() for path in sample.glob("flash/*/*.json")}
    install(sample / "flash", model, main=examples("firmware.md", "python")[0])
    for path, content in kept.items():
        path.write_bytes(content)
    with (
        SimulatedBoard(sample / "flash", micropython) as board,
        serial.Serial(board.port, timeout=0.2) as port,
    ):
        for wearer in (2, 1):
            board.wear(synthetic_wearer(wearer, 8, take=5))
            board.take_off()
        assert port.read(1000).decode().splitlines()[:2] == ["no_match", "opened owner"]


@having("cloud")
def test_the_cloud(sample, model):
    library("tenseal")
    from pulsegate.cloud.clinician import read_statistics
    from pulsegate.cloud.local import local_cloud
    from pulsegate.gateway.board import Evidence
    from pulsegate.gateway.uplink import Uplink

    move_to_free_ports(sample / "cloud")
    with (
        closing(Store(sample / "home")) as store,
        local_cloud(sample / "cloud", store) as public,
        closing(Uplink(store, public, Models())) as uplink,
    ):
        ann = store.people.enrolled("ann")
        evidence = Evidence(
            ann.id, "0" * 16, True, model.id, "standard", 1, model.references(ann.template)[0]
        )
        token = uplink.verify(evidence, "health")
        uplink.catch_up()
        rates = read_statistics(public, sample / "cloud/clinician.key", token, 0, 2**31 - 1)
    assert (rates["verified"].count, rates["verified"].mean) == (2, 70)


def move_to_free_ports(cloud):
    """With new certificates too, so that the sample never expires."""
    authority = new_authority()
    server = new_server(["127.0.0.1"], authority)
    places = {name: f"https://127.0.0.1:{free_port()}" for name in ("matcher", "verifier")}
    for path in cloud.glob("*/cloud.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | places))
        path.with_name("ca.pem").write_bytes(authority.certificate_pem)
        path.with_name("tls.pem").write_bytes(server.certificate_pem + server.key_pem)
