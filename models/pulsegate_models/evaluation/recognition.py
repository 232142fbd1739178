"""Runs a protocol through the firmware's front end, engine and matcher."""

from array import array
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth.observer import ATTEMPT, ENROLLING
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.datasets.ecg import Record
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation import metrics
from pulsegate_models.evaluation.protocols import Trial
from pulsegate_models.front_end import summary_beats
from pulsegate_models.model import Model, Template

PROBE_SECONDS = 10


@dataclass(frozen=True)
class RecognitionReport:
    people: int
    probes: int
    failures_to_enroll: int
    failures_to_acquire: int
    # On the first PROBE_SECONDS of each probe:
    eer: float
    eer_interval: tuple[float, float]
    rank_1: float
    # On whole attempts, at the model's threshold for a board with one person:
    owners_refused: float
    false_accept_rate: float
    false_accepts: int
    impostor_attempts: int


def usable_beats(records: list[Record], schedule: dict[int, int]) -> "list[array[int]]":
    """The summary beats of those records that have any."""
    beats = []
    for record in records:
        with suppress(UnusableSignal):
            beats += summary_beats(record.load(), schedule)
    return beats


def evaluate_recognition(model: Model, trial: Trial) -> RecognitionReport:
    """Every probe meets every person. Unusable signal is a miss for its owner."""
    people = list(trial.enrollments)
    probes = [probe for probe in trial.probes if probe.person in trial.enrollments]
    if len(people) < 2 or not probes:
        raise BadInput("the data set is incomplete: the protocol needs two people and a probe")
    templates = {
        column: model.template(beats)
        for column, records in enumerate(trial.enrollments.values())
        if (beats := usable_beats(records, ENROLLING))
    }
    owners = np.array([people.index(probe.person) for probe in probes])
    scores = np.full((len(probes), len(people)), np.nan)
    scores[:, list(templates)] = model.scores(
        list(templates.values()), [probe.load().between(0, PROBE_SECONDS) for probe in probes]
    )
    opened = _attempts(model, templates, probes, len(people))
    genuine = metrics.is_genuine(owners, len(people))
    return RecognitionReport(
        people=len(people),
        probes=len(probes),
        failures_to_enroll=len(people) - len(templates),
        failures_to_acquire=int(np.isnan(scores).all(axis=1).sum()),
        eer=metrics.table_eer(scores, owners),
        eer_interval=metrics.eer_interval(scores, owners),
        rank_1=metrics.rank_1(scores, owners),
        owners_refused=float(1 - opened[genuine].mean()),
        false_accept_rate=float(opened[~genuine].mean()),
        false_accepts=int(opened[~genuine].sum()),
        impostor_attempts=int((~genuine).sum()),
    )


def _attempts(
    model: Model, templates: dict[int, Template], probes: list[Record], people: int
) -> NDArray[np.bool_]:
    recognizer = model.recognizer
    opened = np.zeros((len(probes), people), bool)
    for row, probe in zip(opened, probes, strict=True):
        looks = [recognizer.embed(beat) for beat in usable_beats([probe], ATTEMPT)]
        for column, template in templates.items():
            row[column] = any(recognizer.opens(look, template.vector, 1) for look in looks)
    return opened
