"""Finds blinks in EOG, and lines them up."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.signal import butter, find_peaks, sosfiltfilt

from pulsegate_fw.signal.quality import ADVICE, TOO_SHORT, UnusableSignal
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording, Samples
from pulsegate_models.segments import resampled

RATE_HZ = 150
BEFORE_S, AFTER_S = 0.2, 0.6  # the steepest point of reopening

_LOWEST_RATE_HZ = 50
_BAND = butter(3, (0.3, 18), "band", fs=RATE_HZ, output="sos")
_REOPENS_WITHIN = 36  # samples after the steepest point of closing
_APART = 40
_TYPICAL_OF = (7, 0.1)  # a typical blink is the median of the strongest so many, or that share
_STRENGTHS = (0.5, 2)  # of a typical one
_FEWEST = 3
_STRETCH_S = 600
_ABOVE_NOISE = 6
_NEAREST_THE_EYES = (r"v.?eog|eog.?v", r"eog", r"\bfp", r"\baf", r"\bf[z\d]")


NO_BLINKS = "no_blinks"
ADVICE[NO_BLINKS] = f"fewer than {_FEWEST} blinks stand out; check the electrodes"


@dataclass(frozen=True)
class Blinks:
    wave: Samples  # filtered, with closing upward
    times_s: Samples
    shapes: Samples  # [blink, sample], at half of RATE_HZ


def find_blinks(recording: Recording) -> Blinks:
    """A blink is a steep move one way and, soon after, a steep move back."""
    if recording.rate_hz < _LOWEST_RATE_HZ:
        raise BadInput(
            f"EOG at {recording.rate_hz:g} Hz is too slow; it takes {_LOWEST_RATE_HZ} Hz or more"
        )
    channels = resampled(recording, "eog", RATE_HZ)
    wave = sosfiltfilt(_BAND, channels[:, _eye_channels(recording)].mean(axis=1))
    wave = max(wave, -wave, key=lambda turned: _typical(_candidates(np.gradient(turned))[1]))
    slope = np.gradient(wave)
    reopenings, strengths = _candidates(slope)
    typical = _typical(strengths)
    reopenings = reopenings[
        (strengths > _STRENGTHS[0] * typical) & (strengths < _STRENGTHS[1] * typical)
    ]
    noise = np.quantile(sliding_window_view(slope, _APART)[:: _APART // 2].std(axis=1), 0.1)
    if len(reopenings) < _FEWEST or typical < _ABOVE_NOISE * noise:
        raise UnusableSignal(NO_BLINKS)
    before, at, after = (slope[reopenings + step] for step in (-1, 0, 1))
    centres = reopenings + np.clip(0.5 * (before - after) / (before - 2 * at + after), -0.5, 0.5)
    offsets = np.arange(-BEFORE_S * RATE_HZ, AFTER_S * RATE_HZ, 2)
    shapes = CubicSpline(np.arange(len(wave)), wave)(centres[:, None] + offsets)
    return Blinks(wave, centres / RATE_HZ, shapes)


def blink_times(recording: Recording) -> Samples:
    """In a recording of any length, a stretch at a time."""
    found, refusal = [], UnusableSignal(TOO_SHORT)
    for start_s in range(0, math.ceil(recording.seconds), _STRETCH_S):
        try:
            stretch = recording.between(start_s, start_s + _STRETCH_S)
            found.append(start_s + find_blinks(stretch).times_s)
        except UnusableSignal as error:
            refusal = refusal if start_s else error
    if not found:
        raise refusal
    return np.concatenate(found)


def _eye_channels(recording: Recording) -> list[int]:
    for pattern in _NEAREST_THE_EYES:
        names = enumerate(recording.eog_channels)
        if found := [i for i, name in names if re.search(pattern, name, re.IGNORECASE)]:
            return found
    return [0]


def _candidates(slope: Samples) -> tuple[NDArray[np.intp], Samples]:
    """Where each would reopen, and how strong its weaker half is."""
    closings, _ = find_peaks(slope, height=0, distance=_APART)
    room = len(slope) - AFTER_S * RATE_HZ - _REOPENS_WITHIN
    closings = closings[(closings > BEFORE_S * RATE_HZ) & (closings < room)]
    reopenings = closings + sliding_window_view(slope, _REOPENS_WITHIN)[closings].argmin(axis=1)
    return reopenings, np.minimum(slope[closings], -1.5 * slope[reopenings])


def _typical(strengths: Samples) -> float:
    count = max(_TYPICAL_OF[0], round(_TYPICAL_OF[1] * len(strengths)))
    return float(np.median(np.sort(strengths)[-count:])) if len(strengths) else 0
