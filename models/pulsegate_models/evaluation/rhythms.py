"""How often paced and irregular rhythms fail to enroll, or to give an attempt any usable look."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pulsegate_models.datasets import ecg
from pulsegate_models.datasets.record import Record
from pulsegate_models.evaluation.attempts import attempt
from pulsegate_models.evaluation.beats import reference_beats
from pulsegate_models.evaluation.bench import Table, bench_for
from pulsegate_models.evaluation.protocols import ENROLLMENT_S, FIRST_LOOKS_S
from pulsegate_models.front_end import sensor_blocks
from pulsegate_models.model import Model

_CINC_LABELS = {"N": "normal", "A": "atrial_fibrillation", "O": "other_rhythm", "~": "noisy"}
_MOST_A_LABEL = 500
_FREQUENT = 0.1  # of a record's beats


def cinc2017_rhythms(model: Model, root: Path) -> Table:
    """By the publisher's labels, on records that last at least 30 s."""
    labels = ecg.cinc2017_labels(root)
    groups: dict[str, list[Record]] = {name: [] for name in _CINC_LABELS.values()}
    for record in ecg.cinc2017(root):
        group = groups[_CINC_LABELS[labels[record.person]]]
        if len(group) < _MOST_A_LABEL and record.load().seconds >= FIRST_LOOKS_S:
            group.append(record)
    return _failures(model, groups)


def mitdb_rhythms(model: Model, root: Path) -> Table:
    """By the reference beats."""
    groups = defaultdict(list)
    for record in ecg.mitdb(root):
        _, symbols = reference_beats(record)
        if np.isin(symbols, ("/", "f")).mean() >= _FREQUENT:
            groups["paced"].append(record)
        elif np.isin(symbols, ("N", "L", "R"), invert=True).mean() >= _FREQUENT:
            groups["frequent_ectopics"].append(record)
        else:
            groups["other"].append(record)
    return _failures(model, groups)


def _failures(model: Model, groups: dict[str, list[Record]]) -> Table:
    table: Table = {}
    with bench_for(model) as bench:
        for name, records in tqdm(groups.items(), "rhythms", disable=None, leave=False):
            row = table[name] = dict.fromkeys(
                ("records", "failures_to_enroll", "attempts", "failures_to_acquire"), 0
            )
            for record in records:
                start = record.between(0, ENROLLMENT_S).load()
                row["records"] += 1
                row["failures_to_enroll"] += not bench.enrolls(
                    [*sensor_blocks(start, model.signals)]
                )
                for part in record.every(FIRST_LOOKS_S, FIRST_LOOKS_S):
                    row["attempts"] += 1
                    row["failures_to_acquire"] += not attempt(model, part.load())
    return table
