"""Features on disk, so that an interrupted run resumes. They are biometric, and so sealed."""

from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate.private_files import replace_private
from pulsegate.store import Store
from pulsegate.store.fitted import Subject
from pulsegate.store.vault import Vault
from pulsegate_models.errors import BadInput


class FeatureCache:
    """Each person's are under their own key, and go when they are erased."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._subjects: dict[str, Subject] = {}

    def subject(self, person: str) -> Subject:
        """As at their first use in this run, so that an erasure since then shows."""
        if person not in self._subjects:
            self._subjects[person] = self._store.fitted.subject(person)
        return self._subjects[person]

    def remember(self, person: str, key: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        subject = self.subject(person)
        path, vault = self._store.fitted.cache / subject.id / key, Vault(subject.key)
        with suppress(FileNotFoundError, BadInput):
            return np.load(BytesIO(vault.open(path.read_bytes(), key)), allow_pickle=False)
        features, file = compute(), BytesIO()
        np.save(file, features, allow_pickle=False)
        replace_private(path, vault.seal(file.getvalue(), key))
        return features


class PublicCache(FeatureCache):
    """For the public data sets, whose people are nobody here."""

    def subject(self, person: str) -> Subject:
        return Subject("public", self._store.keys.own_key("public-features"))
