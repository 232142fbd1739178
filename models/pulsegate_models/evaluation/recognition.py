"""Runs a trial through the firmware's front end, engine and matcher."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from pulsegate_fw.auth.observer import ATTEMPT, ENROLLING
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.datasets.record import Record
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.baseline import correlations
from pulsegate_models.evaluation.metrics import Comparisons, Rate
from pulsegate_models.evaluation.protocols import ATTEMPT_S, PROBE_S, Trial
from pulsegate_models.front_end import Beats, Signals, looks
from pulsegate_models.model import Model, cosine
from pulsegate_models.noise import Spoil
from pulsegate_models.recordings import Recording


@dataclass(frozen=True)
class RecognitionReport:
    counts: dict[str, int]
    rates: dict[str, Rate]
    baseline_rates: dict[str, Rate]
    comparisons: Comparisons
    baseline_comparisons: Comparisons


def usable_looks(
    recordings: Iterable[Recording], signals: Signals, schedule: dict[int, int]
) -> list[Beats]:
    """The looks of those recordings that have any."""
    usable: list[Beats] = []
    for recording in recordings:
        try:
            usable += looks(recording, signals, schedule)
        except UnusableSignal:
            continue
    return usable


def evaluate_recognition(
    model: Model, trial: Trial, spoil: Spoil | None = None
) -> RecognitionReport:
    """Every probe meets every person. Unusable signal is a miss for its owner."""

    def load(record: Record) -> Recording:
        return spoil(record.load()) if spoil else record.load()

    people = list(trial.enrollments)
    probes = [probe for probe in trial.probes if probe.person in trial.enrollments]
    if len(people) < 2 or not probes:
        raise BadInput("the data set is incomplete: the protocol needs two people and a probe")
    sittings = {
        column: sitting
        for column, records in enumerate(trial.enrollments.values())
        if (sitting := usable_looks(map(load, records), model.signals, ENROLLING))
    }
    templates = {column: model.template([sitting]).vector for column, sitting in sittings.items()}

    scores, baseline = np.full((2, len(probes), len(people)), np.nan)
    opened = np.zeros(scores.shape, bool)
    acquired: dict[int, Beats] = {}
    for row, probe in enumerate(tqdm(probes, "probing", unit=" probes", disable=None, leave=False)):
        attempt = load(probe.between(0, ATTEMPT_S))
        for beats in usable_looks([attempt], model.signals, ATTEMPT):
            embedding = model.recognizer.embed(beats)
            for column, template in templates.items():
                opened[row, column] |= model.recognizer.opens(embedding, template, 1)
        if early := usable_looks([attempt.between(0, PROBE_S)], model.signals, ATTEMPT):
            acquired[row] = early[-1]
            embedding = model.recognizer.embed(early[-1])
            scores[row, list(templates)] = [cosine(embedding, one) for one in templates.values()]
    owners = np.array([people.index(probe.person) for probe in probes])
    compared = [row for row in acquired if owners[row] in templates]
    if len(templates) < 2 or not compared:
        raise BadInput("too few recordings are usable; `pulsegate inspect` says why")
    baseline[np.ix_(list(acquired), list(templates))] = correlations(
        list(sittings.values()), list(acquired.values())
    )

    table, baseline_table = Comparisons(scores, owners), Comparisons(baseline, owners)
    columns = list(templates)
    matched = Comparisons(
        scores[np.ix_(compared, columns)], np.searchsorted(columns, owners[compared])
    )
    counts = {
        "people": len(people),
        "probes": len(probes),
        "failures_to_enroll": len(people) - len(templates),
        "failures_to_acquire": len(probes) - len(acquired),
        "false_accepts": int(opened[~table.genuine].sum()),
        "impostor_attempts": int((~table.genuine).sum()),
    }
    rates = score_rates(table) | {
        "eer_of_acquired": matched.eer(),
        "failure_to_enroll_rate": Rate.of(counts["failures_to_enroll"] / len(people), len(people)),
        "failure_to_acquire_rate": table.share_of_probes(np.isnan(scores).all(axis=1)),
        "owners_refused": table.share_of_probes(~opened[table.genuine]),
        "false_accept_rate": table.share_of_impostors(opened),
    }
    return RecognitionReport(counts, rates, score_rates(baseline_table), table, baseline_table)


def score_rates(table: Comparisons) -> dict[str, Rate]:
    return {
        "eer": table.eer(),
        "misses_at_1_percent": table.misses_at(0.01),
        "misses_at_0_1_percent": table.misses_at(0.001),
        "rank_1": table.rank_1(),
    }
