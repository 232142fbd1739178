"""Enrollments and attempts from a data set's records, where unusable signal is no error."""

from array import array
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from pulsegate_fw.auth.embedder import Embedder
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.datasets.record import Record, by_visit
from pulsegate_models.evaluation.metrics import Flags
from pulsegate_models.evaluation.protocols import ATTEMPT_S, ENROLLMENT_S
from pulsegate_models.front_end import Beats, Signals, looks
from pulsegate_models.model import Model, Template
from pulsegate_models.noise import Spoil
from pulsegate_models.recordings import Recording

Embeddings = list["array[int]"]


def unspoilt(recording: Recording) -> Recording:
    return recording


def usable_looks(
    recordings: Iterable[Recording], signals: Signals, schedule: dict[int, int]
) -> list[Beats]:
    """The looks of those recordings that have any."""
    usable: list[Beats] = []
    for recording in recordings:
        with suppress(UnusableSignal):
            usable += looks(recording, signals, schedule)
    return usable


def usable_embeddings(embedder: Embedder, seen: Iterable[Beats]) -> Embeddings:
    usable = []
    for beats in seen:
        with suppress(UnusableSignal):
            usable.append(embedder.embed(beats))
    return usable


def enrolled(model: Model, records: list[Record], spoil: Spoil = unspoilt) -> Template | None:
    """Each visit is a day, of its usable recordings. None stands for a failure to enroll."""
    sittings = []
    for own in by_visit(records).values():
        sittings.append(sitting := list[Beats]())
        for record in own:
            with suppress(UnusableSignal):
                sitting += model.sitting(spoil(record.between(0, ENROLLMENT_S).load()))
    try:
        return model.template([sitting for sitting in sittings if sitting])
    except UnusableSignal:
        return None


def attempt(model: Model, recording: Recording) -> Embeddings:
    """All that a board would compare in one attempt."""
    try:
        return list(model.embeddings(recording.between(0, ATTEMPT_S)))
    except UnusableSignal:
        return []


def admitted(model: Model, attempts: list[Embeddings], gallery: list[Template | None]) -> Flags:
    """[attempt, template], each as if that person alone were enrolled."""

    def opens(seen: Embeddings, own: Template | None) -> bool:
        if own is None:
            return False
        return any(model.recognizer.opens(look, own.references, 1) for look in seen)

    return np.array([[opens(seen, own) for own in gallery] for seen in attempts])
