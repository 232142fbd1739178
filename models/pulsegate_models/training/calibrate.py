"""Sets a model's limits from hearts, and its thresholds from strangers, that it never saw."""

from array import array
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth.embedder import Embedder
from pulsegate_fw.auth.network import STEPS_TO_HALVE, Network
from pulsegate_fw.auth.observer import ATTEMPT, ENROLLING
from pulsegate_fw.auth.recognizer import MOST_PEOPLE, WHOLE_SHARE, distance_of
from pulsegate_fw.auth.roster import MOST_SITTINGS
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.vectors import HALF_BIAS, PERFECT_MATCH
from pulsegate_models.datasets.record import by_visit
from pulsegate_models.evaluation.attempts import usable_embeddings, usable_looks
from pulsegate_models.evaluation.protocols import FIRST_LOOKS_S
from pulsegate_models.training.people import Person
from pulsegate_models.training.recipes import Recipe

Distances = NDArray[np.int64]

FALSE_ACCEPT_RATES = {"standard": 0.001, "lenient": 0.01}
AGREEING_RATE = 0.02
RESEMBLING_RATE = 0.03
FUSING_RATE = 0.02
_MOST_PEOPLE = 1000
_MOST_ATTEMPTS = 20  # of one person
_TAIL = 0.005
_SHORTEST_TAIL = 100

# The shares of real hearts' looks that lose some tolerance on suspicion, and that are refused.
_SUSPECTED, _REFUSED = 0.04, 0.001
_MOST_DOUBT = 5 * STEPS_TO_HALVE // 2  # of both together; past it, an owner would seldom match


def limits(network: Network, beats: Iterable["array[int]"], recipe: Recipe) -> dict[str, int]:
    """What `Network.embed` reads, from the summary beats of real hearts."""
    spread, machine, other_signal = np.array([network.measure(beat)[1:] for beat in beats]).T
    suspicion = np.maximum(machine, other_signal)
    found = {
        "usual_spread": np.quantile(spread, recipe.crowded),
        "usual_suspicion": np.quantile(suspicion, 1 - _SUSPECTED),
        "machine": np.quantile(machine, 1 - _REFUSED),
        "other_signal": np.quantile(other_signal, 1 - _REFUSED),
        "doubt": _MOST_DOUBT,
    }
    if recipe.refused_if_steady:
        found["steady"] = np.quantile(suspicion, 1 - recipe.refused_if_steady)
    return {name: int(np.ceil(value)) for name, value in found.items()}


def impostor_distances(embedder: Embedder, people: list[Person]) -> Distances:
    """Each attempt's nearest look, against each day of every other person."""
    days, attempts = [], []
    for number, person in enumerate(people[:_MOST_PEOPLE]):
        for records in by_visit(person.records).values():
            with suppress(UnusableSignal):
                sitting = usable_looks((one.load() for one in records), embedder.signals, ENROLLING)
                days.append((number, embedder.day(sitting)))
        parts = [p for r in person.records for p in r.every(FIRST_LOOKS_S, FIRST_LOOKS_S) or [r]]
        for part in parts[:_MOST_ATTEMPTS]:
            looks = usable_looks([part.load()], embedder.signals, ATTEMPT)
            if seen := usable_embeddings(embedder, looks):
                attempts.append((number, np.array(seen, np.int64)[:, :-1] - HALF_BIAS))
    if not (days and attempts):
        return np.zeros(0, np.int64)
    gallery = np.array([day for _, day in days], np.int64)[:, :-1] - HALF_BIAS
    similarities = np.array([(seen @ gallery.T).max(axis=0) for _, seen in attempts])
    probers = np.array([number for number, _ in attempts])
    return np.concatenate(
        [
            distance_of(column[probers != owner], day[-1])
            for column, (owner, day) in zip(similarities.T, days, strict=True)
        ]
    )


def thresholds(sets: Iterable[Distances], recipe: Recipe) -> dict[str, Any]:
    """Impostors from another data set are too easy, so people only attack those of their own.

    An opening threshold gives its rate on average over the sets, and at most twice that in any one.
    For the other thresholds, the strictest set wins.
    """
    sets = [distances for distances in sets if len(distances)]

    def strictest(rate: float) -> int:
        return min(reached_by(distances, rate) for distances in sets)

    steepness = max(map(_tail_exponent, sets))

    def opening(rate: float) -> float:
        reached = np.array([max(reached_by(distances, rate), 1) for distances in sets], float)
        on_average = np.mean(reached ** (-1 / steepness)) ** -steepness
        return float(min(on_average, strictest(2 * rate)))

    shares = np.arange(1, max(MOST_SITTINGS + 1, MOST_PEOPLE) + 1) ** -steepness
    return {
        "opening": {
            policy: (opening(rate / recipe.later_looks) * shares[:MOST_PEOPLE]).astype(int).tolist()
            for policy, rate in FALSE_ACCEPT_RATES.items()
        },
        "among": (WHOLE_SHARE * shares).astype(int).tolist(),
        "holding": list(map(strictest, recipe.holding_rates)),
        "agreeing": strictest(AGREEING_RATE),
        "resembling": strictest(RESEMBLING_RATE),
        "fusing": strictest(FUSING_RATE),
    }


def reached_by(distances: Distances, rate: float) -> int:
    """A distance that at most `rate` of such impostors come within.

    A few people cannot show a far tail, so it is also extrapolated.
    """
    seen, tail = int(np.quantile(distances, rate, method="lower")), _tail(distances)
    share = min(rate * len(distances) / len(tail), 1)
    return seen if share == 1 else min(seen, int(tail[-1] * share ** _tail_exponent(distances)))


def cosine_at(threshold: int) -> float:
    """What a threshold asks of a template that has its full tolerance."""
    return 1 - threshold / PERFECT_MATCH


def _tail_exponent(distances: Distances) -> float:
    """A small distance grows as this power of the share of impostors within it (Hill, 1975)."""
    tail = _tail(distances)
    return float(np.mean(np.log(tail[-1] / tail)))


def _tail(distances: Distances) -> Distances:
    count = max(int(_TAIL * len(distances)), min(_SHORTEST_TAIL, len(distances) // 10), 2)
    return np.sort(np.maximum(distances, 1))[:count]
