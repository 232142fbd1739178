"""Fitted batch models. Each is sealed under the keys of everyone in it, so erasing one ends it.

Someone in a model is a subject. They need not be enrolled, and are known by a hash of their name.
"""

import hashlib
import hmac
import os
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sqlalchemy import select

from pulsegate.errors import Refused
from pulsegate.store.audit import Audit
from pulsegate.store.database import Database
from pulsegate.store.keystore import SUBJECTS, Keystore
from pulsegate.store.names import checked_name
from pulsegate.store.schema import fitted_models, jobs
from pulsegate.store.vault import Vault
from pulsegate_models.errors import BadInput


@dataclass(frozen=True)
class Subject:
    id: str
    key: bytes = field(repr=False)


@dataclass(frozen=True)
class Listed:
    model: str
    recipe: str
    people: int
    valid: bool


class FittedModels:
    def __init__(self, database: Database, keys: Keystore, audit: Audit, cache: Path) -> None:
        self.cache = cache  # of features, in a folder for each subject
        self._database = database
        self._keys = keys
        self._audit = audit

    def subject(self, person: str) -> Subject:
        """Their key is made on first use."""
        subject_id = self._subject_id(person)
        with self._database.writing():
            if (key := self._keys.get(_key_name(subject_id))) is None:
                self._keys.put(_key_name(subject_id), key := os.urandom(32))
        return Subject(subject_id, key)

    def all(self) -> list[Listed]:
        columns = fitted_models.c
        query = select(columns.name, columns.recipe, columns.subjects, columns.content.is_not(None))
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(columns.name))
            return [Listed(name, how, len(ids.split()), valid) for name, how, ids, valid in rows]

    def check_free(self, name: str) -> None:
        if any(one.model == checked_name(name) and one.valid for one in self.all()):
            raise Refused("name_taken", f"there is a model named {name}; give --replace")

    def save(self, name: str, recipe: str, subjects: Collection[Subject], content: bytes) -> None:
        name, ids = checked_name(name), [subject.id for subject in subjects]
        sealed = _vault(subject.key for subject in subjects).seal(content, _context(name))
        with self._database.writing() as connection:
            if any(self._keys.get(_key_name(one.id)) != one.key for one in subjects):
                raise Refused(
                    "model_invalid", "someone was erased while the model was being fitted"
                )
            connection.execute(fitted_models.delete().filter_by(name=name))
            connection.execute(fitted_models.insert().values((name, recipe, " ".join(ids), sealed)))
            self._audit.record("fit_model", detail=name)

    def load(self, name: str) -> bytes:
        name = checked_name(name)
        with self._database.reading() as connection:
            row = connection.execute(select(fitted_models).filter_by(name=name)).first()
        if row is None:
            raise Refused("unknown_model", f"there is no fitted model named {name}")
        if content := self.opened(name, row.subjects, row.content):
            return content
        raise Refused("model_invalid", f"someone in {name} was erased; fit it again without them")

    def opened(self, name: str, subjects: str, sealed: bytes | None) -> bytes | None:
        """None once any of its keys is gone, even if that name has had another since."""
        keys = [self._keys.get(_key_name(one)) or b"" for one in subjects.split()]
        try:
            return _vault(keys).open(sealed or b"", _context(name))
        except BadInput:
            return None

    def remove(self, name: str) -> None:
        """With its people's cached features."""
        name = checked_name(name)
        with self._database.writing() as connection:
            subjects = connection.scalar(select(fitted_models.c.subjects).filter_by(name=name))
            if subjects is None:
                raise Refused("unknown_model", f"there is no fitted model named {name}")
            connection.execute(fitted_models.delete().filter_by(name=name))
            self._audit.record("remove_model", detail=name)
        for subject_id in subjects.split():
            shutil.rmtree(self.cache / subject_id, ignore_errors=True)

    def forget(self, person: str) -> bool:
        """Ends every model that they are in, and its finished jobs. False if they are unknown."""
        subject_id = self._subject_id(person)
        if not self._keys.has(_key_name(subject_id)):
            return False
        theirs = fitted_models.c.subjects.contains(subject_id)
        with self._database.writing() as connection:
            names = list(connection.scalars(select(fitted_models.c.name).where(theirs)))
            connection.execute(fitted_models.update().where(theirs).values(content=None))
            finished = jobs.c.outcome.is_not(None)
            connection.execute(jobs.delete().where(jobs.c.model.in_(names), finished))
            for name in names:
                self._audit.record("invalidate_model", detail=name)
            self._keys.destroy(_key_name(subject_id))
        shutil.rmtree(self.cache / subject_id, ignore_errors=True)
        return True

    def _subject_id(self, person: str) -> str:
        return hmac.digest(self._naming_key, checked_name(person).encode(), "sha256").hex()[:32]

    @cached_property
    def _naming_key(self) -> bytes:
        return self._keys.own_key("subjects")


def _vault(keys: Iterable[bytes]) -> Vault:
    return Vault(hashlib.sha256(b"".join(keys)).digest())


def _key_name(subject_id: str) -> str:
    return f"{SUBJECTS}/{subject_id}"


def _context(name: str) -> str:
    return f"the fitted model {name}"
