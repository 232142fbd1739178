"""Three networks from one recipe: the one to keep, and two rehearsals that set its thresholds.

Each rehearsal leaves out half of the people, who then attack each other. So everyone is trained
on, and everyone is also a stranger. Holding a few out for good would show too few pairs of people.
"""

import json
from array import array
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch

from pulsegate_fw.auth import embedder
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.errors import BadInput
from pulsegate_models.training.calibrate import Similarities, impostor_scores, thresholds
from pulsegate_models.training.fit import fit
from pulsegate_models.training.network import Network
from pulsegate_models.training.people import Person
from pulsegate_models.training.quantize import quantize
from pulsegate_models.training.recipes import Recipe
from pulsegate_models.training.restore import restore
from pulsegate_models.training.tflite_file import Operator, write_tflite

FEWEST_PEOPLE = 8  # in a set that thresholds are taken from
_SAMPLED_BEATS = 2000
_HALVES = (0, 1)


@dataclass(frozen=True)
class Run:
    operators: list[Operator]
    checked_on: list[Person]
    impostors: dict[str, Similarities]  # by source
    int8_cosine: float

    def file(self, signal: str, calibration: dict[str, Any]) -> bytes:
        return _file(self.operators, {"signal": signal} | calibration)


@dataclass(frozen=True)
class Runs:
    final: Run
    rehearsals: list[Run]
    safety_factor: int

    def strangers(self) -> dict[str, Similarities]:
        """The rehearsals' impostor scores, by source."""
        sources = self.final.impostors
        return {s: np.concatenate([run.impostors[s] for run in self.rehearsals]) for s in sources}

    def thresholds(self) -> dict[str, Any]:
        """The final network counts too, in case its scores run higher than the rehearsals' do."""
        sets = [*self.strangers().values(), *self.final.impostors.values()]
        return thresholds(sets, self.safety_factor)


def run_all(recipe: Recipe, people: list[Person], seed: int, start: bytes | None = None) -> Runs:
    """Trains from the model `start`, or from random weights. No steps keeps its weights."""
    people = [person for person in people if len(person.groups) >= 2]
    for source in recipe.sources:
        usable = sum(person.source == source for person in people)
        if usable < FEWEST_PEOPLE:
            raise BadInput(
                f"{source}: {usable} people have usable {recipe.signal} from two visits, "
                f"and it takes {FEWEST_PEOPLE}"
            )
    with ProcessPoolExecutor(1 + len(_HALVES), get_context("spawn")) as pool:
        final, *rehearsals = pool.map(partial(_run, recipe, people, seed, start), (None, *_HALVES))
    return Runs(final, rehearsals, recipe.safety_factor)


def _run(
    recipe: Recipe, people: list[Person], seed: int, start: bytes | None, left_out: int | None
) -> Run:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # more would change the order of sums, and gain little at this size
    checked_on = [person for person in people if person.source in recipe.calibrated_on]
    if left_out is not None:
        checked_on = checked_on[left_out :: len(_HALVES)]
        excluded = set(map(id, checked_on))
        people = [person for person in people if id(person) not in excluded]

    network = restore(start, recipe.shape) if start else Network(recipe.shape)
    if recipe.steps:
        fit(network, recipe, people, seed, "training" if left_out is None else "rehearsing")
    rng = np.random.default_rng(seed)
    operators = quantize(network, _sample(people, rng))
    on_board = embedder.Network(BytesIO(_file(operators, {"signal": recipe.signal})))
    impostors = {
        source: impostor_scores(
            embedder.Embedder([on_board]), [p for p in checked_on if p.source == source]
        )
        for source in recipe.calibrated_on
    }
    return Run(
        operators, checked_on, impostors, _cosine(network, on_board, _sample(checked_on, rng))
    )


def _file(operators: list[Operator], settings: dict[str, Any]) -> bytes:
    return write_tflite(operators, {embedder.SETTINGS_KEY: json.dumps(settings).encode()})


def _sample(people: list[Person], rng: np.random.Generator) -> torch.Tensor:
    beats = np.concatenate([group for person in people for group in person.groups])
    return torch.tensor(rng.permutation(beats)[:_SAMPLED_BEATS], dtype=torch.float32)


@torch.no_grad()
def _cosine(network: Network, on_board: embedder.Network, beats: torch.Tensor) -> float:
    biased = beats.numpy().astype(int)
    biased[:, :BEAT_SAMPLES] += HALF_BIAS
    embeddings = np.array([on_board.embed(array("H", beat)) for beat in biased], np.float32)
    quantized = torch.tensor(embeddings - HALF_BIAS)
    return float(torch.cosine_similarity(quantized, network(beats)).mean())
