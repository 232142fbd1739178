"""SQLite or PostgreSQL, migrated on opening. Writers take turns, across processes too."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from pulsegate.store.schema import REVISION
from pulsegate_models.errors import BadInput
from pulsegate_models.extras import needs_extra

MIGRATIONS = Path(__file__).with_name("migrations")

_PATIENCE_S = 30
_SNAPSHOTS = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"}
_WRITE_LOCKS = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(8470)"}


class StorageFailed(OSError):
    """The database is full, damaged or out of reach. The transaction changed nothing."""


class _Transaction(threading.local):
    connection: Connection | None = None
    actor = "local"
    afterwards: list[Callable[[], object]]


class Database:
    def __init__(self, url: str | URL) -> None:
        self._engine = _engine_for(url)
        self._current = _Transaction()
        try:
            if self._revision() != REVISION:
                self._migrate()
        except (StorageFailed, BadInput) as error:
            self.close()
            shown = self._engine.url.render_as_string(hide_password=True)
            raise BadInput(f"{shown} cannot be opened: {error}") from error

    @property
    def actor(self) -> str:
        """Whom the audit log holds responsible for this thread's transaction."""
        return self._current.actor

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if self._current.connection:
            yield self._current.connection
            return
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise StorageFailed(str(error.orig).strip()) from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every query sees the database as it was at the first."""
        with self.reading() as connection:
            connection.exec_driver_sql(_SNAPSHOTS[self._engine.name])
            yield connection

    @contextmanager
    def writing(self, actor: str = "local") -> Iterator[Connection]:
        """Inside another transaction, this is part of that one."""
        current = self._current
        if current.connection:
            yield current.connection
            return
        with self.reading() as connection:
            connection.exec_driver_sql(_WRITE_LOCKS[self._engine.name])
            afterwards: list[Callable[[], object]] = []
            current.connection, current.actor, current.afterwards = connection, actor, afterwards
            try:
                yield connection
                connection.commit()
            finally:
                current.connection = None
        for action in afterwards:
            action()

    def after_commit(self, action: Callable[[], object]) -> None:
        self._current.afterwards.append(action)

    def close(self) -> None:
        self._engine.dispose()

    def _revision(self) -> str | None:
        with self.reading() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self) -> None:
        from alembic import command, util
        from alembic.config import Config

        with self.writing() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            try:
                command.upgrade(config, REVISION)
            except util.CommandError:
                raise BadInput("it was written by a newer Pulsegate") from None


def _engine_for(address: str | URL) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise BadInput("store.url must be postgresql://USER:PASSWORD@HOST/DATABASE") from None
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": _PATIENCE_S}, hide_parameters=True)
        event.listen(engine, "connect", _make_durable)
        return engine
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise BadInput(f"store.url: {url.get_backend_name()} is neither SQLite nor PostgreSQL")
    url, options = url.set(drivername="postgresql+psycopg"), {"connect_timeout": 5}
    with needs_extra("postgres"):
        return create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)


def _make_durable(connection: Any, _: object) -> None:
    # With a write-ahead log, a long reader such as a backup holds up no writer.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
