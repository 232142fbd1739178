"""Runs the firmware's front ends over whole recordings."""

from array import array
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth.observer import CONTACT_LOST, Observer
from pulsegate_fw.signal import front_end_for, quality
from pulsegate_fw.signal.filters import BLOCK, RATE_HZ
from pulsegate_fw.signal.kernels import SAMPLE_BITS
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_models.adc import digitize
from pulsegate_models.recordings import Recording

Beats = dict[str, "array[int]"]  # what one look saw: a summary beat, by signal
Signals = tuple[str, ...]


def blocks(counts: NDArray[np.int32]) -> Iterator["array[int]"]:
    """The whole blocks of `counts`, as a sensor hands them to the firmware."""
    counts = counts & SAMPLE_BITS
    for start in range(0, len(counts) - BLOCK + 1, BLOCK):
        yield array("i", counts[start : start + BLOCK].tobytes())


def sensor_blocks(recording: Recording, signals: Signals) -> Iterator["list[array[int]]"]:
    """A block of each signal at a time."""
    present = [signal in recording.signals for signal in signals]
    if any(present) and not all(present):
        raise UnusableSignal(quality.MISSING)
    streams = [blocks(digitize(recording, signal)) for signal in signals]
    return map(list, zip(*streams, strict=True))


def looks(recording: Recording, signals: Signals, schedule: dict[int, int]) -> Iterator[Beats]:
    """What a board sees in its first pass through `schedule` that has a usable look.

    Raises UnusableSignal, with the commonest reason, if there is none.
    """
    observer = Observer(signals, schedule)
    reasons: Counter[str] = Counter()
    usable = lost_contact = False
    for block in sensor_blocks(recording, signals):
        look = observer.feed(block)
        if look is None:
            continue
        if look.beats:
            usable = True
            yield look.beats
        elif look is CONTACT_LOST:
            lost_contact = True
        else:
            reasons[look.reason] += 1
        if look.last and usable:
            break
    if not usable:
        unseen = quality.FLAT if lost_contact else quality.TOO_SHORT
        raise UnusableSignal(reasons.most_common(1)[0][0] if reasons else unseen)


def beat_times(recording: Recording, signal: str) -> NDArray[np.float64]:
    """When each heartbeat happened, in seconds."""
    counts = digitize(recording, signal)
    if len(counts) == 0:
        return np.zeros(0)
    # The detector decides late, so the last sample is held until it has caught up.
    padded = np.pad(counts, (0, BEAT_SAMPLES + BLOCK), mode="edge")
    front_end = front_end_for(signal)
    beats = np.array([beat for block in blocks(padded) for beat in front_end.feed(block)])
    return beats[(beats >= 0) & (beats < len(counts))] / RATE_HZ
