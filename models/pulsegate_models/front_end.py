"""Runs the firmware's front ends over whole recordings."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from pulsegate_fw.auth.observer import CONTACT_LOST, Observer
from pulsegate_fw.signal import LOWEST_RATE_HZ, quality
from pulsegate_fw.signal.filters import BLOCK
from pulsegate_fw.signal.kernels import SAMPLE_BITS
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.adc import Counts, digitized_pieces
from pulsegate_models.recordings import Recording
from pulsegate_models.runtime.viper import expect_work

Beats = dict[str, "array[int]"]  # what one look saw: a summary beat, by signal
Signals = tuple[str, ...]

INTERPRETED_LOOK_S = 0.11  # with the network that it then goes through


def blocks(pieces: Iterable[Counts]) -> Iterator["array[int]"]:
    """The whole blocks of the counts, as a sensor hands them to the firmware."""
    for counts in in_whole_blocks(pieces):
        for start in range(0, len(counts), BLOCK):
            yield array("i", counts[start : start + BLOCK].tobytes())


def in_whole_blocks(pieces: Iterable[Counts]) -> Iterator[Counts]:
    rest = np.zeros(0, np.int32)
    for piece in pieces:
        counts = np.concatenate([rest, piece & SAMPLE_BITS])
        whole, rest = np.split(counts, [len(counts) // BLOCK * BLOCK])
        if len(whole):
            yield whole


def sensor_blocks(recording: Recording, signals: Signals) -> Iterator["list[array[int]]"]:
    """A block of each signal at a time."""
    present = [signal in recording.signals for signal in signals]
    if any(present) and not all(present):
        raise UnusableSignal(quality.MISSING)
    streams = [blocks(digitized_pieces(recording, signal)) for signal in signals]
    return map(list, zip(*streams, strict=True))


def looks(
    recording: Recording, signals: Signals, schedule: dict[int, int], at_least: int = 1
) -> Iterator[Beats]:
    return (beats for beats, _ in observe(recording, signals, schedule, at_least))


def observe(
    recording: Recording, signals: Signals, schedule: dict[int, int], at_least: int = 1
) -> Iterator[tuple[Beats, bool]]:
    """What a board sees in one unbroken wearing, until `schedule` ends with enough usable looks.

    Each comes with whether a second rhythm runs through it. Raises UnusableSignal, with the
    commonest reason, if there is none.
    """
    stream = sensor_blocks(recording, signals)
    if any(recording.rate_hz < LOWEST_RATE_HZ[name] for name in {*signals} & {*recording.signals}):
        raise UnusableSignal(quality.LOW_RATE)
    expect_work(INTERPRETED_LOOK_S * sum(at_ms <= 1000 * recording.seconds for at_ms in schedule))
    observer = Observer(signals, schedule)
    reasons: Counter[str] = Counter()
    usable, lost_contact = 0, False
    for block in stream:
        look = observer.feed(block)
        if look is None:
            continue
        if look.beats:
            usable += 1
            yield look.beats, look.has_rival
        elif look is CONTACT_LOST:
            lost_contact = True
        else:
            reasons[look.reason] += 1
        if look.last and usable >= (1 if look is CONTACT_LOST else at_least):
            break
    if not usable:
        unseen = quality.FLAT if lost_contact else quality.TOO_SHORT
        raise UnusableSignal(reasons.most_common(1)[0][0] if reasons else unseen)
