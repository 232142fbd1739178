"""Who has agreed to the cloud. It is kept with the keys, so that no restore undoes a withdrawal."""

import secrets

from pydantic import BaseModel

from pulsegate.store.audit import Audit
from pulsegate.store.database import Database
from pulsegate.store.keystore import Keystore
from pulsegate.store.people import key_name


class Consent(BaseModel):
    pseudonym: str
    gateways: list[str]  # that may verify the person; none if another gateway enrolled them
    heart_rates: bool
    withdrawn: bool = False
    versions: list[str] = []  # that the cloud may hold, the newest last
    is_uploaded: bool = False  # the newest, for certain


class Consents:
    """By pseudonym, since a person may consent again before their last erasure has gone through."""

    def __init__(self, database: Database, keys: Keystore, audit: Audit) -> None:
        self._database = database
        self._keys = keys
        self._audit = audit

    def people(self) -> set[str]:
        """The ids of all who have any, withdrawn or not."""
        return {path.name for path in self._keys.folder.glob("consents/[!.]*")}

    def of(self, person_id: str) -> list[Consent]:
        """Erasing a person withdraws theirs."""
        paths = sorted(self._keys.folder.glob(f"consents/{person_id}/[!.]*"))
        texts = (self._keys.note(f"consents/{person_id}/{path.name}") for path in paths)
        found = [Consent.model_validate_json(text) for text in texts if text]
        is_erased = bool(found) and not self._keys.has(key_name(person_id))
        return [one.model_copy(update={"withdrawn": True}) if is_erased else one for one in found]

    def standing(self, person_id: str) -> Consent | None:
        return next((one for one in self.of(person_id) if not one.withdrawn), None)

    def give(
        self, person_id: str, gateways: list[str], heart_rates: bool, pseudonym: str | None
    ) -> Consent:
        """With a `pseudonym`, it links to an enrollment that another gateway made."""
        with self._database.writing():
            old = self.standing(person_id)
            if old and (pseudonym or "") != ("" if old.gateways else old.pseudonym):
                self.withdraw(person_id)
                old = None
            consent = old or Consent(
                pseudonym=pseudonym or secrets.token_hex(16), gateways=[], heart_rates=False
            )
            consent.gateways, consent.heart_rates = [] if pseudonym else gateways, heart_rates
            self._audit.record("consent", person_id, detail=" ".join(consent.gateways))
            self._write(person_id, consent)
        return consent

    def withdraw(self, person_id: str) -> None:
        with self._database.writing():
            if consent := self.standing(person_id):
                self._audit.record("withdraw", person_id)
                self._write(person_id, consent.model_copy(update={"withdrawn": True}))

    def note_upload(
        self, person_id: str, pseudonym: str, versions: list[str], is_done: bool
    ) -> None:
        with self._database.writing():
            for consent in self.of(person_id):
                if consent.pseudonym == pseudonym:
                    self._write(
                        person_id,
                        consent.model_copy(update={"versions": versions, "is_uploaded": is_done}),
                    )

    def forget(self, person_id: str, pseudonym: str) -> None:
        """Once the cloud has erased its copy."""
        with self._database.writing():
            self._keys.remove_note(f"consents/{person_id}/{pseudonym}")
            if not any((folder := self._keys.folder / "consents" / person_id).iterdir()):
                folder.rmdir()

    def _write(self, person_id: str, consent: Consent) -> None:
        self._keys.write_note(
            f"consents/{person_id}/{consent.pseudonym}", consent.model_dump_json()
        )
