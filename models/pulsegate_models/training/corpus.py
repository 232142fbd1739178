"""The training people's summary beats, made by the firmware's front end."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pulsegate_fw.signal import front_end_for
from pulsegate_fw.signal.filters import BLOCK, BLOCK_MS
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.adc import digitize
from pulsegate_models.datasets.record import by_visit
from pulsegate_models.front_end import blocks
from pulsegate_models.recordings import Recording
from pulsegate_models.training.people import Person

_LONGEST_WINDOW_BLOCKS = 20
_WINDOWS_BLOCKS = (12, 20)
_WINDOW_STEP_BLOCKS = 4
_LONGEST_S = 600  # of a record; more of one sitting teaches nothing


def summarise(
    people: list[Person], signal: str, versions: Callable[[Recording], list[Recording]]
) -> None:
    """Fill in each person's groups, from every version of each of their records."""
    for person in tqdm(people, desc="front end", unit=" people", disable=None):
        groups = defaultdict(list)
        several_visits = len(by_visit(person.records)) > 1
        for record in person.records:
            for version in versions(record.between(0, _LONGEST_S).load()):
                counts = digitize(version, signal)
                windows = _overlapping if several_visits else _consecutive
                for end, beat in _summaries(counts, signal, windows(len(counts) // BLOCK)):
                    groups[record.visit if several_visits else str(end)].append(beat)
        person.groups = [np.array(beats) for beats in groups.values()]


def _consecutive(length: int) -> dict[int, tuple[int, ...]]:
    """Two or more windows, as their lengths by their ends, in blocks."""
    window = max(min(_LONGEST_WINDOW_BLOCKS, length // 2), 1)
    # Each reaches back to the beats that were undecided when the last one ended.
    return dict.fromkeys(range(window, length + 1, window), (window + 1,))


def _overlapping(length: int) -> dict[int, tuple[int, ...]]:
    ends = range(length, min(_WINDOWS_BLOCKS) - 1, -_WINDOW_STEP_BLOCKS)
    return dict.fromkeys(ends, _WINDOWS_BLOCKS)


def _summaries(
    counts: NDArray[np.int32], signal: str, windows: dict[int, tuple[int, ...]]
) -> Iterator[tuple[int, NDArray[np.int16]]]:
    """Each usable summary beat without its bias, and where its window ends."""
    front_end = front_end_for(signal)
    for fed, block in enumerate(blocks([counts]), start=1):
        front_end.feed(block)
        for window in windows.get(fed, ()):
            with suppress(UnusableSignal):
                beat = np.array(front_end.summary(window * BLOCK_MS), np.int32)
                beat[:BEAT_SAMPLES] -= HALF_BIAS
                yield fed, beat.astype(np.int16)
