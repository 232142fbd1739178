"""The network to keep, and what its thresholds are set from.

With thousands of people, some are never trained on, and attack each other as strangers. With few,
that would show too few pairs. Everyone is then trained on, and two rehearsals stand in, each of
which leaves out half of them.
"""

import json
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
import torch

from pulsegate_fw.auth import network as on_board
from pulsegate_fw.auth.embedder import Embedder
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.errors import BadInput
from pulsegate_models.training import calibrate
from pulsegate_models.training.batches import Batches
from pulsegate_models.training.calibrate import Distances
from pulsegate_models.training.decoys import Decoys
from pulsegate_models.training.fit import fit
from pulsegate_models.training.network import Network
from pulsegate_models.training.people import Person
from pulsegate_models.training.quantize import quantize
from pulsegate_models.training.recipes import Recipe
from pulsegate_models.training.restore import restore
from pulsegate_models.training.tflite_file import Operator, write_tflite
from pulsegate_models.training.workers import in_parallel

FEWEST_PEOPLE = 8  # in a set that thresholds are taken from
_SAMPLED_BEATS = 6000
_HALVES = (0, 1)


@dataclass(frozen=True)
class Run:
    operators: list[Operator]
    settings: dict[str, Any]  # all but the thresholds
    checked_on: list[Person]
    impostors: dict[str, Distances]  # by source
    int8_cosine: float

    def file(self, thresholds: dict[str, Any]) -> bytes:
        return _file(self.operators, thresholds | self.settings)


@dataclass(frozen=True)
class Runs:
    final: Run
    rehearsals: list[Run]
    recipe: Recipe

    def strangers(self) -> dict[str, Distances]:
        """The impostors' distances, by source."""
        runs = self.rehearsals or [self.final]
        return {s: np.concatenate([run.impostors[s] for run in runs]) for s in self.final.impostors}

    def thresholds(self) -> dict[str, Any]:
        """The final network counts too, in case its strangers come nearer than the rehearsals'."""
        sets = [*self.strangers().values(), *self.final.impostors.values()]
        return calibrate.thresholds(sets, self.recipe)


def run_all(
    recipe: Recipe, people: list[Person], decoys: Decoys, seed: int, start: bytes | None = None
) -> Runs:
    """Trains from the model `start`, whose limits stay, or from random weights."""
    people = [person for person in people if len(person.groups) >= 2]
    for source in recipe.sources:
        usable = sum(person.source == source for person in people)
        if usable < FEWEST_PEOPLE:
            raise BadInput(
                f"{source}: {usable} people have usable {recipe.signal} from two visits, "
                f"and it takes {FEWEST_PEOPLE}"
            )
    halves = (None,) if recipe.held_out else (None, *_HALVES)
    final, *rehearsals = in_parallel(partial(_run, recipe, people, decoys, seed, start), halves)
    if rehearsals:  # a network is too sure of the hearts that it was trained on
        for name in ("machine", "other_signal"):
            final.settings["limits"][name] = min(run.settings["limits"][name] for run in rehearsals)
    return Runs(final, rehearsals, recipe)


def _run(
    recipe: Recipe,
    people: list[Person],
    decoys: Decoys,
    seed: int,
    start: bytes | None,
    half: int | None,
) -> Run:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # more would change the order of sums, and gain little at this size
    checked_on, unseen = _split(recipe, people, half)
    people = [person for person in people if person.identity not in unseen]
    network = restore(start, recipe.shape) if start else Network(recipe.shape)
    if recipe.steps:
        label = "training" if half is None else "rehearsing"
        fit(network, recipe, Batches(recipe, people, decoys, seed), label)

    rng = np.random.default_rng(seed)
    operators, hearts = quantize(network, _sample(people, rng)), _sample(checked_on, rng)
    settings: dict[str, Any] = {"signal": recipe.signal, "limits": {}}
    int8 = on_board.Network(BytesIO(_file(operators, settings)))
    int8.settings["limits"] = settings["limits"] = (
        on_board.Network(BytesIO(start)).settings["limits"]
        if start
        else calibrate.limits(int8, _as_on_board(hearts), recipe)
    )
    impostors = {
        source: calibrate.impostor_distances(
            Embedder([int8]), [person for person in checked_on if person.source == source]
        )
        for source in recipe.calibrated_on
    }
    return Run(operators, settings, checked_on, impostors, _cosine(network, int8, hearts))


def _split(recipe: Recipe, people: list[Person], half: int | None) -> tuple[list[Person], set[str]]:
    """Who sets the thresholds, and the identities of those who must not be trained on."""
    checked_on = [person for person in people if person.source in recipe.calibrated_on]
    identities = list(dict.fromkeys(person.identity for person in checked_on))
    if half is None and not recipe.held_out:
        return checked_on, set()
    unseen = set(
        identities[:: recipe.held_out] if half is None else identities[half :: len(_HALVES)]
    )
    return [person for person in checked_on if person.identity in unseen], unseen


def _file(operators: list[Operator], settings: dict[str, Any]) -> bytes:
    return write_tflite(operators, {on_board.SETTINGS_KEY: json.dumps(settings).encode()})


def _sample(people: list[Person], rng: np.random.Generator) -> torch.Tensor:
    beats = np.concatenate([group for person in people for group in person.groups])
    return torch.tensor(rng.permutation(beats)[:_SAMPLED_BEATS], dtype=torch.float32)


def _as_on_board(beats: torch.Tensor) -> Iterator["array[int]"]:
    biased = beats.numpy().astype(int)
    biased[:, :BEAT_SAMPLES] += HALF_BIAS
    return (array("H", beat) for beat in biased)


@torch.no_grad()
def _cosine(network: Network, int8: on_board.Network, beats: torch.Tensor) -> float:
    vectors = np.array([int8.measure(beat)[0][:-1] for beat in _as_on_board(beats)], np.float32)
    quantized = torch.tensor(vectors - HALF_BIAS)
    return float(torch.cosine_similarity(quantized, network(beats).embeddings).mean())
