"""Cuts a signal into equal pieces, at the rate that a recipe works at."""

import numpy as np
import soxr

from pulsegate_fw.signal import quality
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.adc import hold_through_gaps
from pulsegate_models.recordings import Recording, Samples

SHORTEST_S = 6


def resampled(recording: Recording, signal: str, rate_hz: float) -> Samples:
    """[sample, channel]. Gaps are held level, for `cut` to leave out."""
    samples = recording.signal(signal).astype(float)
    if recording.seconds < SHORTEST_S:
        raise UnusableSignal(quality.TOO_SHORT)
    held = np.stack([hold_through_gaps(one) for one in samples.reshape(len(samples), -1).T], axis=1)
    if not np.ptp(held, axis=0).all():
        raise UnusableSignal(quality.FLAT)
    # The resampler assumes zeros beyond both ends, so it is given the ends' own levels.
    margin = round(recording.rate_hz)
    padded = np.pad(held - held[0], ((0, margin), (0, 0)), mode="edge")
    length = round(recording.seconds * rate_hz)
    return soxr.resample(padded, recording.rate_hz, rate_hz)[:length] + held[0]


def cut(samples: Samples, length: int, source: Recording) -> Samples:
    """[segment, sample, ...], without those in which `source` has a gap or stands still."""
    count = len(samples) // length
    edges = np.rint(np.arange(count + 1) * length / len(samples) * len(source)).astype(int)
    spans = np.column_stack([edges[:-1], edges[1:]])
    sound = [
        all(np.all(np.ptp(signal[start:stop], axis=0) > 0) for signal in source.signals.values())
        for start, stop in spans
    ]
    if not any(sound):
        raise UnusableSignal(quality.FLAT)
    return samples[: count * length].reshape(count, length, *samples.shape[1:])[sound]


def min_max(segments: Samples) -> Samples:
    """Each row, from 0 to 1."""
    return (segments - segments.min(axis=1, keepdims=True)) / np.ptp(segments, 1, keepdims=True)
