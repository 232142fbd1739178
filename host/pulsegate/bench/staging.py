"""What benchmarks run against: a full store, folders of recordings, a broker and a gateway."""

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.bench.crowd import Puppet
from pulsegate.gateway.topics import Topics
from pulsegate.loopback import free_port, wait_until_listening
from pulsegate.store import Store, people, schema
from pulsegate.store.devices import Device, new_device_id
from pulsegate.store.keystore import DEVICES
from pulsegate_fw.vectors import to_text
from pulsegate_models.errors import BadInput
from pulsegate_models.model import load_model
from pulsegate_models.recordings import Recording
from pulsegate_models.synthetic import synthetic_wearer


def environment(home: Path) -> dict[str, str]:
    """None of the user's own settings."""
    ours = {name: value for name, value in os.environ.items() if not name.startswith("PULSEGATE_")}
    kept = {name: os.environ[name] for name in ["PULSEGATE_VGG16"] if name in os.environ}
    return ours | kept | {"PULSEGATE_HOME": str(home)}


def save_csv(path: Path, recording: Recording, repeats: int = 1) -> Path:
    """Its ECG, as a logger would write it: milliseconds and ADC counts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    counts, step_ms = np.rint(2048 + 800 * recording.signal("ecg")), 1000 / recording.rate_hz
    with path.open("w") as file:
        file.write("time_ms,ecg\n")
        for start in range(0, repeats * len(counts), len(counts)):
            rows = np.column_stack([np.rint((start + np.arange(len(counts))) * step_ms), counts])
            file.write("%d,%d\n" * len(rows) % tuple(rows.astype(int).ravel().tolist()))
    return path


def save_people(folder: Path, count: int, seconds: float, first: int = 0) -> Path:
    """Two recordings each of synthetic wearers, to fit on."""
    for wearer in range(first, first + count):
        for take in (0, 1):
            save_csv(folder / f"{wearer}/{take}.csv", synthetic_wearer(wearer, seconds, take))
    return folder


def populate(store: Store, topics: Topics, device_count: int, people_count: int) -> list[Puppet]:
    """As the store would write them, but in bulk. All are copies of one synthetic wearer."""
    model = load_model("ecg")
    template = model.enroll(synthetic_wearer(1, 7))
    opening, current = (
        model.enroll(synthetic_wearer(1, 10, take)).references[0] for take in (1, 2)
    )
    held: dict[str, Any] = {
        "kind": "held",
        "model": model.id,
        "method": "heartbeat",
        "wearing": "1-1",
        "reason": "",
    }
    held |= {
        "window": "",
        "percent": 0,
        "looks": [],
        "embeddings": [to_text(opening), to_text(current)],
    }

    def put_key(name: str, key: bytes) -> None:
        (store.keys.folder / name).parent.mkdir(exist_ok=True)
        (store.keys.folder / name).write_bytes(store.keys.sealed(name, key))

    rows = []
    for number in range(people_count):
        person_id, name, key = secrets.token_hex(16), f"wearer {number}", os.urandom(32)
        put_key(people.key_name(person_id), key)
        sealed = people.seal(key, person_id, name, template)
        rows.append({"id": person_id, "name": name, "enrollment": sealed})
    devices = [Device(new_device_id(), True, os.urandom(32)) for _ in range(device_count)]
    pairs = list(zip(devices, rows, strict=False))
    for device in devices:
        put_key(f"{DEVICES}/{device.id}", device.stored_key())
    with store.database.writing() as connection:
        connection.execute(schema.people.insert(), rows)
        described = [{"id": device.id, "test": True, "label": ""} for device in devices]
        connection.execute(schema.devices.insert(), described)
        assigned = [{"device_id": device.id, "person_id": row["id"]} for device, row in pairs]
        connection.execute(schema.assignments.insert(), assigned)
    if os.name == "posix":
        os.sync()  # or the disk would still be busy with this while the gateway is measured
    return [Puppet(device, topics, held | {"person": row["name"]}) for device, row in pairs]


@contextmanager
def mosquitto(folder: Path) -> Iterator[int]:
    if not shutil.which("mosquitto"):
        raise BadInput("this needs `mosquitto` on the PATH")
    port, settings = free_port(), folder / "mosquitto.conf"
    settings.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n")
    with subprocess.Popen(["mosquitto", "-c", settings], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until_listening(process, port)
            yield port
        finally:
            process.kill()


@contextmanager
def serving(home: Path, module: str, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", module, *arguments],
            env=environment(home),
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            if not any(line.startswith("Serving") for line in process.stdout or ()):
                raise BadInput(f"{module} did not start: {(home / 'log').read_text()}")
            yield process
        finally:
            process.kill()
