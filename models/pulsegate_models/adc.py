"""Turns a recording into what a board's sensor would deliver: counts at 250 Hz."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import soxr
from numpy.typing import NDArray

from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_fw.signal.kernels import FLICKER_STEPS
from pulsegate_models.recordings import Recording, Samples

Counts = NDArray[np.int32]

_FULL_SCALE = 2**21  # half of the largest step that the front end takes
SWING = 2**14  # leaves a 16-bit ADC room for wander
_PIECE = 2**16
_START_S = 30


def digitize(recording: Recording, signal: str) -> Counts:
    return np.concatenate([np.zeros(0, np.int32), *digitized_pieces(recording, signal)])


def digitized_pieces(recording: Recording, signal: str) -> Iterator[Counts]:
    """A recording's ECG or PPG as signed counts, whatever its unit, a piece at a time.

    Clipping and flat stretches survive, so that the front end can tell them. A gap of missing
    samples becomes a flat line, which it takes for lost contact.
    """
    samples, rate_hz = recording.signal(signal), recording.rate_hz
    if len(samples):
        source = _Source(samples, rate_hz)
        for piece in source.pieces() if rate_hz == RATE_HZ else _resampled(source):
            yield source.quantised(piece)


def hold_through_gaps(samples: Samples, before: float | None = None) -> Samples:
    """A gap at the start takes the level `before`, or else that of the first sample."""
    present = np.isfinite(samples)
    if present.all():
        return samples
    before = (
        np.nan_to_num(samples[present.argmax()], posinf=0, neginf=0) if before is None else before
    )
    last_present = np.maximum.accumulate(np.where(present, np.arange(len(samples)), -1))
    return np.append(samples, before)[last_present]


class _Source:
    """The samples as counts, at their own rate."""

    def __init__(self, samples: Samples, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self._samples = samples
        self._length = max(_PIECE, round(4 * rate_hz))
        self._zero_is_a_gap = _zero_marks_lead_off(samples[: round(_START_S * rate_hz)])
        present = (
            one if np.isfinite(one).all() else one[np.isfinite(one)] for one in self._raw_pieces()
        )
        ends = [(one[0], one.min(), one.max()) for one in present if len(one)] or [(0, 0, 0)]
        firsts, lows, highs = np.array(ends, float).T
        self._first, lowest, highest = firsts[0], lows.min(), highs.max()
        # Scaled by its start, so that what follows an attempt cannot change the decision.
        start = self._with_gaps(samples[: round(_START_S * rate_hz)])
        start = hold_through_gaps(start.astype(float), self._first)
        low, self._middle, high = np.percentile(start, (0.5, 50, 99.5))
        self._spread = high - low or highest - lowest or 1.0
        self.rails = self._counts(np.array([lowest, highest]))
        levels = self._counts(np.unique(start))
        is_flicker = 1 < len(levels) <= FLICKER_STEPS + 1
        self._step = np.diff(levels).min() if is_flicker else 0

    def quantised(self, counts: Samples) -> Counts:
        """Resampling would smooth a flicker of a few steps into something like a signal."""
        if self._step:
            counts = np.rint((counts - self.rails[0]) / self._step) * self._step + self.rails[0]
        return np.rint(counts).astype(np.int32)

    def pieces(self) -> Iterator[Samples]:
        level = self._first
        for raw in self._raw_pieces():
            held = hold_through_gaps(raw.astype(float, copy=False), level)
            level = held[-1]
            yield self._counts(held)

    def _raw_pieces(self) -> Iterator[Samples]:
        for start in range(0, len(self._samples), self._length):
            yield self._with_gaps(self._samples[start : start + self._length])

    def _with_gaps(self, samples: Samples) -> Samples:
        return np.where(samples == 0, np.nan, samples) if self._zero_is_a_gap else samples

    def _counts(self, samples: Samples) -> Samples:
        counts = samples - self._middle
        counts *= SWING / self._spread
        return np.clip(counts, -_FULL_SCALE, _FULL_SCALE, out=counts)


def _zero_marks_lead_off(samples: Samples) -> bool:
    """Many loggers write 0 while a lead is off. A wave that is clipped at 0 also passes near it."""
    zeros, others = np.count_nonzero(samples == 0), samples[np.isfinite(samples) & (samples != 0)]
    if not zeros or len(np.unique(others)) <= FLICKER_STEPS or others.min() < 0:
        return False
    return bool(10 * np.count_nonzero(others < np.median(others) / 4) < zeros)


def _resampled(source: _Source) -> Iterator[Samples]:
    """The resampler is fed all but the last `reach` of what is held, which it then lags behind."""
    stream = soxr.ResampleStream(source.rate_hz, RATE_HZ, 1, dtype="float32")
    step, reach = source.rate_hz / RATE_HZ, round(source.rate_hz / 4)
    held, dropped, fed, made, origin = np.zeros(0), 0, 0, 0, None
    for piece in chain(source.pieces(), [None]):
        if piece is not None:
            held = np.concatenate([held, piece])
        origin = held[0] if origin is None else origin  # the resampler assumes zeros before it
        stop = len(held) if piece is None else max(fed, len(held) - reach - 2)
        smooth = stream.resample_chunk((held[fed:stop] - origin).astype("f"), last=piece is None)
        counts = np.clip(smooth + origin, *source.rails)
        if len(still := _plateaus(held, source.rails, reach)):
            before = (np.arange(made, made + len(counts)) * step).astype(np.intp) - dropped
            is_still = still.take(before, mode="clip")
            counts[is_still] = held.take(before[is_still], mode="clip")
        yield counts
        made += len(counts)
        spent = max(0, min(int(made * step) - dropped - reach - 1, stop))
        held, dropped, fed = held[spent:], dropped + spent, stop - spent


def _plateaus(counts: Samples, rails: Samples, reach: int) -> NDArray[np.bool_]:
    """Where it is railed or flat, which the resampler's ringing would hide. Empty if nowhere."""
    same = np.append(counts[:-1] == counts[1:], False)
    railed = same & ((counts == rails[0]) | (counts == rails[1]))
    whole = len(same) // reach * reach
    if not same[:whole].reshape(-1, reach).all(axis=1).any():
        return railed if railed.any() else railed[:0]
    changes = np.pad(np.cumsum(np.append(False, ~same[:-1])), reach, mode="edge")
    return railed | (changes[: -2 * reach] == changes[2 * reach :])
