"""A real gateway process on Mosquitto, under a crowd of boards."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from pulsegate.bench.crowd import Puppet, RawClient
from pulsegate.gateway.topics import Topics
from pulsegate.loopback import free_port, wait_until_listening
from pulsegate.store import Store, people, schema
from pulsegate.store.devices import Device, new_device_id
from pulsegate.store.keystore import DEVICES
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_fw.vectors import to_text
from pulsegate_models.errors import BadInput
from pulsegate_models.model import load_model
from pulsegate_models.synthetic import synthetic_wearer

_REPORT_EVERY_S = 5
_IN_FLIGHT = 128
_FLOODS, _FLOOD_REPORTS = 4, 15_000
_MOST_EACH = 20  # of a flood from one board, which keeps them all within its limit
_PATIENCE_S = 120


def gateway_figures(device_count: int, people_count: int, seconds: int) -> dict[str, Any]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = stack.enter_context(closing(Store(home)))
        topics = Topics(store.gateway_id)
        puppets = _populate(store, topics, device_count, max(people_count, device_count))
        port = stack.enter_context(_mosquitto(home))
        url = f"mqtt://127.0.0.1:{port}"
        (home / "gateway.toml").write_text(f'[broker]\nurl = "{url}"\n[web]\nport = 0\n')
        client = RawClient(port, [topics.downlink("+"), topics.lease("+", test=True)])
        crowd = _Crowd(stack.enter_context(closing(client)), puppets)

        started = time.monotonic()
        with _serving(home, "pulsegate", "gateway") as process:
            startup_s = time.monotonic() - started
            crowd.attach()
            crowd.report_steadily(_REPORT_EVERY_S + 2)  # every wearing opens, and is logged
            audit_length, crowd.leases = store.audit.length(), 0
            latencies = crowd.report_steadily(seconds)
            leases = crowd.leases
            rate = crowd.flood()
            memory = psutil.Process(process.pid).memory_info().rss
            writes = store.audit.length() - audit_length
        with _serving(home, "pulsegate.bench.echo", url, topics.uplink("+")):
            while client.receive(0.2):
                pass
            echo_rate = crowd.flood()
    return {
        "devices": device_count,
        "people": max(people_count, device_count),
        "startup_s": startup_s,
        "reports_per_s": round(rate),
        "echo_per_s": round(echo_rate),
        "ratio_to_echo": rate / echo_rate,
        "p50_ms": 1000 * float(np.percentile(latencies, 50)),
        "p99_ms": 1000 * float(np.percentile(latencies, 99)),
        "leases_per_report": leases / len(latencies),
        "database_writes": writes,
        "memory_mb": round(memory / 1e6),
    }


class _Crowd:
    def __init__(self, client: RawClient, puppets: list[Puppet]) -> None:
        self.leases = 0
        self._client = client
        self._puppets = {puppet.downlink: puppet for puppet in puppets}
        self._turns = cycle(puppets)

    def attach(self) -> None:
        waiting, attaching = deque(self._puppets.values()), set[Puppet]()
        deadline = time.monotonic() + _PATIENCE_S
        while waiting or attaching:
            while waiting and len(attaching) < _IN_FLIGHT:
                attaching.add(puppet := waiting.popleft())
                self._client.send(puppet.knock())
            attaching -= {puppet for puppet in self._listen(1) if puppet.is_ready}
            if time.monotonic() > deadline:
                raise BadInput("the gateway did not take all the boards")

    def report_steadily(self, seconds: float) -> list[float]:
        """Each report's time from when it was due until it was answered."""
        interval_s, start = _REPORT_EVERY_S / len(self._puppets), time.monotonic()
        due = deque(start + interval_s * np.arange(round(seconds / interval_s)))
        unanswered: dict[Puppet, float] = {}
        latencies = []
        while due or unanswered:
            while due and due[0] <= time.monotonic():
                unanswered[puppet := next(self._turns)] = due.popleft()
                self._client.send(puppet.report())
            for puppet in self._listen(due[0] - time.monotonic() if due else 1):
                if puppet in unanswered:
                    latencies.append(time.monotonic() - unanswered.pop(puppet))
            if time.monotonic() > start + seconds + _REPORT_EVERY_S:
                raise BadInput(f"the gateway left {len(unanswered)} reports unanswered")
        return latencies

    def flood(self) -> float:
        """Reports answered a second, with a few always in flight. They are sealed beforehand."""
        answered, took_s = 0, 0.0
        for _ in range(_FLOODS):
            count = min(_FLOOD_REPORTS, _MOST_EACH * len(self._puppets))
            reports = [next(self._turns).report(sent_within_s=10) for _ in range(count)]
            sent, answers, start = 0, list[tuple[bytes, bytes]](), time.monotonic()
            while len(answers) < count:
                self._client.send(b"".join(reports[sent : (sent := len(answers) + _IN_FLIGHT)]))
                answers += [one for one in self._client.receive(1) if one[0] in self._puppets]
                if time.monotonic() > start + _PATIENCE_S / 4:
                    raise BadInput(f"only {len(answers)} of {count} reports were answered")
            answered, took_s = answered + count, took_s + time.monotonic() - start
            for topic, payload in answers:
                with suppress(BadFrame):  # an echo
                    self._puppets[topic].hear(payload)
        return answered / took_s

    def _listen(self, within_s: float) -> Iterator[Puppet]:
        """Each board that is sent orders which need no reply, or that has just become ready."""
        for topic, payload in self._client.receive(within_s):
            if puppet := self._puppets.get(topic):
                if reply := puppet.hear(payload):
                    self._client.send(reply)
                yield puppet
            else:
                self.leases += 1


def _populate(store: Store, topics: Topics, device_count: int, people_count: int) -> list[Puppet]:
    """As the store would write them, but in bulk. All are copies of one synthetic wearer."""
    model = load_model("ecg")
    template = model.enroll(synthetic_wearer(1, 7))
    opening, current = (model.enroll(synthetic_wearer(1, 10, take)).vector for take in (1, 2))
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
def _mosquitto(folder: Path) -> Iterator[int]:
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
def _serving(home: Path, module: str, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    ours = {name: value for name, value in os.environ.items() if not name.startswith("PULSEGATE_")}
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", module, *arguments],
            env=ours | {"PULSEGATE_HOME": str(home)},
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
