"""What a recording holds, as the front end sees it."""

from dataclasses import dataclass

import numpy as np

from pulsegate_fw.auth.observer import ATTEMPT
from pulsegate_fw.signal import ECG, PPG
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.front_end import beat_times, looks
from pulsegate_models.recordings import Recording

NO_FRONT_END = "no_front_end"


@dataclass(frozen=True)
class SignalReport:
    usable: bool
    reason: str | None
    heart_rate_bpm: float | None
    beats_s: list[float]
    missing_samples: int


def inspect_signal(recording: Recording, name: str) -> SignalReport:
    """A signal is usable if a board would find something to compare anywhere in it."""
    missing = int(np.count_nonzero(~np.isfinite(recording.signal(name))))
    if name not in (ECG, PPG):
        return SignalReport(False, NO_FRONT_END, None, [], missing)
    try:
        next(looks(recording, (name,), ATTEMPT))
    except UnusableSignal as error:
        return SignalReport(False, error.reason, None, [], missing)
    beats = beat_times(recording, name)
    heart_rate = round(60 / float(np.median(np.diff(beats))), 1)
    return SignalReport(True, None, heart_rate, beats.round(3).tolist(), missing)
