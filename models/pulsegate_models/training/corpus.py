"""The training people's summary beats, made by the firmware's front end."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pulsegate_fw.signal.ecg import EcgFrontEnd
from pulsegate_fw.signal.filters import BLOCK, BLOCK_MS
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.adc import digitize
from pulsegate_models.datasets import ecg
from pulsegate_models.datasets.catalog import folder
from pulsegate_models.front_end import blocks
from pulsegate_models.recordings import read

TRAINING_SETS = ("heartprint", "cinc2017", "chapman", "ptb-xl", "ludb", "nstdb")

_NOISE_TRAINING_S = 20 * 60  # the rest of nstdb is kept for tests
_NOISE_SNR_DB = (6, 24)
_LONGEST_WINDOW_BLOCKS = 20
_VALIDATION_ONE_IN = 5
# cinc2017's strangers may be one person, and in ludb a single pair would set the threshold.
_VALIDATION_SETS = ("heartprint", "chapman", "ptb-xl")


@dataclass
class Person:
    source: str
    name: str
    records: list[ecg.Record] = field(default_factory=list)
    # Summary beats, in groups that share no heartbeat: one per visit, or per part of a lone visit.
    groups: list[NDArray[np.int16]] = field(default_factory=list)

    @property
    def for_validation(self) -> bool:
        """Validation people set the thresholds, and never the weights."""
        drawn = zlib.crc32(self.name.encode()) % _VALIDATION_ONE_IN == 0
        return drawn and self.source in _VALIDATION_SETS


def training_people(root: Path) -> list[Person]:
    """Everyone who may be trained or validated on. The other people of heartprint are for tests."""
    # Keyed by file name, since sessions 3R and 3L share some files.
    heartprint = {(record.person, record.path.name): record for record in ecg.heartprint(root)}
    sources = {
        "heartprint": [record for record in heartprint.values() if int(record.person) % 4 >= 2],
        "cinc2017": ecg.cinc2017(root),
        "chapman": ecg.chapman(root),
        "ptb-xl": ecg.ptb_xl(root),
        "ludb": ecg.ludb(root),
    }
    people: dict[tuple[str, str], Person] = {}
    for source, records in sources.items():
        for record in records:
            key = (source, record.person)
            people.setdefault(key, Person(*key)).records.append(record)
    return list(people.values())


def summarise(people: list[Person], root: Path, rng: np.random.Generator) -> None:
    """Fill in each person's groups, from their records as they are and with real noise added."""
    noises = [
        digitize(read(folder(root, "nstdb") / name, column=channel).between(0, _NOISE_TRAINING_S))
        for name in ("bw", "em", "ma")
        for channel in (0, 1)
    ]
    for person in tqdm(people, desc="front end", unit=" people", disable=None):
        groups = defaultdict(list)
        several_visits = len({record.visit for record in person.records}) > 1
        for record in person.records:
            counts = digitize(record.load())
            for version in (counts, _with_noise(counts, noises, rng)):
                for part, beat in _window_summaries(version):
                    groups[record.visit if several_visits else str(part)].append(beat)
        person.groups = [np.array(beats) for beats in groups.values()]


def _with_noise(
    counts: NDArray[np.int32], noises: list[NDArray[np.int32]], rng: np.random.Generator
) -> NDArray[np.int32]:
    source = noises[rng.integers(len(noises))]
    noise = source.take(rng.integers(len(source)) + np.arange(len(counts)), mode="wrap")
    gain = counts.std() / noise.std() * 10 ** (-rng.uniform(*_NOISE_SNR_DB) / 20)
    noisy: NDArray[np.int32] = (counts + gain * noise).astype(np.int32)
    return noisy


def _window_summaries(counts: NDArray[np.int32]) -> Iterator[tuple[int, NDArray[np.int16]]]:
    """The usable summary beats of two or more consecutive windows, with each window's number."""
    window = min(_LONGEST_WINDOW_BLOCKS, len(counts) // BLOCK // 2)
    front_end = EcgFrontEnd()
    for fed, block in enumerate(blocks(counts), start=1):
        front_end.feed(block)
        if fed % window == 0:
            with suppress(UnusableSignal):
                # The window reaches back to the beats that were undecided when the last one ended.
                beat = front_end.summary(window * BLOCK_MS + BLOCK_MS)
                yield fed // window, (np.array(beat, np.int32) - HALF_BIAS).astype(np.int16)
