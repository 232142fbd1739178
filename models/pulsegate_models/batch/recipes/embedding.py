"""The board's own front end and network, as a batch recipe."""

from array import array
from dataclasses import dataclass

import numpy as np

from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import HALF_BIAS, PERFECT_MATCH
from pulsegate_models.batch.recipe import Bar, Features, Scorer, Stage, TemplateRecipe, Weights
from pulsegate_models.evaluation.attempts import usable_embeddings
from pulsegate_models.evaluation.metrics import Scores
from pulsegate_models.front_end import Beats, Signals
from pulsegate_models.model import KINDS
from pulsegate_models.recordings import Recording

_STANDARD_FALSE_ACCEPTS = 0.001
_SHOWN_S = 6


@dataclass(frozen=True)
class Embedding(TemplateRecipe):
    """Its features are summary beats, so that a fitted model outlives the shipped network.

    A score is one less the board's distance: the cosine, unless a template has lost tolerance.
    """

    fewest_people = 1
    probe_segments = 1

    @property
    def signals(self) -> Signals:  # type: ignore[override]
        return KINDS[self.name]

    @property
    def feature_key(self) -> str:
        """Another network may refuse a recording that this one let in."""
        return f"{self.name} {self._shipped.id}"

    def features(self, recording: Recording) -> Features:
        seen = self._shipped.sitting(recording)
        return np.array([[beats[signal] for signal in self.signals] for beats in seen], np.float32)

    def fit(self, examples: list[Features]) -> Weights:
        templates = list(map(self._template, examples))
        made = {"templates": np.array(templates, np.uint16), "model": np.array(self._shipped.id)}
        return super().fit(examples) | made

    def scorer(self, weights: Weights) -> Scorer:
        if weights["model"] != self._shipped.id:
            weights = self.fit(self.examples(weights))
        templates = [array("H", row) for row in weights["templates"]]

        recognizer = self._shipped.recognizer

        def scores(features: Features) -> Scores:
            probes = usable_embeddings(recognizer, map(self._beats, features))
            distances = [[recognizer.distance(one, [own]) for own in templates] for one in probes]
            if not distances:
                return np.full((1, len(templates)), -1.0)
            return np.maximum(1 - np.array(distances) / PERFECT_MATCH, -1)

        return scores

    def check(self, recording: Recording) -> None:
        """`features` does."""

    def known_bar(self, people: int) -> Bar:
        """A board's, which takes the best of its looks where this takes their mean."""
        threshold = self._shipped.recognizer.opening_threshold(min(people, MOST_PEOPLE), 1)
        false_accepts = _STANDARD_FALSE_ACCEPTS * max(1, people / MOST_PEOPLE)
        return Bar(1 - threshold / PERFECT_MATCH, false_accepts)

    def stages(self, recording: Recording) -> list[Stage]:
        start = recording.between(0, _SHOWN_S)
        traces = {signal.upper(): start.signal(signal) for signal in self.signals}
        beats = dict(zip(traces, self.features(recording)[-1, :, :BEAT_SAMPLES], strict=True))
        return [
            Stage("As recorded", start.seconds, traces),
            Stage("Summary beat", BEAT_SAMPLES / RATE_HZ, beats),
        ]

    def _template(self, features: Features) -> "array[int]":
        """One that an earlier network let in, and this one refuses, matches nobody."""
        recognizer = self._shipped.recognizer
        try:
            return recognizer.day(list(map(self._beats, features)))
        except UnusableSignal:
            return array("H", [HALF_BIAS] * recognizer.size + [0])

    def _beats(self, row: Features) -> Beats:
        words = (array("H", beat.astype(np.uint16).tobytes()) for beat in row)
        return dict(zip(self.signals, words, strict=True))


RECIPES = [Embedding(kind) for kind in KINDS]
