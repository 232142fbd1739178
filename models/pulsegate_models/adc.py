"""Turns a recording into what a board's sensor would deliver: counts at 250 Hz."""

import numpy as np
import soxr
from numpy.typing import NDArray

from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording, Samples

# Below these, a QRS complex or an upstroke falls between the samples.
_LOWEST_RATE_HZ = {"ecg": 60, "ppg": 20}
_FULL_SCALE = 2**21  # half of the largest step that the front end takes
SWING = 2**14  # leaves a 16-bit ADC room for wander


def digitize(recording: Recording, signal: str) -> NDArray[np.int32]:
    """A recording's ECG or PPG as signed counts, whatever its unit.

    Clipping and flat stretches survive, so that the front end can tell them. A gap of missing
    samples becomes a flat line, which it takes for lost contact.
    """
    samples = recording.signal(signal)
    if recording.rate_hz < _LOWEST_RATE_HZ[signal]:
        raise BadInput(
            f"{signal.upper()} at {recording.rate_hz:g} Hz is too slow; "
            f"it takes {_LOWEST_RATE_HZ[signal]} Hz or more"
        )
    samples = _hold_through_gaps(samples)
    if len(samples) == 0:
        return np.zeros(0, np.int32)
    # Scaled by its start, so that what follows an attempt cannot change the decision.
    start = samples[: round(30 * recording.rate_hz)]
    low, middle, high = np.percentile(start, (0.5, 50, 99.5))
    spread = high - low or np.ptp(samples) or 1.0
    counts = np.clip((samples - middle) / spread * SWING, -_FULL_SCALE, _FULL_SCALE)
    if recording.rate_hz != RATE_HZ:
        counts = _resample(counts, recording.rate_hz)
    return np.rint(counts).astype(np.int32)


def _hold_through_gaps(samples: Samples) -> Samples:
    present = np.isfinite(samples)
    if present.all():
        return samples
    if not present.any():
        return np.zeros_like(samples)
    last_present = np.where(present, np.arange(len(samples)), present.argmax())
    return samples[np.maximum.accumulate(last_present)]


def _resample(samples: Samples, rate_hz: float) -> Samples:
    # The resampler assumes zeros before the start, so the start is put at zero.
    resampled: Samples = soxr.resample(samples - samples[0], rate_hz, RATE_HZ) + samples[0]
    # Its filter rings on a plateau, which would hide clipping and flat lines.
    before = (np.arange(len(resampled)) * (rate_hz / RATE_HZ)).astype(np.intp)
    level = samples.take(before, mode="clip")
    changes = np.cumsum(np.diff(samples, prepend=samples[0]) != 0)

    def still(back: int, ahead: int) -> NDArray[np.bool_]:
        first, last = (changes.take(before + step, mode="clip") for step in (-back, ahead))
        return np.equal(first, last)

    railed = still(0, 1) & np.isin(level, (samples.min(), samples.max()))
    flat = still(round(rate_hz / 4), round(rate_hz / 4))
    return np.where(railed | flat, level, np.clip(resampled, samples.min(), samples.max()))
