"""Wearings that an operator vouched for, kept so that a restart does not cost their sessions."""

from sqlalchemy import select

from pulsegate.store.database import Database
from pulsegate.store.schema import confirmations


class Confirmations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, device_id: str, person_id: str, wearing: str) -> None:
        with self._database.writing() as connection:
            connection.execute(confirmations.delete().where(confirmations.c.device_id == device_id))
            connection.execute(confirmations.insert().values((device_id, person_id, wearing)))

    def covers(self, device_id: str, person_id: str, wearing: str) -> bool:
        query = select(confirmations).filter_by(
            device_id=device_id, person_id=person_id, wearing=wearing
        )
        with self._database.reading() as connection:
            return connection.execute(query).first() is not None
