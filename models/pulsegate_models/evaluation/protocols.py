"""Who is enrolled on what, and what probes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pulsegate_models.datasets import ecg, eog, ppg
from pulsegate_models.datasets.padua import padua
from pulsegate_models.datasets.record import Record, by_person, by_visit

PROBE_S = 10
FIRST_LOOKS_S = 30  # in which an attempt has its first six looks
ATTEMPT_S = 180
ENROLLMENT_S = 120


@dataclass(frozen=True)
class Trial:
    """Each visit of an enrollment is a day, and a probe runs to the end of its record.

    Scores use a probe's first PROBE_S, and attempts up to ATTEMPT_S.
    """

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


def heartprint_test_records(root: Path) -> list[Record]:
    """Sessions 3R and 3L, which share some files, count as one visit."""
    records = (record for record in ecg.heartprint(root) if int(record.person) % 4 == 1)
    named = {(record.person, record.path.name): record for record in records}
    return [replace(record, visit=record.visit[0]) for record in named.values()]


def ptb_xl_test_records(root: Path, lead: str = "I") -> list[Record]:
    """Of those who came on several days."""
    people = by_person(one for one in ecg.ptb_xl(root, lead) if int(one.person) % 5 == 0)
    return [record for own in people.values() if len(by_visit(own)) > 1 for record in own]


def _heartprint_two_days(root: Path) -> Trial:
    records = heartprint_test_records(root)
    return Trial(
        by_person(record for record in records if record.visit != "3"),
        [record for record in records if record.visit == "3"],
    )


def _ptb_xl(lead: str, root: Path) -> Trial:
    trial = Trial({}, [])
    for person, records in by_person(ptb_xl_test_records(root, lead)).items():
        trial.enrollments[person], second, *_ = by_visit(records).values()
        trial.probes.append(second[0])
    return trial


def _padua(signal: str, activity: str, root: Path) -> Trial:
    firsts = {person: own[:1] for person, own in by_person(padua(root, signal, "rest")).items()}
    records = padua(root, signal, activity)
    return Trial(firsts, [one for one in records if one.visit > firsts[one.person][0].visit])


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
    "heartprint-two-days": Protocol("ecg", _heartprint_two_days),
    "ptb-xl-days": Protocol("ecg", partial(_ptb_xl, "I")),
    "ptb-xl-days-lead-ii": Protocol("ecg", partial(_ptb_xl, "II")),
    "padua-ecg": Protocol("ecg", partial(_padua, "ecg", "rest")),
    "padua-ecg-walking": Protocol("ecg", partial(_padua, "ecg", "walk")),
    "padua-ppg": Protocol("ppg", partial(_padua, "ppg", "rest")),
    "padua-ppg-walking": Protocol("ppg", partial(_padua, "ppg", "walk")),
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
