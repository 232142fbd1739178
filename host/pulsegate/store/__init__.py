"""What the host keeps: a database, and outside it the keys that open it."""

from pathlib import Path

from sqlalchemy import URL

from pulsegate.config import StoreSettings
from pulsegate.store.accounts import Accounts
from pulsegate.store.audit import Audit
from pulsegate.store.confirmations import Confirmations
from pulsegate.store.consents import Consents
from pulsegate.store.database import Database
from pulsegate.store.devices import Devices
from pulsegate.store.fitted import FittedModels
from pulsegate.store.jobs import Jobs
from pulsegate.store.keystore import Keystore, keys_folder, master_secret
from pulsegate.store.people import People
from pulsegate.store.responses import Responses


class Store:
    def __init__(self, folder: Path, settings: StoreSettings | None = None) -> None:
        settings = settings or StoreSettings()
        self.folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / "pulsegate.db"
        if settings.url is None:
            path.touch(mode=0o600)
        self.database = Database(settings.url or URL.create("sqlite", database=str(path)))
        try:
            self.keys = Keystore(
                keys_folder(folder, settings), master_secret(settings), self.database
            )
        except BaseException:
            self.close()
            raise
        self.gateway_id = self.keys.gateway_id
        self.audit = Audit(self.database, self.keys)
        self.devices = Devices(self.database, self.keys, self.audit)
        self.fitted = FittedModels(self.database, self.keys, self.audit, folder / "features")
        self.jobs = Jobs(self.database, self.keys, self.audit)
        self.people = People(self.database, self.keys, self.audit, self.devices, self.fitted)
        self.consents = Consents(self.database, self.keys, self.audit)
        self.accounts = Accounts(self.database, self.keys, self.audit)
        self.confirmations = Confirmations(self.database)
        self.responses = Responses(self.database)

    def close(self) -> None:
        self.database.close()
