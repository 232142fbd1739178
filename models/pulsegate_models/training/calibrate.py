"""Sets the thresholds from validation people's attempts on each other's templates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pulsegate_fw.auth.observer import ATTEMPT, ENROLLING
from pulsegate_fw.auth.recognizer import MOST_PEOPLE, Embedder
from pulsegate_fw.vectors import similarity
from pulsegate_models.evaluation.recognition import usable_beats
from pulsegate_models.training.corpus import Person

FALSE_ACCEPT_RATES = {"standard": 0.001, "lenient": 0.01}
HOLDING_RATE = 0.01
# The records allow two or three of an attempt's six looks, and users' sensors are not these.
SAFETY_FACTOR = 3
_MOST_PEOPLE_A_SET = 400


@dataclass(frozen=True)
class Calibration:
    opening: dict[str, list[int]]  # by policy, then by the number of people enrolled
    holding: int
    impostor_attempts: dict[str, int]  # by data set


def calibrate(embedder: Embedder, people: list[Person]) -> Calibration:
    """Impostors from another data set are too easy, so each stands alone and the strictest wins."""
    impostors = {
        source: _impostor_scores(embedder, [p for p in people if p.source == source], source)
        for source in dict.fromkeys(person.source for person in people)
    }

    def threshold(rate: float) -> int:
        level = 1 - rate / SAFETY_FACTOR
        tails = (np.quantile(scores, level, method="higher") for scores in impostors.values())
        return int(max(tails)) + 1

    return Calibration(
        {
            policy: [threshold(rate / enrolled) for enrolled in range(1, MOST_PEOPLE + 1)]
            for policy, rate in FALSE_ACCEPT_RATES.items()
        },
        threshold(HOLDING_RATE),
        {source: len(scores) for source, scores in impostors.items()},
    )


def _impostor_scores(embedder: Embedder, people: list[Person], source: str) -> NDArray[np.int64]:
    """The best look of every record, against the template of every other person's every visit."""
    templates, attempts = [], []
    for person in tqdm(people[:_MOST_PEOPLE_A_SET], f"calibrating on {source}", disable=None):
        for visit in dict.fromkeys(record.visit for record in person.records):
            records = [record for record in person.records if record.visit == visit]
            if beats := usable_beats(records, ENROLLING):
                templates.append((person, embedder.template(beats)))
        for record in person.records:
            if beats := usable_beats([record], ATTEMPT):
                attempts.append((person, [embedder.embed(beat) for beat in beats]))
    return np.array(
        [
            max(similarity(look, template) for look in looks)
            for impostor, looks in attempts
            for owner, template in templates
            if impostor is not owner
        ]
    )
