"""From recordings to a calibrated int8 model. The same data, seed and processor give one file."""

from dataclasses import dataclass, replace
from io import BytesIO
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate_fw.auth.network import Network
from pulsegate_models.datasets.record import Record
from pulsegate_models.evaluation.protocols import own_trial
from pulsegate_models.evaluation.recognition import evaluate_recognition
from pulsegate_models.model import Model
from pulsegate_models.recordings import Recording
from pulsegate_models.training import card
from pulsegate_models.training.corpus import Noisy, summarise
from pulsegate_models.training.decoys import make_decoys
from pulsegate_models.training.people import Person, people_of, synthetic_people
from pulsegate_models.training.recipes import OWN, RECIPES
from pulsegate_models.training.runs import run_all

_DECOY_SOURCES = 40  # people of each data set, whose records decoys are made from
_DECOY_SOURCE_S = 60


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
    summarise(people, signal, Noisy(recipe.noisy, root) if recipe.noisy else None)
    others = next(one for one in RECIPES.values() if one.signal != signal).people(root)
    decoys = make_decoys(signal, _some_of(people), _some_of(others), recipe.decoys, seed)
    runs = run_all(recipe, people, decoys, seed)
    file = runs.final.file(runs.thresholds())
    origin = f"`pulsegate train {signal} --steps {recipe.steps} --seed {seed}`"
    text = card.model_card(file, origin, runs, card.public_data(recipe, people, runs))
    return TrainedModel(file, text, {"int8_cosine": runs.final.int8_cosine})


def adapt_model(start: bytes, records: list[Record], steps: int | None, seed: int) -> TrainedModel:
    """Trains `start` further on a user's recordings, if that helps the people left out of it.

    Either way its thresholds are tightened as far as those recordings call for, and never loosened.
    """
    base = Network(BytesIO(start))
    recipe = RECIPES[base.signal].for_adapting()
    recipe = replace(recipe, steps=recipe.steps if steps is None else steps)
    people = people_of(OWN, records)
    summarise(people, base.signal)
    others = _some_of(synthetic_people())
    decoys = make_decoys(base.signal, _some_of(people), others, recipe.decoys, seed)
    runs = run_all(recipe, people, decoys, seed, start)
    before = np.mean([_eer(start, run.checked_on) for run in runs.rehearsals])
    after = np.mean([_eer(run.file(base.settings), run.checked_on) for run in runs.rehearsals])
    if recipe.steps and after >= before:
        runs, after = run_all(replace(recipe, steps=0), people, decoys, seed, start), before
    file = runs.final.file(_stricter(base.settings, runs.thresholds()))
    figures = {"eer_before": float(before), "eer_after": float(after)}
    data = card.own_data(len(runs.final.checked_on), **figures)
    text = card.model_card(file, f"`pulsegate train --recordings`, from `{base.id}`", runs, data)
    return TrainedModel(file, text, figures | {"int8_cosine": runs.final.int8_cosine})


def _some_of(people: list[Person]) -> list[Recording]:
    sources = groupby(people, lambda person: person.source)
    chosen = (person for _, own in sources for person in islice(own, _DECOY_SOURCES))
    return [person.records[0].between(0, _DECOY_SOURCE_S).load() for person in chosen]


def _eer(file: bytes, people: list[Person]) -> float:
    trial = own_trial([record for person in people for record in person.records])
    return evaluate_recognition(Model([file]), trial).rates["eer"].value


def _stricter(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _stricter(old[name], value)
        if isinstance(value, dict)
        else np.minimum(old[name], value).tolist()
        for name, value in new.items()
    }
