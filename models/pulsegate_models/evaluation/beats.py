"""Beat detection against the reference beats of the MIT-BIH Arrhythmia Database."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.beats import beat_times
from pulsegate_models.datasets import ecg
from pulsegate_models.datasets.record import Record
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.bench import Table

_BEAT_SYMBOLS = list("NLRBAaJSVrFejnE/fQ?")
_TOLERANCE_S = 0.15


def evaluate_beats(root: Path) -> Table:
    """On each record's first lead, from its first sample to its last."""
    records = ecg.mitdb(root)
    references = detections = matches = 0
    for record in records:
        recording = record.load()
        reference = reference_beats(record)[0] / recording.rate_hz
        detected = beat_times(recording, "ecg")
        references += len(reference)
        detections += len(detected)
        matches += count_matches(reference, detected)
    if not matches:
        raise BadInput(f"no annotated beat was found in {root / 'mitdb'}")
    figures = {
        "records": len(records),
        "reference_beats": references,
        "missed": references - matches,
        "extra": detections - matches,
        "sensitivity": matches / references,
        "precision": matches / detections,
    }
    return {"beats": figures}


def reference_beats(record: Record) -> tuple[NDArray[np.int64], NDArray[np.str_]]:
    """Each annotated beat's sample number, and its symbol."""
    import wfdb

    marks = wfdb.read_annotations(record.path.with_suffix(""), annotator="atr")
    beats = np.isin(marks.symbol, _BEAT_SYMBOLS)
    return marks.sample[beats], np.array(marks.symbol)[beats]


def count_matches(reference: NDArray[np.float64], detected: NDArray[np.float64]) -> int:
    """Pairs within the tolerance, each beat used at most once."""
    matches = next_detected = 0
    for time in reference:
        next_detected = max(next_detected, int(np.searchsorted(detected, time - _TOLERANCE_S)))
        if next_detected < len(detected) and detected[next_detected] <= time + _TOLERANCE_S:
            matches += 1
            next_detected += 1
    return matches
