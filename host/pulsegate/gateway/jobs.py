"""Runs the queued batch jobs one by one, each in a process that gives way to the gateway."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, Any

import psutil

from pulsegate.bounds import Bounds
from pulsegate.config import Config
from pulsegate.errors import Refused
from pulsegate.gateway import api
from pulsegate.store import Store
from pulsegate.store.jobs import UNFINISHED, Job

_WATCH_EVERY_S = 0.25
_LOOK_EVERY_S = 2  # for jobs that another gateway took in
_UNBEGUN = ("", 0, 0)  # a stage, how many are done, and of how many

log = logging.getLogger(__name__)


class JobRunner:
    def __init__(
        self, store: Store, config: Config, publish: Callable[[api.JobState], None]
    ) -> None:
        self._store = store
        self._config = config
        self._publish = publish
        self._changed = threading.Event()
        self._progress = _UNBEGUN  # of the running job

    def wake(self) -> None:
        self._changed.set()

    def check_paths(self, arguments: Mapping[str, Any]) -> None:
        """To refuse at once. The worker checks each file again as it opens it."""
        folder = self._config.batch.folder
        if not folder.is_dir():
            raise Refused("bad_request", "the gateway has no data folder; set batch.data")
        for name in (*arguments.get("files", ()), arguments.get("folder"), arguments.get("data")):
            if name and not Bounds(folder).holds(folder / name):
                raise Refused("bad_request", f"{name} is outside the gateway's data folder")

    def state(self, job: Job) -> api.JobState:
        stage, done, total = self._progress if job.state == "running" else _UNBEGUN
        fields = {"job": job.id, "action": job.action, "model": job.model, "state": job.state}
        return api.JobState(stage=stage, done=done, total=total, **fields)  # type: ignore[arg-type]

    def run_next(self, stop: threading.Event) -> None:
        """Or wait a little for one."""
        self._changed.clear()
        job = self._store.jobs.next()
        if stop.is_set() or job is None or not self._store.jobs.move(job.id, "running"):
            self._changed.wait(0 if stop.is_set() else _LOOK_EVERY_S)
            return
        with self._worker(job) as worker:
            reader = threading.Thread(target=self._read_progress, args=(worker.stdout,))
            reader.start()
            try:
                self._watch(job, worker, stop)
            finally:
                worker.kill()
                reader.join()
                self._progress = _UNBEGUN
        # systemd stops a service by signalling all its processes, the worker perhaps first.
        if not stop.is_set() and worker.returncode != -signal.SIGTERM:
            problem = f"the worker ended with code {worker.returncode}; see the gateway's log"
            self._store.jobs.move(job.id, "failed", {"error": problem, "code": "job_failed"})
            ended = self._store.jobs.get(job.id)
            log.info("job", extra={"job": job.id, "action": job.action, "outcome": ended.state})
            self._publish(self.state(ended))

    def _watch(self, job: Job, worker: subprocess.Popen[bytes], stop: threading.Event) -> None:
        told = None
        while worker.poll() is None and not stop.is_set():
            if (state := self.state(self._store.jobs.get(job.id))).state not in UNFINISHED:
                return
            if state != told:
                self._publish(told := state)
            self._changed.wait(_WATCH_EVERY_S)
            self._changed.clear()

    def _worker(self, job: Job) -> subprocess.Popen[bytes]:
        threads = str(max(1, (os.cpu_count() or 1) - 1))
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "pulsegate.batch.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OMP_NUM_THREADS": threads} | dict(os.environ),
            # Ctrl-C is for the gateway alone. A new session would undo the low priority.
            process_group=0,
        )
        _give_way(worker.pid)
        orders = {
            "job": job.id,
            "home": str(self._store.folder),
            "data": str(self._config.batch.folder),
            "store": self._config.store.model_dump(mode="json"),
        }
        assert worker.stdin
        with suppress(BrokenPipeError):  # it has ended already, and its code will say how
            os.write(worker.stdin.fileno(), json.dumps(orders).encode() + b"\n")
        return worker

    def _read_progress(self, lines: IO[bytes]) -> None:
        for line in lines:
            with suppress(ValueError, TypeError):  # a library may print too
                stage, done, total = json.loads(line)
                self._progress = (stage, done, total)


def _give_way(pid: int) -> None:
    with suppress(OSError, psutil.Error):
        psutil.Process(pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
        if sys.platform == "linux":
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
