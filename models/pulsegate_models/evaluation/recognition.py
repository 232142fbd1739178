"""Runs a trial through the firmware's front end, engine and matcher."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from tqdm import tqdm

from pulsegate_fw.auth.observer import ATTEMPT
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.attempts import (
    admitted,
    attempt,
    enrolled,
    unspoilt,
    usable_embeddings,
    usable_looks,
)
from pulsegate_models.evaluation.baseline import correlations
from pulsegate_models.evaluation.metrics import Comparisons, Rate
from pulsegate_models.evaluation.protocols import ATTEMPT_S, PROBE_S, Trial
from pulsegate_models.front_end import Beats
from pulsegate_models.model import Model
from pulsegate_models.noise import Spoil


@dataclass(frozen=True)
class RecognitionReport:
    counts: dict[str, int]
    rates: dict[str, Rate]
    baseline_rates: dict[str, Rate]
    comparisons: Comparisons
    baseline_comparisons: Comparisons


def evaluate_recognition(model: Model, trial: Trial, spoil: Spoil = unspoilt) -> RecognitionReport:
    """Every probe meets every person. Unusable signal is a miss for its owner."""
    people = list(trial.enrollments)
    probes = [probe for probe in trial.probes if probe.person in trial.enrollments]
    if len(people) < 2 or not probes:
        raise BadInput("the data set is incomplete: the protocol needs two people and a probe")
    gallery = [enrolled(model, records, spoil) for records in trial.enrollments.values()]
    templates = {column: template for column, template in enumerate(gallery) if template}

    scores, baseline = np.full((2, len(probes), len(people)), np.nan)
    attempts, acquired = [], dict[int, Beats]()
    for row, probe in enumerate(tqdm(probes, "probing", unit=" probes", disable=None, leave=False)):
        recording = spoil(probe.between(0, ATTEMPT_S).load())
        attempts.append(attempt(model, recording))
        early = usable_looks([recording.between(0, PROBE_S)], model.signals, ATTEMPT)
        if seen := usable_embeddings(model.recognizer, early):
            acquired[row] = early[-1]
            cosines = [model.cosine(seen[-1], one.references) for one in templates.values()]
            scores[row, list(templates)] = cosines
    opened = admitted(model, attempts, gallery)
    owners = np.array([people.index(probe.person) for probe in probes])
    compared = [row for row in acquired if owners[row] in templates]
    if len(templates) < 2 or not compared:
        raise BadInput("too few recordings are usable; `pulsegate inspect` says why")
    baseline[np.ix_(list(acquired), list(templates))] = correlations(
        [list(chain(*one.sittings)) for one in templates.values()], list(acquired.values())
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
