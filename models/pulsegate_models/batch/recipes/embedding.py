"""The board's own front end and network, as a batch recipe."""

from array import array
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pulsegate_fw.auth.observer import ENROLLING
from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import PERFECT_MATCH, mean_direction
from pulsegate_models.batch.recipe import Bar, Features, Scorer, Stage, TemplateRecipe, Weights
from pulsegate_models.evaluation.metrics import Scores
from pulsegate_models.front_end import Beats, Signals, looks
from pulsegate_models.model import KINDS, Model, cosine, load_model
from pulsegate_models.recordings import Recording

_STANDARD_FALSE_ACCEPTS = 0.001
_SHOWN_S = 6


@dataclass(frozen=True)
class Embedding(TemplateRecipe):
    """Its features are summary beats, so that a fitted model outlives the shipped network."""

    fewest_people = 1
    probe_segments = 1

    @property
    def signals(self) -> Signals:  # type: ignore[override]
        return KINDS[self.name]

    @cached_property
    def _model(self) -> Model:
        return load_model(self.name)

    def features(self, recording: Recording) -> Features:
        seen = looks(recording, self.signals, ENROLLING)
        return np.array([[beats[signal] for signal in self.signals] for beats in seen], np.float32)

    def fit(self, examples: list[Features]) -> Weights:
        templates = [mean_direction(self._embeddings(own)) for own in examples]
        made = {"templates": np.array(templates, np.uint16), "model": np.array(self._model.id)}
        return super().fit(examples) | made

    def scorer(self, weights: Weights) -> Scorer:
        if weights["model"] != self._model.id:
            weights = self.fit(self.examples(weights))
        templates = [array("H", row) for row in weights["templates"]]

        def scores(features: Features) -> Scores:
            embeddings = self._embeddings(features)
            return np.array([[cosine(one, other) for other in templates] for one in embeddings])

        return scores

    def check(self, recording: Recording) -> None:
        """`features` does."""

    def known_bar(self, people: int) -> Bar:
        """A board's, which takes the best of its looks where this takes their mean."""
        threshold = self._model.recognizer.opening_threshold(min(people, MOST_PEOPLE))
        false_accepts = _STANDARD_FALSE_ACCEPTS * max(1, people / MOST_PEOPLE)
        return Bar(threshold / PERFECT_MATCH, false_accepts)

    def stages(self, recording: Recording) -> list[Stage]:
        start = recording.between(0, _SHOWN_S)
        traces = {signal.upper(): start.signal(signal) for signal in self.signals}
        beats = dict(zip(traces, self.features(recording)[-1, :, :BEAT_SAMPLES], strict=True))
        return [
            Stage("As recorded", start.seconds, traces),
            Stage("Summary beat", BEAT_SAMPLES / RATE_HZ, beats),
        ]

    def _embeddings(self, features: Features) -> "list[array[int]]":
        return [self._model.recognizer.embed(self._beats(row)) for row in features]

    def _beats(self, row: Features) -> Beats:
        words = (array("H", beat.astype(np.uint16).tobytes()) for beat in row)
        return dict(zip(self.signals, words, strict=True))


RECIPES = [Embedding(kind) for kind in KINDS]
