"""Beat detection against the reference beats of the MIT-BIH Arrhythmia Database."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.datasets import ecg
from pulsegate_models.errors import BadInput
from pulsegate_models.front_end import beat_times

BEAT_PROTOCOL = "mitdb-beats"
_BEAT_SYMBOLS = list("NLRBAaJSVrFejnE/fQ?")
_TOLERANCE_S = 0.15


@dataclass(frozen=True)
class BeatReport:
    records: int
    reference_beats: int
    missed: int
    extra: int
    sensitivity: float
    precision: float


def evaluate_beats(root: Path) -> BeatReport:
    """On each record's first lead, from its first sample to its last."""
    import wfdb

    records = ecg.mitdb(root)
    references = detections = matches = 0
    for record in records:
        recording = record.load()
        marks = wfdb.read_annotations(record.path.with_suffix(""), annotator="atr")
        reference = marks.sample[np.isin(marks.symbol, _BEAT_SYMBOLS)] / recording.rate_hz
        detected = beat_times(recording)
        references += len(reference)
        detections += len(detected)
        matches += count_matches(reference, detected)
    if not matches:
        raise BadInput(f"no annotated beat was found in {root / 'mitdb'}")
    return BeatReport(
        records=len(records),
        reference_beats=references,
        missed=references - matches,
        extra=detections - matches,
        sensitivity=matches / references,
        precision=matches / detections,
    )


def count_matches(reference: NDArray[np.float64], detected: NDArray[np.float64]) -> int:
    """Pairs within the tolerance, each beat used at most once."""
    matches = next_detected = 0
    for time in reference:
        next_detected = max(next_detected, int(np.searchsorted(detected, time - _TOLERANCE_S)))
        if next_detected < len(detected) and detected[next_detected] <= time + _TOLERANCE_S:
            matches += 1
            next_detected += 1
    return matches
