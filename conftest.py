"""Fixtures for every suite. What is missing skips a test, except in CI, where it fails."""

import hashlib
import http.server
import importlib
import itertools
import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import closing
from functools import partial

import hypothesis
import numpy as np
import pytest

import pulsegate
from pulsegate.gateway.mqtt import BrokerAddress
from pulsegate.loopback import free_port, wait_until_listening
from pulsegate.rig.emulated import missing_emulator
from pulsegate.store import Store
from pulsegate_models.circuits import Band
from pulsegate_models.datasets.catalog import CATALOG, data_root
from pulsegate_models.interference import Machine
from pulsegate_models.synthetic import synthetic_wearer

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run one to a core
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


def library(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        return missing(f"{error.name} is not installed")


def require_vgg16():
    try:
        library("pulsegate_models.batch.recipes.vgg16").column_features(np.zeros((1, 8, 8, 3)))
    except OSError as error:
        pytest.skip(str(error))  # also in CI, since the hub is not ours to keep up


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PULSEGATE_HOME", str(tmp_path / "home"))
    for name in (
        "PULSEGATE_BROKER",
        "PULSEGATE_PORT",
        "PULSEGATE_CONFIG",
        "PULSEGATE_MASTER_SECRET",
    ):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def store(home):
    with closing(Store(home)) as store:
        yield store


@pytest.fixture(scope="session")
def postgresql():
    """Call it for the URL of a new database."""
    # PostgreSQL refuses to run as root.
    user = {"user": "nobody", "group": 65534} if os.geteuid() == 0 else {}
    port, numbers = free_port(), itertools.count()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        options = {"cwd": folder, "check": True, "stdout": subprocess.DEVNULL, **user}
        subprocess.run(
            [program("initdb"), "-U", "me", "-E", "UTF8", "--no-sync", "data"], **options
        )
        settings = f"-p {port} -k '' -h 127.0.0.1 -c fsync=off"
        control = [program("pg_ctl"), "-D", "data", "-l", "log"]
        subprocess.run([*control, "-o", settings, "start"], **options)

        def create():
            name = f"test{next(numbers)}"
            where = ["-h", "127.0.0.1", "-p", str(port), "-U", "me"]
            subprocess.run([program("createdb"), *where, name], check=True)
            return f"postgresql://me@127.0.0.1:{port}/{name}"

        yield create
        subprocess.run([*control, "-m", "immediate", "stop"], **options)


@pytest.fixture(scope="session")
def model():
    return pulsegate.load_model("ecg")


@pytest.fixture(scope="session")
def later_day(model):
    """Makes recordings of wearer 1 on a day when they are refused, but resemble themselves."""
    template, recognizer = model.enroll(synthetic_wearer(1, 20)), model.recognizer

    def is_such(drift):
        recording = synthetic_wearer(1, 31, take=1, drift=drift)
        day = recognizer.day(model.sitting(recording))
        is_refused = not model.verify(template, recording)
        return is_refused and recognizer.resembles(day, template.references)

    drifts = [drift for drift in np.arange(0.1, 1.5, 0.05) if is_such(drift)]
    return partial(synthetic_wearer, 1, drift=drifts[len(drifts) // 2])


@pytest.fixture(scope="session")
def drowned():
    """By signal, a wearer under a rounded wave whose shape alone the network takes for a beat."""
    wearer, rng = synthetic_wearer(1, 45), np.random.default_rng(0)
    return {
        "ecg": Band(0.53, 23).apply(Machine("ramp", 0.71, 0.035).add_to(wearer, 4.8, rng)),
        "ppg": Band(0.24, 6.3, 4, True).apply(Machine("long_pulse", 0.92).add_to(wearer, 4.3, rng)),
    }


@pytest.fixture(scope="session")
def micropython():
    return program("micropython")


@pytest.fixture(scope="session")
def require_program():
    return program


@pytest.fixture(scope="session")
def emulator():
    if problem := missing_emulator():
        missing(problem)


@pytest.fixture(scope="session")
def tflite_micro():
    return library("tflite_micro.python.tflite_micro.runtime")


@pytest.fixture(scope="session")
def data():
    """Call it with the sets that a test needs, and it returns their parent folder."""

    def require(*names):
        for name in names:
            if not (data_root() / name).is_dir():
                missing(f"{name} is not in {data_root()}: {CATALOG[name].how_to_get}")
        return data_root()

    return require


class Mosquitto:
    def __init__(self):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.address = BrokerAddress.of(self.url)
        self.options = ["-p", str(self.port)]  # given no configuration, it is on loopback only

    def start(self):
        command = [program("mosquitto"), *self.options]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        if not wait_until_listening(self._process, self.port):
            pytest.fail("mosquitto did not start")

    def stop(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def mosquitto():
    broker = Mosquitto()
    broker.start()
    yield broker
    broker.stop()


class Publisher(http.server.ThreadingHTTPServer):
    """Stands for PhysioNet."""

    def __init__(self, folder):
        self.folder, self.served = folder, []
        self.folder.mkdir()
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"

    def publish(self, name, files):
        project = self.folder / CATALOG[name].physionet
        for path, content in files.items():
            (project / path).parent.mkdir(parents=True, exist_ok=True)
            (project / path).write_bytes(content)
        digests = [f"{hashlib.sha256(data).hexdigest()} {path}\n" for path, data in files.items()]
        (project / "SHA256SUMS.txt").write_text("".join(digests))
        return project


class _Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.served.append(self.path.rpartition("/")[2])


@pytest.fixture
def publisher(tmp_path):
    with Publisher(tmp_path / "server") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
