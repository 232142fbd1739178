"""The boards that belong to this gateway."""

import secrets
from dataclasses import dataclass, field

from sqlalchemy import Engine, select

from pulsegate.store.keystore import Vault
from pulsegate.store.schema import assignments, devices
from pulsegate_fw.link.frames import DEVICE_ID_BYTES


@dataclass(frozen=True)
class Device:
    id: str
    test: bool  # it accepts injected signal, so its leases prove nothing about a person
    key: bytes = field(repr=False)

    def flash_record(self) -> dict[str, object]:
        """What the board keeps as its `device` record."""
        return {"id": self.id, "key": self.key.hex(), "test": self.test}


class Devices:
    def __init__(self, database: Engine, master: Vault) -> None:
        self._database = database
        self._master = master

    def add(self, *, test: bool) -> Device:
        device = Device(secrets.token_hex(DEVICE_ID_BYTES), test, secrets.token_bytes(32))
        sealed = self._master.seal(device.key, _context(device.id, test))
        with self._database.begin() as connection:
            connection.execute(devices.insert().values(id=device.id, test=test, key=sealed))
        return device

    def remove(self, device_id: str) -> None:
        with self._database.begin() as connection:
            connection.execute(assignments.delete().where(assignments.c.device_id == device_id))
            connection.execute(devices.delete().where(devices.c.id == device_id))

    def find(self, device_id: str) -> Device | None:
        with self._database.connect() as connection:
            row = connection.execute(select(devices).where(devices.c.id == device_id)).first()
        if row is None:
            return None
        return Device(row.id, row.test, self._master.open(row.key, _context(row.id, row.test)))


def _context(device_id: str, test: bool) -> str:
    return f"the key of {'test' if test else 'live'} device {device_id}"
