"""What a recording holds, as the front end sees it."""

from dataclasses import dataclass

import numpy as np

from pulsegate_fw.auth.observer import ATTEMPT
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.beats import beat_times
from pulsegate_models.front_end import looks
from pulsegate_models.recordings import Recording


@dataclass(frozen=True)
class SignalReport:
    usable: bool
    reason: str | None
    heart_rate_bpm: float | None
    beats_s: list[float]
    blinks_s: list[float]
    missing_samples: int


def inspect_signal(recording: Recording, name: str) -> SignalReport:
    """A signal is usable if there is something to compare anywhere in it."""
    missing = recording.missing_samples(name)
    try:
        if name == "eog":
            from pulsegate_models.blinks import blink_times  # SciPy's filters are slow to load

            return SignalReport(
                True, None, None, [], blink_times(recording).round(3).tolist(), missing
            )
        next(looks(recording, (name,), ATTEMPT))
    except UnusableSignal as error:
        return SignalReport(False, error.reason, None, [], [], missing)
    beats = beat_times(recording, name)
    heart_rate = round(60 / float(np.median(np.diff(beats))), 1)
    return SignalReport(True, None, heart_rate, beats.round(3).tolist(), [], missing)
