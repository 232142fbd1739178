"""The training people's summary beats, made by the firmware's front end."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.signal import front_end_for
from pulsegate_fw.signal.filters import BLOCK, BLOCK_MS
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.adc import digitize
from pulsegate_models.front_end import blocks
from pulsegate_models.noise import Noise
from pulsegate_models.recordings import Recording
from pulsegate_models.runtime.viper import expect_work
from pulsegate_models.training.people import Person
from pulsegate_models.training.workers import in_parallel

_LONGEST_WINDOW_BLOCKS = 20
_WINDOWS_BLOCKS = (12, 20)
_WINDOW_STEP_BLOCKS = 4
_LONGEST_S = 600  # of a record; more of one sitting teaches nothing
_NOISE_SNR_DB = (3, 24)
_AT_A_TIME = 1000


class Noisy(NamedTuple):
    """The sources whose records also come in a second copy, with the noise under `root`."""

    sources: tuple[str, ...]
    root: Path


def summarise(people: list[Person], signal: str, noisy: Noisy | None = None) -> None:
    """Fill in each person's groups."""
    parts = [people[start : start + _AT_A_TIME] for start in range(0, len(people), _AT_A_TIME)]
    done = in_parallel(partial(_groups_of, signal, noisy), list(enumerate(parts)), "front end")
    for person, groups in zip(people, chain(*done), strict=True):
        person.groups = groups


def _groups_of(
    signal: str, noisy: Noisy | None, part: tuple[int, list[Person]]
) -> list[list[NDArray[np.int16]]]:
    expect_work()
    seed, people = part
    noise = Noise(noisy.root, for_training=True, seed=seed) if noisy else None
    found, rng = [], np.random.default_rng(seed)
    for person in people:
        groups, several_visits = defaultdict(list), person.has_several_visits
        windows = _overlapping if several_visits else _consecutive
        for record in person.records:
            versions = [record.between(0, _LONGEST_S).load()]
            if noise and noisy and person.source in noisy.sources:
                versions.append(noise.add(versions[0], rng.uniform(*_NOISE_SNR_DB)))
            for counts in (digitize(version, signal) for version in versions):
                for end, beat in _summaries(counts, signal, windows(len(counts) // BLOCK)):
                    groups[record.visit if several_visits else str(end)].append(beat)
        found.append([np.array(beats) for beats in groups.values()])
    return found


def first_summary(recording: Recording, signal: str) -> NDArray[np.int16] | None:
    """The summary beat of all of a short recording, if it is usable."""
    counts = digitize(recording, signal)
    length = len(counts) // BLOCK
    return next((beat for _, beat in _summaries(counts, signal, {length: (length,)})), None)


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
