"""Who is enrolled on what, and what probes them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pulsegate_models.datasets import ecg, eog, ppg
from pulsegate_models.datasets.record import Record, by_person

PROBE_S = 10
ATTEMPT_S = 30


@dataclass(frozen=True)
class Trial:
    """A probe runs to the end of its record. Scores use its first PROBE_S; attempts use more."""

    enrollments: dict[str, list[Record]]
    probes: list[Record]


@dataclass(frozen=True)
class Protocol:
    kind: str  # of model
    trial: Callable[[Path], Trial]


def own_trial(records: list[Record]) -> Trial:
    """Each person's first visit enrolls them, and every PROBE_S of the others is a probe."""
    trial = Trial({}, [])
    for person, own in by_person(records).items():
        trial.enrollments[person] = [record for record in own if record.visit == own[0].visit]
        for record in own[len(trial.enrollments[person]) :]:
            trial.probes.extend(record.every(PROBE_S) or [record])
    return trial


def bidmc_test_records(root: Path) -> list[Record]:
    return [record for record in ppg.bidmc(root) if int(record.person) % 2 == 0]


def nr2_test_records(root: Path, visit: str) -> list[Record]:
    return [r for r in ppg.nr2(root) if int(r.person) % 2 == 0 and r.visit == visit]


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


def _bidmc(root: Path) -> Trial:
    records = bidmc_test_records(root)
    return Trial(
        by_person(record.between(0, 60) for record in records),
        [probe for record in records for probe in record.between(360).every(PROBE_S)],
    )


def _nr2(posture: str, root: Path) -> Trial:
    later = nr2_test_records(root, f"{posture} template")
    return Trial(
        by_person(nr2_test_records(root, "seated register")),
        [probe for record in later for probe in record.every(PROBE_S)],
    )


def _aist_cross_day(root: Path) -> Trial:
    trial = Trial({}, [])
    for person, records in by_person(ppg.aist(root)).items():
        first_day = min(record.visit for record in records)
        rows = [row for record in records for row in record.every(ppg.AIST_ROW_S, ppg.AIST_ROW_S)]
        trial.enrollments[person] = [row for row in rows if row.visit == first_day]
        trial.probes.extend(row for row in rows if row.visit != first_day)
    return trial


def _blink_eog(root: Path) -> Trial:
    records = eog.blink_eog(root)
    return Trial(
        by_person(record for record in records if record.visit == "paced"),
        [record for record in records if record.visit == "random"],
    )


PROTOCOLS = {
    "heartprint-weeks": Protocol("ecg", partial(_heartprint, "2")),
    "heartprint-years": Protocol("ecg", partial(_heartprint, "3L")),
    "ecg-id-same-day": Protocol("ecg", _ecg_id_same_day),
    "ecg-id-cross-day": Protocol("ecg", _ecg_id_cross_day),
    "bidmc-ecg": Protocol("ecg", _bidmc),
    "bidmc-ppg": Protocol("ppg", _bidmc),
    "bidmc-fused": Protocol("fused", _bidmc),
    "nr2-seated": Protocol("ppg", partial(_nr2, "seated")),
    "nr2-standing": Protocol("ppg", partial(_nr2, "standing")),
    "aist-cross-day": Protocol("ppg", _aist_cross_day),
}
# No board has EOG, so these measure a batch recipe, on the whole of each probe.
BATCH_PROTOCOLS = {"blink-eog": Protocol("blink-template", _blink_eog)}
