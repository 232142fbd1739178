"""A fitted model: its decisions, and its bytes."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from io import BytesIO
from typing import Self

import numpy as np

from pulsegate_models.batch.examples import features_of, prepared
from pulsegate_models.batch.recipe import Bar, Recipe, Scorer, Weights
from pulsegate_models.batch.recipes import recipe_named
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.metrics import Scores
from pulsegate_models.model import Decision, Identification
from pulsegate_models.recordings import Recording

_FORMAT = 1


@dataclass(frozen=True)
class FittedModel:
    """It is biometric data, so its repr shows none of it."""

    recipe: Recipe
    people: list[str]
    channels: tuple[str, ...]
    weights: Weights = field(repr=False)
    verifying: Bar
    identifying: Bar

    def scores(self, recording: Recording) -> Scores:
        """For each of `people`."""
        recording = prepared(recording, self.recipe, self.channels)
        self.recipe.check(recording)
        return self.recipe.pool(self._scorer(features_of(self.recipe, recording)))

    def identify(self, recording: Recording) -> Identification:
        """Its `person` is None for someone unknown."""
        scores = zip(self.people, self.scores(recording).tolist(), strict=True)
        ranking = sorted(scores, key=lambda entry: -entry[1])
        nearest, score = ranking[0]
        return Identification(nearest if score >= self.identifying.score else None, ranking)

    def verify(self, person: str, recording: Recording) -> Decision:
        column = self.column_of(person)
        score = float(self.scores(recording)[column])
        return Decision(score >= self.verifying.score, score)

    def column_of(self, person: str) -> int:
        if person not in self.people:
            raise BadInput(f"the model was not fitted on anyone named {person}")
        return self.people.index(person)

    @cached_property
    def _scorer(self) -> Scorer:
        return self.recipe.scorer(self.weights)

    def to_bytes(self) -> bytes:
        """A .npz of numbers and text, with no pickle in it."""
        about = {
            "format": _FORMAT,
            "recipe": self.recipe.name,
            "people": self.people,
            "channels": self.channels,
            "bars": [asdict(self.verifying), asdict(self.identifying)],
        }
        file = BytesIO()
        np.savez(file, allow_pickle=False, about=json.dumps(about), **self.weights)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        weights = dict(np.load(BytesIO(content), allow_pickle=False))
        about = json.loads(str(weights.pop("about")))
        if about["format"] > _FORMAT:
            raise BadInput("the model was fitted by a newer Pulsegate")
        recipe, people = recipe_named(about["recipe"]), about["people"]
        # The shipped network may have changed since, and its thresholds with it.
        verifying, identifying = (
            Bar(**bar).stricter(recipe.known_bar(among))
            for bar, among in zip(about["bars"], (1, len(people)), strict=True)
        )
        return cls(recipe, people, tuple(about["channels"]), weights, verifying, identifying)
