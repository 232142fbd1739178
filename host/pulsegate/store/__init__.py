"""What the host keeps: a SQLite database, and beside it the keys that open it."""

import secrets
from pathlib import Path

from sqlalchemy import URL, Engine, NullPool, create_engine, select
from sqlalchemy.exc import DatabaseError

from pulsegate.store import schema
from pulsegate.store.confirmations import Confirmations
from pulsegate.store.devices import Devices
from pulsegate.store.keystore import Keystore
from pulsegate.store.people import People
from pulsegate.store.responses import Responses
from pulsegate_models.errors import BadInput


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / "pulsegate.db"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.keys = Keystore(folder / "keys", may_create=not path.exists())
        path.touch(mode=0o600)
        database = create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool)
        try:
            settings = _prepare(database)
        except DatabaseError as error:
            raise BadInput(f"{path} cannot be opened: {error.orig}") from error
        if settings["format"] != schema.FORMAT:
            raise BadInput(f"{path} was written by a newer Pulsegate")
        self.gateway_id = settings["gateway_id"]
        self.people = People(database, self.keys)
        self.devices = Devices(database, self.keys.master)
        self.confirmations = Confirmations(database)
        self.responses = Responses(database)


def _prepare(database: Engine) -> dict[str, str]:
    with database.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # two first runs may race
        schema.metadata.create_all(connection)
        settings = {row.name: row.value for row in connection.execute(select(schema.settings))}
        if not settings:
            settings = {"format": schema.FORMAT, "gateway_id": secrets.token_hex(4)}
            connection.execute(schema.settings.insert().values(list(settings.items())))
    return settings
