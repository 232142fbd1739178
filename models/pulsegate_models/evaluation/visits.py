"""How often owners are refused at each later visit, as confirmed wearings are learnt."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tqdm import tqdm

from pulsegate_fw.auth.enrollment import LEARNT_LOOKS
from pulsegate_fw.auth.observer import ENROLLING
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.datasets import ecg
from pulsegate_models.datasets.padua import padua
from pulsegate_models.datasets.record import Record, by_person, by_visit
from pulsegate_models.evaluation.attempts import admitted, attempt, enrolled, usable_looks
from pulsegate_models.evaluation.bench import Table
from pulsegate_models.evaluation.protocols import heartprint_test_records, ptb_xl_test_records
from pulsegate_models.front_end import Beats
from pulsegate_models.model import Model, Template, UnlikeEnrollment

_LAST_COUNTED = 4  # later visits are counted with this one

_SETS: dict[str, Callable[[Path], list[Record]]] = {
    "heartprint": heartprint_test_records,
    "ecg-id": ecg.ecg_id,
    "ptb-xl": ptb_xl_test_records,
    "padua": partial(padua, signal="ecg", activity="rest"),
}


def visits(model: Model, root: Path) -> Table:
    """The first visit enrolls. Whoever is refused at a later visit's first try is confirmed."""
    table: Table = {}
    for name, records in tqdm(_SETS.items(), "visits", disable=None, leave=False):
        people = [
            [own for _, own in sorted(by_visit(theirs).items())]
            for theirs in by_person(records(root)).values()
        ]
        firsts = [enrolled(model, days[0]) for days in people]
        counts: dict[int, Counter[str]] = defaultdict(Counter)
        for days, first in zip(people, firsts, strict=True):
            if first:
                _follow(model, first, days[1:], counts)
        for number, count in sorted(counts.items()):
            later = " and later" * (number == _LAST_COUNTED)
            table[f"{name}, visit {number}{later}"] = {
                "attempts": count["attempts"],
                "owners_refused": count["refused"] / count["attempts"],
                "without_learning": count["refused_by_first"] / count["attempts"],
                "confirmed": count["confirmed"],
                "learnt": count["learnt"],
            }
        table[f"{name}, impostors confirmed"] = _impostors_learnt(model, people, firsts)
    return table


def _follow(
    model: Model, first: Template, days: list[list[Record]], counts: dict[int, Counter[str]]
) -> None:
    template = first
    for number, records in enumerate(days, start=2):
        attempts = [attempt(model, record.load()) for record in records]
        refused = ~admitted(model, attempts, [template, first])
        count = counts[min(number, _LAST_COUNTED)]
        count.update(attempts=len(attempts), confirmed=int(refused[0, 0]))
        count.update(refused=int(refused[:, 0].sum()), refused_by_first=int(refused[:, 1].sum()))
        if refused[0, 0]:
            try:
                template = model.with_sitting(template, _first_looks(model, records))
                count["learnt"] += 1
            except (UnusableSignal, UnlikeEnrollment):
                continue


def _impostors_learnt(
    model: Model, people: list[list[list[Record]]], firsts: list[Template | None]
) -> dict[str, float]:
    """Each person's last visit is confirmed as every other person's."""
    pairs = learnt = 0
    for days, own in zip(people, firsts, strict=True):
        try:
            day = model.recognizer.day(_first_looks(model, days[-1]))
        except UnusableSignal:
            continue
        for other in (one for one in firsts if one and one is not own):
            pairs += 1
            learnt += model.recognizer.resembles(day, other.references)
    return {"pairs": pairs, "learnt": learnt, "share": learnt / max(pairs, 1)}


def _first_looks(model: Model, records: list[Record]) -> list[Beats]:
    recordings = (one.load() for one in records[:2])
    return usable_looks(recordings, model.signals, ENROLLING)[:LEARNT_LOOKS]
