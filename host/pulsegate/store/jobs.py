"""Batch jobs that operators have submitted: a queue that outlasts the gateway."""

import json
import secrets
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import func, select

from pulsegate.errors import Refused
from pulsegate.store.audit import Audit
from pulsegate.store.database import Database
from pulsegate.store.keystore import Keystore
from pulsegate.store.schema import jobs
from pulsegate.store.vault import Vault

State = Literal["queued", "running", "done", "failed", "cancelled"]
UNFINISHED = ("queued", "running")
MOST_WAITING = 100
KEPT_DAYS = 7

_BRIEF = select(jobs.c.id, jobs.c.action, jobs.c.model, jobs.c.state)
_IS_UNFINISHED = jobs.c.state.in_(UNFINISHED)


@dataclass(frozen=True)
class Job:
    id: str
    action: str
    model: str
    state: State


class Jobs:
    """Requests and outcomes hold names, paths and scores, so they are sealed."""

    def __init__(self, database: Database, keys: Keystore, audit: Audit) -> None:
        self._database = database
        self._keys = keys
        self._audit = audit

    def add(self, action: str, model: str, arguments: Mapping[str, Any]) -> Job:
        job, now_ms = Job(secrets.token_hex(8), action, model, "queued"), time.time_ns() // 10**6
        with self._database.writing() as connection:
            waiting = connection.scalar(select(func.count()).where(_IS_UNFINISHED)) or 0
            if waiting >= MOST_WAITING:
                raise Refused("queue_full")
            is_old = jobs.c.at_ms < now_ms - KEPT_DAYS * 86_400_000
            connection.execute(jobs.delete().where(is_old, ~_IS_UNFINISHED))
            newest_ms = connection.scalar(select(func.max(jobs.c.at_ms))) or 0
            row = vars(job) | {"at_ms": max(now_ms, newest_ms + 1)}  # which is also their order
            connection.execute(jobs.insert().values(request=self._seal(job.id, arguments), **row))
            self._audit.record(action, detail=job.id)
        return job

    def get(self, job_id: str) -> Job:
        return Job(*self._row(_BRIEF, job_id))

    def newest(self, limit: int) -> list[Job]:
        with self._database.reading() as connection:
            rows = connection.execute(_BRIEF.order_by(jobs.c.at_ms.desc()).limit(limit))
            return [Job(*row) for row in rows]

    def next(self) -> Job | None:
        """The oldest that is unfinished, which may be one that a restart cut short."""
        with self._database.reading() as connection:
            row = connection.execute(_BRIEF.where(_IS_UNFINISHED).order_by(jobs.c.at_ms)).first()
        return Job(*row) if row else None

    def arguments(self, job_id: str) -> dict[str, Any]:
        return json.loads(zlib.decompress(self._open(job_id, jobs.c.request)))

    def packed_outcome(self, job_id: str) -> bytes:
        """JSON, compressed with zlib."""
        if self.get(job_id).state in UNFINISHED:
            raise Refused("not_finished")
        return self._open(job_id, jobs.c.outcome)

    def move(self, job_id: str, state: State, outcome: Mapping[str, Any] | None = None) -> bool:
        """False, with no change, if it has finished already."""
        sealed = None if outcome is None else self._seal(job_id, outcome)
        change = jobs.update().filter_by(id=job_id).where(_IS_UNFINISHED)
        with self._database.writing() as connection:
            return bool(connection.execute(change.values(state=state, outcome=sealed)).rowcount)

    def _row(self, query: Any, job_id: str) -> Any:
        with self._database.reading() as connection:
            row = connection.execute(query.where(jobs.c.id == job_id)).first()
        if row is None:
            raise Refused("unknown_job")
        return row

    def _seal(self, job_id: str, fields: Mapping[str, Any]) -> bytes:
        return self._vault().seal(zlib.compress(json.dumps(fields).encode()), f"job {job_id}")

    def _open(self, job_id: str, column: Any) -> bytes:
        return self._vault().open(self._row(select(column), job_id)[0], f"job {job_id}")

    def _vault(self) -> Vault:
        return Vault(self._keys.own_key("jobs"))
