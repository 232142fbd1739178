"""What every batch method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.evaluation.metrics import Scores
from pulsegate_models.front_end import Signals
from pulsegate_models.model import Model, kind_for, load_model
from pulsegate_models.recordings import Recording

Features = NDArray[np.float32]  # [segment, ...]
Weights = dict[str, NDArray[Any]]
Scorer = Callable[[Features], Scores]  # to [segment, person], from -1 to 1; higher is closer


@dataclass(frozen=True)
class Stage:
    """One step of one example, to draw: traces by name, or a map [frequency, time]."""

    title: str
    seconds: float
    traces: dict[str, NDArray[Any]] | None = None
    image: NDArray[Any] | None = None
    top_hz: float = 0


@dataclass(frozen=True)
class Bar:
    """A score to reach, and the share of strangers that may reach it."""

    score: float
    false_accepts: float

    def stricter(self, other: "Bar") -> "Bar":
        return Bar(max(self.score, other.score), min(self.false_accepts, other.false_accepts))


@dataclass(frozen=True)
class Recipe(ABC):
    name: str
    # Where `paper_leaks`, its LSTM learnt from the test set too. To repeat that, put all here.
    leaked: list[Features] | None = field(default=None, repr=False, kw_only=True)

    signals: ClassVar[Signals]
    probe_segments: ClassVar[int]  # in about 10 s
    fewest_people: ClassVar[int] = 3  # a rehearsal needs two to tell apart, and a stranger
    paper_leaks: ClassVar[bool] = False

    @property
    def feature_key(self) -> str:
        """Recipes with the same key share cached features."""
        return self.name

    @abstractmethod
    def features(self, recording: Recording) -> Features:
        """A row for each segment. Raises UnusableSignal if there is none."""

    @abstractmethod
    def fit(self, examples: list[Features]) -> Weights:
        """From the features of each person."""

    @abstractmethod
    def scorer(self, weights: Weights) -> Scorer: ...

    @abstractmethod
    def stages(self, recording: Recording) -> list[Stage]: ...

    def pool(self, scores: Scores) -> Scores:
        """A recording's score for each person, from its segments'."""
        return scores.mean(axis=0)

    def check(self, recording: Recording) -> None:
        """Raises UnusableSignal. A classifier would name someone even for noise."""
        next(self._shipped.embeddings(recording))

    @cached_property
    def _shipped(self) -> Model:
        return load_model(kind_for(self.signals))

    def known_bar(self, people: int) -> Bar:
        """What holds for a choice among so many, before any rehearsal."""
        return Bar(-1, 1)


class TemplateRecipe(Recipe):
    """It keeps each person's features and trains nothing, so that anyone can join later."""

    def fit(self, examples: list[Features]) -> Weights:
        return {"rows": np.concatenate(examples), "counts": np.array([len(e) for e in examples])}

    def examples(self, weights: Weights) -> list[Features]:
        return np.split(weights["rows"], np.cumsum(weights["counts"])[:-1])
