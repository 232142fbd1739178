"""The matcher: holds ciphertexts and public keys, and computes on them."""

import json
import queue
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI
from fastapi import Path as PathParameter

from pulsegate.cloud import calls, matching, messages, statistics
from pulsegate.cloud.bfv import Ciphertext, PublicSide, dump
from pulsegate.cloud.calls import MATCHER, VERIFIER, CloudDown, CloudRefused, Service
from pulsegate.cloud.messages import HEALTH_AUDIENCE, ID, Done, Keys, Time
from pulsegate.cloud.relying import TEST_PREFIX, BadToken, RelyingParty
from pulsegate.cloud.serving import Bearer, caller_of, new_app, serving
from pulsegate.cloud.state import AUTHORITY, State
from pulsegate.signing import read_signing_key

SIGNING_KEY, HEALTH_KEYS = "signing.key", "health.pub"

Pseudonym = Annotated[str, PathParameter(pattern=ID)]

_SPARE_BLINDS = 16
_TABLES = """
    CREATE TABLE IF NOT EXISTS people (
        pseudonym TEXT PRIMARY KEY, owner TEXT, version TEXT, key_id TEXT, gateways TEXT);
    CREATE TABLE IF NOT EXISTS templates (
        pseudonym TEXT, model TEXT, template BLOB, PRIMARY KEY (pseudonym, model));
    CREATE TABLE IF NOT EXISTS readings (
        pseudonym TEXT, batch TEXT, started_at INTEGER, count INTEGER, verified INTEGER, rates BLOB,
        test INTEGER, PRIMARY KEY (pseudonym, batch));
"""


class Matcher:
    def __init__(self, folder: Path) -> None:
        self.state = state = State(folder, _TABLES)
        self.health_keys = Keys.model_validate_json((folder / HEALTH_KEYS).read_bytes())
        self._key = read_signing_key(folder / SIGNING_KEY)
        self._verifier = Service(
            VERIFIER, state.addresses.verifier, folder / AUTHORITY, (MATCHER, self._key)
        )
        issuers = {state.addresses.verifier: folder / AUTHORITY}
        self._parties = [
            RelyingParty(start + HEALTH_AUDIENCE, issuers) for start in ("", TEST_PREFIX)
        ]
        self._health = PublicSide(statistics.scheme(), self.health_keys.public())
        self._keys: PublicSide | None = None
        self._blinds: queue.Queue[tuple[str, Ciphertext]] = queue.Queue(_SPARE_BLINDS)

    def enroll(self, gateway: str, pseudonym: str, enrollment: messages.Enrollment) -> None:
        self._keys_for(enrollment.key_id)
        for template in enrollment.templates.values():
            matching.scheme().load(template)
        with self.state.transaction() as database:
            query = "SELECT owner, version FROM people WHERE pseudonym = ?"
            owner, version = database.execute(query, (pseudonym,)).fetchone() or (gateway, None)
            if owner != gateway or version not in (None, enrollment.version, *enrollment.replaces):
                raise CloudRefused("exists", "that would overwrite another enrollment", 409)
            row = (
                pseudonym,
                gateway,
                enrollment.version,
                enrollment.key_id,
                json.dumps(enrollment.gateways),
            )
            database.execute("REPLACE INTO people VALUES (?, ?, ?, ?, ?)", row)
            database.execute("DELETE FROM templates WHERE pseudonym = ?", (pseudonym,))
            rows = [(pseudonym, *pair) for pair in enrollment.templates.items()]
            database.executemany("INSERT INTO templates VALUES (?, ?, ?)", rows)

    def erase(self, gateway: str, pseudonym: str) -> None:
        with self.state.transaction() as database:
            owner = database.execute(
                "SELECT owner FROM people WHERE pseudonym = ?", (pseudonym,)
            ).fetchone()
            if owner and owner[0] != gateway:
                raise CloudRefused("no_consent", "another gateway enrolled that person", 403)
            for table in ("people", "templates", "readings"):
                database.execute(f"DELETE FROM {table} WHERE pseudonym = ?", (pseudonym,))

    def match(self, gateway: str, probe: messages.Probe) -> messages.Match:
        attempt, scheme = probe.attempt, matching.scheme()
        enrolled_key_id = self._require_consent(gateway, attempt.pseudonym)
        self.state.spend(attempt.nonce)
        keys = self._keys_for(attempt.key_id)
        with self.state.transaction() as database:
            query = "SELECT template FROM templates WHERE pseudonym = ? AND model = ?"
            stored = database.execute(query, (attempt.pseudonym, attempt.model)).fetchone()
        if stored is None or enrolled_key_id != attempt.key_id:
            raise CloudRefused(
                "no_template", "no template is there yet for that model and key", 409
            )
        operands = scheme.load(stored[0]), scheme.load(probe.probe)
        result = dump(matching.match(keys, *operands, self._blind(keys)))
        facts = {
            "attempt": attempt.model_dump(),
            "gateway": gateway,
            "result": sha256(result).hexdigest(),
        }
        return messages.Match(receipt=calls.sign(self._key, VERIFIER, **facts), result=result)

    def keep(self, gateway: str, pseudonym: str, readings: messages.Readings) -> None:
        if readings.key_id != self._health.key_id:
            raise CloudRefused("wrong_key", "that is not the health key", 409)
        statistics.scheme().load(readings.rates)
        with self.state.transaction() as database:
            self._require_consent(gateway, pseudonym)
            row = (
                pseudonym,
                readings.batch,
                readings.started_at,
                readings.count,
                readings.verified,
                readings.rates,
                readings.test,
            )
            database.execute("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def add_up(self, token: str, since: int, until: int) -> messages.Statistics:
        pseudonym, test = self._bearer_of(token)
        with self.state.transaction() as database:
            query = "SELECT rowid, count, verified FROM readings WHERE pseudonym = ?"
            query += " AND test = ? AND started_at BETWEEN ? AND ?"
            rows = database.execute(query, (pseudonym, test, since, until)).fetchall()
        if len(rows) > statistics.MOST_BATCHES:
            raise CloudRefused(
                "too_large", "that period holds too many readings; ask for a shorter one"
            )
        verified, unverified = (
            self._sums([row for row in rows if row[2] == kind]) for kind in (1, 0)
        )
        return messages.Statistics(
            key_id=self._health.key_id, verified=verified, unverified=unverified
        )

    def prepare_blinds(self, stop: threading.Event) -> None:
        """Slowly, so that a burst of matches is not held up by it."""
        while not stop.wait(0.25):
            if self._keys and not self._blinds.full():
                keys = self._keys
                self._blinds.put((keys.key_id, matching.new_blind(keys)))

    def close(self) -> None:
        self._verifier.close()
        self.state.close()

    def _bearer_of(self, token: str) -> tuple[str, bool]:
        """Their pseudonym, and whether they wore a test board."""
        problems = []
        for test, party in enumerate(self._parties):
            try:
                return party.verify(token).subject, bool(test)
            except BadToken as problem:
                problems.append(problem)
        raise CloudRefused("unauthorized", f"the token is not good: {problems[0]}", 401)

    def _sums(self, rows: list[tuple[int, int, int]]) -> messages.Sums:
        def batches() -> Iterator[Ciphertext]:
            for row_id, _, _ in rows:
                with self.state.transaction() as database:
                    found = database.execute(
                        "SELECT rates FROM readings WHERE rowid = ?", (row_id,)
                    ).fetchone()
                if found is None:
                    raise CloudRefused("no_consent", "the readings have just been erased", 403)
                yield statistics.scheme().load(found[0])

        total, squares = statistics.add_up(self._health, batches())
        return messages.Sums(
            count=sum(row[1] for row in rows), total=dump(total), squares=dump(squares)
        )

    def _require_consent(self, gateway: str, pseudonym: str) -> str:
        """Returns the id of the key that the person's templates are under."""
        with self.state.transaction() as database:
            query = "SELECT key_id, gateways FROM people WHERE pseudonym = ?"
            key_id, gateways = database.execute(query, (pseudonym,)).fetchone() or ("", "[]")
        if gateway not in json.loads(gateways):
            raise CloudRefused(
                "no_consent", "that person's consent does not name this gateway", 403
            )
        return str(key_id)

    def _keys_for(self, key_id: str) -> PublicSide:
        if not (self._keys and self._keys.key_id == key_id):
            try:
                current = self._verifier.call("GET", "/keys", Keys).public()
            except CloudDown as error:
                raise CloudRefused("unavailable", str(error), 503) from None
            self._keys = PublicSide(matching.scheme(), current)
        if (keys := self._keys).key_id != key_id:
            raise CloudRefused("wrong_key", "that is not the verifier's key", 409)
        return keys

    def _blind(self, keys: PublicSide) -> Ciphertext:
        with suppress(queue.Empty):
            while True:
                key_id, blind = self._blinds.get_nowait()
                if key_id == keys.key_id:
                    return blind
        return matching.new_blind(keys)


def build_app(matcher: Matcher) -> FastAPI:
    app = new_app(MATCHER, "Holds ciphertexts and public keys, and computes on them.")
    signed = caller_of(MATCHER, matcher.state)

    @app.put("/people/{pseudonym}")
    def enroll(
        pseudonym: Pseudonym, enrollment: messages.Enrollment, gateway: str = signed
    ) -> Done:
        matcher.enroll(gateway, pseudonym, enrollment)
        return Done()

    @app.delete("/people/{pseudonym}")
    def erase(pseudonym: Pseudonym, gateway: str = signed) -> Done:
        matcher.erase(gateway, pseudonym)
        return Done()

    @app.post("/people/{pseudonym}/readings")
    def keep_readings(
        pseudonym: Pseudonym, readings: messages.Readings, gateway: str = signed
    ) -> Done:
        matcher.keep(gateway, pseudonym, readings)
        return Done()

    @app.post("/matches")
    def match(probe: messages.Probe, gateway: str = signed) -> messages.Match:
        return matcher.match(gateway, probe)

    @app.get("/health-keys", dependencies=[signed])
    def health_keys() -> Keys:
        return matcher.health_keys

    @app.get("/statistics")
    def add_up(bearer: Bearer, since: Time, until: Time) -> messages.Statistics:
        """Of the person whose token for the audience `health` this is."""
        return matcher.add_up(bearer.credentials if bearer else "", since, until)

    return app


@contextmanager
def running_matcher(folder: Path, bind: str | None = None) -> Iterator[Matcher]:
    with ExitStack() as stack:
        matcher, stop = stack.enter_context(closing(Matcher(folder))), threading.Event()
        thread = threading.Thread(target=matcher.prepare_blinds, args=(stop,), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        stack.enter_context(
            serving(build_app(matcher), matcher.state, matcher.state.addresses.matcher, bind)
        )
        yield matcher
