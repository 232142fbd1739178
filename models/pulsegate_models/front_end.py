"""Runs the firmware's front end over whole recordings."""

from array import array
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth.observer import CONTACT_LOST, Observer
from pulsegate_fw.signal import quality
from pulsegate_fw.signal.ecg import DECISION_DELAY, EcgFrontEnd
from pulsegate_fw.signal.filters import BLOCK, RATE_HZ
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.adc import digitize
from pulsegate_models.recordings import Recording


def blocks(counts: NDArray[np.int32]) -> Iterator["array[int]"]:
    """The whole blocks of `counts`, as a sensor hands them to the firmware."""
    for start in range(0, len(counts) - BLOCK + 1, BLOCK):
        yield array("i", counts[start : start + BLOCK].tobytes())


def summary_beats(recording: Recording, schedule: dict[int, int]) -> "list[array[int]]":
    """What a board sees in its first pass through `schedule` that has a usable look.

    Raises UnusableSignal, with the commonest reason, if there is none.
    """
    observer = Observer(schedule)
    beats = []
    reasons: Counter[str] = Counter()
    lost_contact = False
    for block in blocks(digitize(recording)):
        look = observer.feed(block)
        if look is None:
            continue
        if look.beat:
            beats.append(look.beat)
        elif look is CONTACT_LOST:
            lost_contact = True
        else:
            reasons[look.reason] += 1
        if look.last and beats:
            break
    if beats:
        return beats
    if reasons:
        raise UnusableSignal(reasons.most_common(1)[0][0])
    raise UnusableSignal(quality.FLAT if lost_contact else quality.TOO_SHORT)


def beat_times(recording: Recording) -> NDArray[np.float64]:
    """When each heartbeat happened, in seconds."""
    counts = digitize(recording)
    if len(counts) == 0:
        return np.zeros(0)
    # The detector decides late, so the last sample is held until it has caught up.
    padded = np.pad(counts, (0, DECISION_DELAY + BLOCK), mode="edge")
    front_end = EcgFrontEnd()
    beats = np.array([beat for block in blocks(padded) for beat in front_end.feed(block)])
    return beats[(beats >= 0) & (beats < len(counts))] / RATE_HZ
