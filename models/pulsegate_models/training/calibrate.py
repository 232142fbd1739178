"""Sets the thresholds from people's attempts on each other's templates."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth.embedder import Embedder
from pulsegate_fw.auth.observer import ATTEMPT, ENROLLING
from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_fw.vectors import HALF_BIAS, PERFECT_MATCH
from pulsegate_models.datasets.record import by_visit
from pulsegate_models.evaluation.protocols import ATTEMPT_S
from pulsegate_models.evaluation.recognition import usable_looks
from pulsegate_models.training.people import Person

Similarities = NDArray[np.int64]

FALSE_ACCEPT_RATES = {"standard": 0.001, "lenient": 0.01}
HOLDING_RATE = 0.01  # of strangers who take over a wearing with no loss of contact
FUSING_RATE = 0.02
_MOST_PEOPLE = 400
_MOST_ATTEMPTS = 20  # of one person
_TAIL = 0.02


def impostor_scores(embedder: Embedder, people: list[Person]) -> Similarities:
    """Each attempt's best look, against every other person's every visit, and all visits as one."""
    templates, attempts = [], []
    for number, person in enumerate(people[:_MOST_PEOPLE]):
        sittings = [
            usable_looks((record.load() for record in records), embedder.signals, ENROLLING)
            for records in by_visit(person.records).values()
        ]
        for chosen in [[one] for one in sittings] + [sittings] * (len(sittings) > 1):
            if template := embedder.template(chosen):
                templates.append((number, template))
        parts = [part for r in person.records for part in r.every(ATTEMPT_S, ATTEMPT_S) or [r]]
        for part in parts[:_MOST_ATTEMPTS]:
            if seen := usable_looks([part.load()], embedder.signals, ATTEMPT):
                attempts.append((number, [embedder.embed(beats) for beats in seen]))
    owners = np.array([number for number, _ in templates])
    gallery = np.array([template for _, template in templates], np.int64) - HALF_BIAS
    rows = [
        (gallery[owners != number] @ (np.array(embeddings, np.int64) - HALF_BIAS).T).max(axis=1)
        for number, embeddings in attempts
    ]
    return np.concatenate(rows) if rows else np.zeros(0, np.int64)


def thresholds(sets: Iterable[Similarities], safety_factor: int) -> dict[str, Any]:
    """Impostors from another data set are too easy, so each stands alone and the strictest wins."""
    sets = list(sets)

    def strictest(rate: float) -> int:
        return max(exceeded_by(scores, rate) for scores in sets)

    return {
        "opening": {
            policy: [
                strictest(rate / safety_factor / (1 + others)) for others in range(MOST_PEOPLE)
            ]
            for policy, rate in FALSE_ACCEPT_RATES.items()
        },
        "holding": strictest(HOLDING_RATE),
        "fusing": strictest(FUSING_RATE),
    }


def exceeded_by(scores: Similarities, rate: float) -> int:
    """A threshold that at most `rate` of such impostors reach.

    A few people cannot show a far tail, so it is also extrapolated: the share of impostors within a
    small distance of a template falls as a power of that distance, which Hill's estimator finds.
    """
    seen = int(np.quantile(scores, 1 - rate, method="higher")) + 1
    distances = np.sort(np.maximum(PERFECT_MATCH - scores, 1))
    count = max(int(_TAIL * len(scores)), min(20, len(scores) // 2), 1)
    spread = np.mean(np.log(distances[count] / distances[:count]))
    extrapolated = distances[count] * min(rate * len(scores) / count, 1) ** spread
    return max(seen, int(PERFECT_MATCH - extrapolated)) if rate < _TAIL else seen
