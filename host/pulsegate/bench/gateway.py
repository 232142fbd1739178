"""A real gateway process on Mosquitto, under a crowd of boards."""

import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from pulsegate.bench.crowd import Puppet, RawClient
from pulsegate.bench.staging import mosquitto, populate, save_people, serving
from pulsegate.gateway.topics import Topics
from pulsegate.store import Store
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_models.errors import BadInput

_REPORT_EVERY_S = 5
_IN_FLIGHT = 128
_FLOODS, _FLOOD_REPORTS = 4, 15_000
_MOST_EACH = 20  # of a flood from one board, which keeps them all within its limit
_PATIENCE_S = 120
_JOBS, _JOB_PEOPLE = 50, 20


def gateway_figures(
    device_count: int, people_count: int, seconds: int, job: str | None = None
) -> dict[str, Any]:
    """With `job`, a recipe, it measures again while the gateway fits that."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = stack.enter_context(closing(Store(home)))
        topics = Topics(store.gateway_id)
        puppets = populate(store, topics, device_count, max(people_count, device_count))
        port = stack.enter_context(mosquitto(home))
        url = f"mqtt://127.0.0.1:{port}"
        settings = f'[broker]\nurl = "{url}"\n[web]\nport = 0\n[batch]\ndata = "data"\n'
        (home / "gateway.toml").write_text(settings)
        if job:
            save_people(home / "data", _JOB_PEOPLE, 60)
        client = RawClient(port, [topics.downlink("+"), topics.lease("+", test=True)])
        crowd = _Crowd(stack.enter_context(closing(client)), puppets)

        started = time.monotonic()
        with serving(home, "pulsegate", "gateway") as process:
            startup_s = time.monotonic() - started
            crowd.attach()
            crowd.report_steadily(_REPORT_EVERY_S + 2)  # every wearing opens, and is logged
            audit_length, crowd.leases = store.audit.length(), 0
            latencies = crowd.report_steadily(seconds)
            leases = crowd.leases
            rate = crowd.flood()
            memory = psutil.Process(process.pid).memory_info().rss
            writes = store.audit.length() - audit_length
            beside_job = _beside_a_job(store, crowd, job, seconds) if job else {}
        with serving(home, "pulsegate.bench.echo", url, topics.uplink("+")):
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
    } | beside_job


def _beside_a_job(store: Store, crowd: "_Crowd", recipe: str, seconds: int) -> dict[str, Any]:
    """Fits follow one another, so that one is running all the while."""
    arguments = {"folder": ".", "recipe": recipe}
    queued = [
        store.jobs.add("batch_fit", name, arguments | {"model": name})
        for name in map(str, range(_JOBS))
    ]
    crowd.report_steadily(_REPORT_EVERY_S)
    latencies = crowd.report_steadily(seconds)
    states = [store.jobs.get(job.id).state for job in queued]
    if "failed" in states or states[-1] == "done":
        raise BadInput(f"the fits of {recipe} failed, or were over too soon")
    return {"job": recipe, "p99_beside_job_ms": 1000 * float(np.percentile(latencies, 99))}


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
