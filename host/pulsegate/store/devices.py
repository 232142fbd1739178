"""The boards whose keys this computer holds."""

import re
import secrets
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row, func, select

from pulsegate.errors import Refused
from pulsegate.store.audit import Audit
from pulsegate.store.database import Database
from pulsegate.store.keystore import DEVICES, Keystore
from pulsegate.store.schema import assignments, devices, settings
from pulsegate_fw.link.frames import DEVICE_ID_BYTES

DEVICE_ID = rf"[0-9a-f]{{{2 * DEVICE_ID_BYTES}}}"

_POLICY = select(settings.c.value).where(settings.c.name == "policy").scalar_subquery()
_LISTING = select(devices, func.coalesce(devices.c.policy, _POLICY).label("effective_policy"))


@dataclass(frozen=True)
class Device:
    id: str
    test: bool  # it accepts injected signal, so its leases prove nothing about a person
    key: bytes = field(repr=False)

    def stored_key(self) -> bytes:
        return bytes([self.test]) + self.key

    def flash_record(self) -> dict[str, object]:
        """What the board keeps as its `device` record."""
        return {"id": self.id, "key": self.key.hex(), "test": self.test}


@dataclass(frozen=True)
class Standing:
    """What an operator can change about a device."""

    id: str
    test: bool
    label: str
    policy: str
    revoked: bool


def new_device_id() -> str:
    return secrets.token_hex(DEVICE_ID_BYTES)


class Devices:
    """Keys, test status, revocations and failures are in the keystore, where no restore reaches."""

    def __init__(self, database: Database, keys: Keystore, audit: Audit) -> None:
        self._database = database
        self._keys = keys
        self._audit = audit

    def add(self, *, test: bool, label: str = "") -> Device:
        device = Device(new_device_id(), test, secrets.token_bytes(32))
        self.adopt(device, label)
        return device

    def adopt(self, device: Device, label: str) -> None:
        with self._database.writing() as connection:
            self._keys.put(f"{DEVICES}/{device.id}", device.stored_key())
            connection.execute(devices.insert().values((device.id, device.test, label, None)))
            self._audit.record("add_device", device_id=device.id, detail="test" * device.test)

    def find(self, device_id: str) -> Device | None:
        """Also a revoked one, which must still be told to forget its people."""
        stored = re.fullmatch(DEVICE_ID, device_id) and self._keys.get(f"{DEVICES}/{device_id}")
        return Device(device_id, bool(stored[0]), stored[1:]) if stored else None

    def standing(self, device_id: str) -> Standing:
        with self._database.reading() as connection:
            row = connection.execute(_LISTING.where(devices.c.id == device_id)).first()
        if row is None:
            raise Refused("unknown_device", f"there is no device {device_id}")
        return self._standing(row)

    def page(self, after: str = "", limit: int | None = None) -> list[Standing]:
        query = _LISTING.where(devices.c.id > after).order_by(devices.c.id).limit(limit)
        with self._database.reading() as connection:
            return [self._standing(row) for row in connection.execute(query)]

    def count(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(devices)) or 0

    def set_label(self, device_id: str, label: str) -> None:
        self._update(device_id, "label_device", label=label)

    def set_policy(self, device_id: str | None, policy: str | None) -> None:
        """Of one device, or of all that have none of their own."""
        if device_id:
            self._update(device_id, "set_policy", policy=policy)
            return
        with self._database.writing() as connection:
            connection.execute(settings.update().filter_by(name="policy").values(value=policy))
            self._audit.record("set_policy", detail=policy or "")

    def default_policy(self) -> str:
        with self._database.reading() as connection:
            return str(connection.scalar(select(_POLICY)))

    def revoke(self, device_id: str) -> None:
        """For good. The mark precedes the commit: a crash may leave it unlogged, not undone."""
        with self._database.writing() as connection:
            self.standing(device_id)
            connection.execute(assignments.delete().filter_by(device_id=device_id))
            self._audit.record("revoke_device", device_id=device_id)
            self._keys.write_note(f"revoked/{device_id}", "")

    def remove(self, device_id: str) -> None:
        """Once the board itself has been wiped."""
        with self._database.writing() as connection:
            connection.execute(assignments.delete().filter_by(device_id=device_id))
            connection.execute(devices.delete().filter_by(id=device_id))
            self._audit.record("remove_device", device_id=device_id)
            self._keys.destroy(f"{DEVICES}/{device_id}")

    def failures(self, device_id: str) -> tuple[int, float]:
        """How many openings in a row the gateway has refused, and when the last one."""
        count, _, at = (self._keys.note(f"failures/{device_id}") or "0 0").partition(" ")
        return int(count), float(at)

    def set_failures(self, device_id: str, count: int, at: float) -> None:
        self._keys.write_note(f"failures/{device_id}", f"{count} {at}")

    def _update(self, device_id: str, action: str, **values: str | None) -> None:
        with self._database.writing() as connection:
            self.standing(device_id)
            connection.execute(devices.update().filter_by(id=device_id).values(values))
            self._audit.record(action, device_id=device_id, detail=values.get("policy") or "")

    def _standing(self, row: Row[Any]) -> Standing:
        revoked = self._keys.has(f"revoked/{row.id}")
        return Standing(row.id, row.test, row.label, row.effective_policy, revoked)
