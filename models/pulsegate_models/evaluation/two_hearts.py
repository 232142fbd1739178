"""One person's ECG with another's PPG, which a fused model must refuse."""

from itertools import permutations
from pathlib import Path

from tqdm import tqdm

from pulsegate_models.datasets.record import by_person
from pulsegate_models.evaluation.attempts import attempt, enrolled
from pulsegate_models.evaluation.bench import Table
from pulsegate_models.evaluation.protocols import FIRST_LOOKS_S, PROBE_S, PROTOCOLS
from pulsegate_models.model import Model
from pulsegate_models.recordings import Recording


def bidmc_two_hearts(model: Model, root: Path) -> Table:
    """One probe for each ordered pair of people, who are both enrolled."""
    trial = PROTOCOLS["bidmc-fused"].trial(root)
    templates = {
        person: template.references
        for person, records in trial.enrollments.items()
        if (template := enrolled(model, records))
    }
    probes = by_person(trial.probes)
    table: Table = {}
    for seconds in (PROBE_S, FIRST_LOOKS_S):
        row = table[f"{seconds}_s"] = {"probes": 0, "refused_before_matching": 0, "accepted": 0}
        pairs = list(permutations(templates, 2))
        for number, pair in enumerate(tqdm(pairs, "pairs", disable=None, leave=False)):
            ecg, ppg = (probes[person][number % 10].between(0, seconds).load() for person in pair)
            mixed = Recording(ecg.rate_hz, ecg=ecg.ecg, ppg=ppg.ppg)
            seen = attempt(model, mixed)
            row["probes"] += 1
            row["refused_before_matching"] += not seen
            row["accepted"] += any(
                model.recognizer.opens(look, templates[person], 1)
                for look in seen
                for person in pair
            )
    return table
