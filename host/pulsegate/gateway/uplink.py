"""A gateway's side of the cloud. It works toward what the consents say, whenever it can."""

import hmac
import json
import logging
import secrets
import threading
import time
from array import array
from contextlib import suppress
from pathlib import Path

from pulsegate.cloud import matching, messages, statistics
from pulsegate.cloud.bfv import PublicSide, dump
from pulsegate.cloud.calls import CLOUD_KEY, MATCHER, VERIFIER, CloudDown, CloudRefused, Service
from pulsegate.cloud.messages import Done, Keys
from pulsegate.cloud.state import AUTHORITY, read_addresses
from pulsegate.errors import Refused
from pulsegate.gateway.board import Evidence
from pulsegate.gateway.outbox import Outbox
from pulsegate.store import Store
from pulsegate.store.consents import Consent
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.known import Models

_KEY_CHECK_S = 30
_UPLOADS_AT_ONCE = 50  # after which erasures get their turn again

log = logging.getLogger(__name__)


class Uplink:
    def __init__(self, store: Store, folder: Path, models: Models) -> None:
        self.outbox = Outbox(store)
        self._store, self._models = store, models
        self._addresses = addresses = read_addresses(folder)
        caller = (store.gateway_id, store.keys.signing_key(CLOUD_KEY))
        self._matcher = Service(MATCHER, addresses.matcher, folder / AUTHORITY, caller)
        self._verifier = Service(VERIFIER, addresses.verifier, folder / AUTHORITY, caller)
        self._version_key = store.keys.own_key("cloud-versions")
        self._turn = threading.RLock()
        self._keys: PublicSide | None = None
        self._health: PublicSide | None = None
        self._keys_checked_at = -float("inf")
        self._changed = store.consents.people()  # whose copies may be out of date

    def notice(self, person_id: str) -> None:
        self._changed.add(person_id)

    def catch_up(self) -> None:
        """Raises CloudDown with work left, for the next time. Erasures go first."""
        self.outbox.save()
        consents = {one: self._store.consents.of(one) for one in list(self._changed)}
        withdrawn = [
            (person, one) for person, own in consents.items() for one in own if one.withdrawn
        ]
        for person_id, consent in withdrawn:
            self.outbox.cancel(person_id, consent.pseudonym)
        for person_id, consent in withdrawn:
            with self._turn:
                if consent.gateways:
                    self._matcher.call("DELETE", f"/people/{consent.pseudonym}", Done)
                self._store.consents.forget(person_id, consent.pseudonym)
        if time.monotonic() > self._keys_checked_at + _KEY_CHECK_S:
            self._check_key()
        for person_id in list(consents)[:_UPLOADS_AT_ONCE]:
            self._changed.discard(person_id)
            try:
                self._upload(person_id)
            except BaseException:
                self._changed.add(person_id)
                raise
        self._send_readings()

    def verify(self, evidence: Evidence, audience: str) -> str | None:
        """A token for that audience, or None if the wearer does not match."""
        if (consent := self._store.consents.standing(evidence.person_id)) is None:
            raise Refused("no_consent")
        try:
            try:
                return self._verify(evidence, consent, audience)
            except CloudRefused as refusal:
                if refusal.code not in ("wrong_key", "no_template", "no_consent"):
                    raise
                self._check_key()
                self._upload(evidence.person_id, even_if_done=True)
                return self._verify(evidence, consent, audience)
        except CloudRefused as refusal:
            raise Refused("cloud_refused", f"{refusal.code}: {refusal}") from None
        except CloudDown as error:
            raise Refused("cloud_down", str(error)) from None

    def close(self) -> None:
        self.outbox.save(everything=True)
        self._matcher.close()
        self._verifier.close()

    def _verify(self, evidence: Evidence, consent: Consent, audience: str) -> str | None:
        keys = self._keys or self._check_key()
        attempt = messages.Attempt.model_validate(
            {
                name: getattr(evidence, name)
                for name in ("device", "test", "model", "policy", "people")
            }
            | {"nonce": secrets.token_hex(16), "pseudonym": consent.pseudonym}
            | {"key_id": keys.key_id, "audience": audience}
        )
        probe = dump(matching.encrypt_probe(keys, _values(evidence.embedding)))
        match = self._matcher.call(
            "POST", "/matches", messages.Match, messages.Probe(attempt=attempt, probe=probe)
        )
        return self._verifier.call("POST", "/verdicts", messages.Verdict, match).token

    def _check_key(self) -> PublicSide:
        key_id = self._verifier.call("GET", "/key-id", messages.KeyId).key_id
        if not (self._keys and self._keys.key_id == key_id):
            self._keys = PublicSide(
                matching.scheme(), self._verifier.call("GET", "/keys", Keys).public()
            )
            self._changed |= self._store.consents.people()
        self._keys_checked_at = time.monotonic()
        return self._keys

    def _upload(self, person_id: str, even_if_done: bool = False) -> None:
        with self._turn:
            consents = self._store.consents
            if any(one.withdrawn for one in consents.of(person_id)):
                self._changed.add(person_id)
            if not ((consent := consents.standing(person_id)) and consent.gateways):
                return
            keys, vectors = self._keys or self._check_key(), self._vectors(person_id)
            contents = json.dumps([keys.key_id, consent.gateways, vectors]).encode()
            version = hmac.digest(self._version_key, contents, "sha256").hex()
            if consent.is_uploaded and consent.versions == [version] and not even_if_done:
                return
            # Noted first, since the cloud may take it although its answer never comes.
            earlier = [one for one in consent.versions if one != version]
            earlier = earlier[:1] + earlier[1:][-7:]
            consents.note_upload(person_id, consent.pseudonym, [*earlier, version], False)
            templates = {
                model: dump(matching.encrypt_template(keys, one)) for model, one in vectors.items()
            }
            enrollment = messages.Enrollment(
                version=version,
                replaces=earlier,
                key_id=keys.key_id,
                gateways=consent.gateways,
                templates=templates,
            )
            try:
                self._matcher.call("PUT", f"/people/{consent.pseudonym}", Done, enrollment)
            except CloudRefused as refusal:
                if refusal.code != "exists":
                    self._keys_checked_at = -float("inf")
                    raise
                log.error("the cloud holds another enrollment", extra={"person_id": person_id})
                return
            consents.note_upload(person_id, consent.pseudonym, [version], True)

    def _vectors(self, person_id: str) -> dict[str, list[tuple[list[int], int]]]:
        """For each model that can use the enrollment, its references with their tolerances."""
        vectors = {}
        with suppress(Refused):  # they have just been erased
            template = self._store.people.with_id(person_id)
            for model in self._models.all():
                for references in model.usable({person_id: template}).values():
                    vectors[model.id] = [(_values(one), one[-1]) for one in references]
        return vectors

    def _send_readings(self) -> None:
        for number, (path, person_id, batch) in enumerate(self.outbox.waiting()):
            if number == _UPLOADS_AT_ONCE:
                return
            consent = self._store.consents.standing(person_id)
            if consent and consent.heart_rates and consent.pseudonym == batch.pseudonym:
                keys = self._health or self._fetch_health_keys()
                readings = messages.Readings(
                    batch=path.name,
                    key_id=keys.key_id,
                    started_at=batch.started_at,
                    count=len(batch.rates),
                    test=batch.test,
                    verified=batch.verified,
                    rates=dump(statistics.encrypt_batch(keys, batch.rates)),
                )
                try:
                    self._matcher.call(
                        "POST", f"/people/{batch.pseudonym}/readings", Done, readings
                    )
                except CloudRefused as refusal:
                    if refusal.code != "no_consent":
                        raise
                    if consent.gateways:
                        self._upload(person_id, even_if_done=True)
                        continue
            path.unlink()

    def _fetch_health_keys(self) -> PublicSide:
        keys = self._matcher.call("GET", "/health-keys", Keys).public()
        if keys.id != self._addresses.health_key_id:
            raise CloudDown("the matcher offers another health key than the clinicians'")
        self._health = PublicSide(statistics.scheme(), keys)
        return self._health


def _values(embedding: "array[int]") -> list[int]:
    return [value - HALF_BIAS for value in embedding[:-1]]
