"""From recordings to a calibrated int8 model. The same data, seed and processor give one file."""

from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate_fw.auth.embedder import Network
from pulsegate_models.datasets.record import Record
from pulsegate_models.evaluation.protocols import own_trial
from pulsegate_models.evaluation.recognition import evaluate_recognition
from pulsegate_models.model import Model
from pulsegate_models.noise import Noise
from pulsegate_models.recordings import Recording
from pulsegate_models.training import card
from pulsegate_models.training.corpus import summarise
from pulsegate_models.training.people import Person, people_of
from pulsegate_models.training.recipes import OWN, RECIPES
from pulsegate_models.training.runs import run_all


@dataclass(frozen=True)
class TrainedModel:
    file: bytes
    card: str
    figures: dict[str, float]


def train_model(signal: str, root: Path, steps: int | None, seed: int) -> TrainedModel:
    """From random weights, on the public data sets."""
    recipe = RECIPES[signal]
    recipe = replace(recipe, steps=steps or recipe.steps)
    people = recipe.people(root)
    noise = Noise(root, for_training=True, seed=seed) if recipe.noise_snr_db else None
    rng = np.random.default_rng(seed)

    def versions(recording: Recording) -> list[Recording]:
        if noise and recipe.noise_snr_db:
            return [recording, noise.add(recording, rng.uniform(*recipe.noise_snr_db))]
        return [recording]

    summarise(people, signal, versions)
    runs = run_all(recipe, people, seed)
    file = runs.final.file(signal, runs.thresholds())
    origin = f"`pulsegate train {signal} --steps {recipe.steps} --seed {seed}`"
    text = card.model_card(file, origin, runs, card.public_data(recipe, people, runs))
    return TrainedModel(file, text, {"int8_cosine": runs.final.int8_cosine})


def adapt_model(start: bytes, records: list[Record], steps: int | None, seed: int) -> TrainedModel:
    """Trains `start` further on a user's recordings, if that helps the people left out of it.

    Either way its thresholds are raised as far as those recordings call for, and never lowered.
    """
    base = Network(BytesIO(start))
    recipe = RECIPES[base.signal].for_adapting()
    recipe = replace(recipe, steps=recipe.steps if steps is None else steps)
    people = people_of(OWN, records)
    summarise(people, base.signal, lambda recording: [recording])
    runs = run_all(recipe, people, seed, start)
    before = np.mean([_eer(start, run.checked_on) for run in runs.rehearsals])
    after = np.mean(
        [_eer(run.file(base.signal, base.settings), run.checked_on) for run in runs.rehearsals]
    )
    if recipe.steps and after >= before:
        runs, after = run_all(replace(recipe, steps=0), people, seed, start), before
    file = runs.final.file(base.signal, _stricter(base.settings, runs.thresholds()))
    figures = {"eer_before": float(before), "eer_after": float(after)}
    data = card.own_data(len(runs.final.checked_on), **figures)
    text = card.model_card(file, f"`pulsegate train --recordings`, from `{base.id}`", runs, data)
    return TrainedModel(file, text, figures | {"int8_cosine": runs.final.int8_cosine})


def _eer(file: bytes, people: list[Person]) -> float:
    trial = own_trial([record for person in people for record in person.records])
    return evaluate_recognition(Model([file]), trial).rates["eer"].value


def _stricter(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _stricter(old[name], value)
        if isinstance(value, dict)
        else np.maximum(old[name], value).tolist()
        for name, value in new.items()
    }
