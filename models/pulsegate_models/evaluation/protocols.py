"""Who is enrolled on what, and what probes them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pulsegate_models.datasets import ecg
from pulsegate_models.datasets.ecg import Record


@dataclass(frozen=True)
class Trial:
    enrollments: dict[str, list[Record]]
    probes: list[Record]


def by_person(records: Iterable[Record]) -> dict[str, list[Record]]:
    people = defaultdict(list)
    for record in records:
        people[record.person].append(record)
    return dict(people)


def _heartprint(later_session: str, root: Path) -> Trial:
    records = [record for record in ecg.heartprint(root) if int(record.person) % 4 == 1]
    return Trial(
        by_person(record for record in records if record.visit == "1"),
        [record for record in records if record.visit == later_session],
    )


def _ecg_id_same_day(root: Path) -> Trial:
    records = ecg.ecg_id(root)
    return Trial(
        by_person(record for record in records if record.path.stem == "rec_1"),
        [record for record in records if record.path.stem == "rec_2"],
    )


def _ecg_id_cross_day(root: Path) -> Trial:
    trial = Trial({}, [])
    for person, records in by_person(ecg.ecg_id(root)).items():
        first_day = min(record.visit for record in records)
        trial.enrollments[person] = [record for record in records if record.visit == first_day]
        trial.probes.extend([record for record in records if record.visit != first_day][:4])
    return trial


PROTOCOLS: dict[str, Callable[[Path], Trial]] = {
    "heartprint-weeks": partial(_heartprint, "2"),
    "heartprint-years": partial(_heartprint, "3L"),
    "ecg-id-same-day": _ecg_id_same_day,
    "ecg-id-cross-day": _ecg_id_cross_day,
}
