"""The response to each operator request, kept until the request expires."""

import time

from sqlalchemy import select

from pulsegate.store.database import Database
from pulsegate.store.schema import responses


class Responses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, transaction: str) -> str | None:
        query = select(responses.c.response).where(responses.c.transaction == transaction)
        with self._database.reading() as connection:
            return connection.execute(query).scalar()

    def keep(self, transaction: str, response: str, expires_at: int) -> None:
        outdated = (responses.c.transaction == transaction) | (responses.c.expires_at < time.time())
        with self._database.writing() as connection:
            connection.execute(responses.delete().where(outdated))
            connection.execute(responses.insert().values((transaction, expires_at, response)))
