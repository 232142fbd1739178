"""From data sets to a calibrated int8 model."""

import json
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from pulsegate_fw.auth.recognizer import THRESHOLDS_KEY, Embedder
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.errors import BadInput
from pulsegate_models.training.calibrate import calibrate
from pulsegate_models.training.card import model_card
from pulsegate_models.training.corpus import Person, summarise, training_people
from pulsegate_models.training.fit import fit
from pulsegate_models.training.network import Network
from pulsegate_models.training.quantize import quantize
from pulsegate_models.training.tflite_file import write_tflite

_SAMPLED_BEATS = 2000


@dataclass(frozen=True)
class TrainedModel:
    file: bytes
    card: str
    int8_cosine: float


def train_model(root: Path, steps: int, seed: int) -> TrainedModel:
    """The same data, seed and processor give the same file."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # more would change the order of sums, and gain little at this size
    rng = np.random.default_rng(seed)
    people = training_people(root)
    summarise(people, root, rng)
    training = [p for p in people if not p.for_validation and len(p.groups) >= 2]
    validation = [p for p in people if p.for_validation and p.groups]
    for group in (training, validation):
        if sum(person.source == "heartprint" for person in group) < 2:
            raise BadInput(f"{root / 'heartprint'} has too few people with usable signal")

    network = fit(training, steps, rng)
    operators = quantize(network, torch.tensor(_sample(training, rng), dtype=torch.float32))
    embedder = Embedder(write_tflite(operators, {}))
    cosine = _int8_cosine(network, embedder, _sample(validation, rng))
    calibration = calibrate(embedder, validation)
    thresholds = json.dumps({"opening": calibration.opening, "holding": calibration.holding})
    file = write_tflite(operators, {THRESHOLDS_KEY: thresholds.encode()})
    command = f"pulsegate train --steps {steps} --seed {seed}"
    return TrainedModel(file, model_card(file, command, training, calibration, cosine), cosine)


def _sample(people: list[Person], rng: np.random.Generator) -> NDArray[np.int16]:
    beats = np.concatenate([group for person in people for group in person.groups])
    return rng.permutation(beats)[:_SAMPLED_BEATS]


@torch.no_grad()
def _int8_cosine(network: Network, embedder: Embedder, beats: NDArray[np.int16]) -> float:
    on_board = [embedder.embed(array("H", beat)) for beat in beats.astype(int) + HALF_BIAS]
    quantized = torch.tensor(np.array(on_board, np.float32) - HALF_BIAS)
    exact = network(torch.tensor(beats, dtype=torch.float32))
    return float(torch.cosine_similarity(quantized, exact).mean())
