"""Who may be trained on. Everyone else in the public data sets is kept for tests."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.datasets import ecg, ppg
from pulsegate_models.datasets.record import Reader, Record, by_person
from pulsegate_models.recordings import Recording
from pulsegate_models.synthetic import synthetic_wearer

SYNTHETIC = "synthetic"
_SYNTHETIC_WEARERS = range(10_000, 10_300)
_SYNTHETIC_S = 12
_BIDMC_VISIT_S = 120
_LOOP_S = 20
_INTERVALS_S = (0.4, 1.4)
_SEAM_S = 0.02


@dataclass
class Person:
    source: str
    records: list[Record]
    # Summary beats, in groups that share no heartbeat: one per visit, or per part of a lone visit.
    groups: list[NDArray[np.int16]] = field(default_factory=list)

    @property
    def identity(self) -> str:
        """The same for each lead of one patient."""
        return f"{self.source.split()[0]} {self.records[0].person}"

    @property
    def has_several_visits(self) -> bool:
        return len({record.visit for record in self.records}) > 1


def people_of(source: str, records: Iterable[Record]) -> list[Person]:
    return [Person(source, own) for own in by_person(records).values()]


def ecg_people(root: Path) -> list[Person]:
    # Keyed by file name, since sessions 3R and 3L share some files.
    heartprint = {(record.person, record.path.name): record for record in ecg.heartprint(root)}
    return [
        *people_of("heartprint", (r for r in heartprint.values() if int(r.person) % 4 >= 2)),
        *people_of("cinc2017", ecg.cinc2017(root)),
        *people_of("chapman", ecg.chapman(root)),
        *_ptb_xl_people(root, "I"),
        *_ptb_xl_people(root, "II"),
        *people_of("ludb", ecg.ludb(root)),
        *synthetic_people(),
    ]


def ppg_people(root: Path) -> list[Person]:
    bidmc = (
        replace(part, visit=str(part.start_s))
        for record in ppg.bidmc(root)
        if int(record.person) % 2
        for part in record.every(_BIDMC_VISIT_S, _BIDMC_VISIT_S)
    )
    looped = (replace(r, reader=partial(_looped, r.reader)) for r in ppg.ppg_bp(root))
    return [
        *people_of("bidmc", bidmc),
        *people_of("nr2-ppg", (record for record in ppg.nr2(root) if int(record.person) % 2)),
        *people_of("usc-bp-ppg", ppg.usc_bp(root)),
        *people_of("ppg-bp", looped),
        *synthetic_people(),
    ]


def synthetic_people() -> list[Person]:
    """Demos and rigs rely on synthetic wearers, whom the network would take for machines."""
    paths = (Path(SYNTHETIC, str(wearer), take) for wearer in _SYNTHETIC_WEARERS for take in "01")
    return people_of(SYNTHETIC, (Record(p.parent.name, p.name, p, _synthesised) for p in paths))


def _synthesised(path: Path) -> Recording:
    return synthetic_wearer(int(path.parent.name), _SYNTHETIC_S, take=int(path.name))


def _ptb_xl_people(root: Path, lead: str) -> list[Person]:
    """Each lead is a source of its own, since two leads of one heart look like two people."""
    records = (record for record in ecg.ptb_xl(root, lead) if int(record.person) % 5)
    return people_of(f"ptb-xl {lead}", records)


def _looped(reader: Reader, path: Path) -> Recording:
    """Two seconds are too short for the front end, so their first and last pulse are repeated."""
    recording = reader(path)
    samples, rate_hz = recording.signal("ppg"), recording.rate_hz
    seam = round(_SEAM_S * rate_hz)
    smooth = np.convolve(samples, np.ones(seam) / seam, "valid")
    slope = smooth[2 * seam :] - smooth[: -2 * seam]
    shortest, longest = (round(seconds * rate_hz) for seconds in _INTERVALS_S)
    likeness = np.correlate(slope, slope, "full")[len(slope) - 1 :]
    period = shortest + int(likeness[shortest:longest].argmax())

    def loop(start: int) -> NDArray[np.float64]:
        pulse = smooth[start : start + period + 1]
        level = pulse - np.linspace(pulse[0], pulse[-1], len(pulse))
        return np.resize(level[:-1], round(_LOOP_S / 2 * rate_hz))

    return Recording(rate_hz, ppg=np.append(loop(0), loop(len(smooth) - period - 1)))
