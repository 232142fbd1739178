"""Enrolling and recognising people from recordings, with the board's own code."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth.observer import ATTEMPT, ENROLLING
from pulsegate_fw.auth.recognizer import DEFAULT_POLICY, Recognizer
from pulsegate_fw.inference.graph import UnsupportedModel
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.vectors import PERFECT_MATCH, similarity
from pulsegate_models.errors import BadInput
from pulsegate_models.front_end import summary_beats
from pulsegate_models.recordings import Recording

SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True)
class Template:
    """A person's enrollment. It is biometric data, so its repr shows none of it."""

    beats: "list[array[int]]" = field(repr=False)
    vector: "array[int]" = field(repr=False)
    model_id: str


@dataclass(frozen=True)
class Decision:
    """The outcome of one attempt. The score is the cosine at the look that decided it."""

    accepted: bool
    score: float

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Identification:
    person: str | None
    ranking: list[tuple[str, float]]  # everyone, nearest first


class Model:
    def __init__(self, file: bytes, policy: str = DEFAULT_POLICY) -> None:
        self.file = file
        self.recognizer = Recognizer(file, policy)
        self.id = self.recognizer.id

    def enroll(self, recordings: Iterable[Recording] | Recording) -> Template:
        """Make a template from up to a minute of each recording. Every one must be usable."""
        recordings = [recordings] if isinstance(recordings, Recording) else recordings
        beats = [beat for recording in recordings for beat in summary_beats(recording, ENROLLING)]
        if not beats:
            raise BadInput("enrollment needs at least one recording")
        return self.template(beats)

    def template(self, beats: "list[array[int]]") -> Template:
        return Template(beats, self.recognizer.template(beats), self.id)

    def vector(self, template: Template) -> "array[int]":
        """A template's vector under this model, derived again if another model made it."""
        return (template if template.model_id == self.id else self.template(template.beats)).vector

    def verify(self, template: Template, recording: Recording) -> Decision:
        """A board's decision for one attempt, with this person alone enrolled."""
        found = self.identify({"": template}, recording)
        return Decision(found.person is not None, found.ranking[0][1])

    def identify(self, templates: Mapping[str, Template], recording: Recording) -> Identification:
        """A board's decision for one attempt. Among more than five people it accepts nobody."""
        if not templates:
            raise BadInput("nobody is enrolled")
        vectors = {name: self.vector(template) for name, template in templates.items()}
        for beat in summary_beats(recording, ATTEMPT):
            embedding = self.recognizer.embed(beat)
            person = self.recognizer.identify(embedding, vectors)
            if person is not None:
                break
        scores = [(name, _cosine(embedding, vector)) for name, vector in vectors.items()]
        return Identification(person, sorted(scores, key=lambda entry: -entry[1]))

    def scores(
        self, templates: Sequence[Template], recordings: Sequence[Recording]
    ) -> NDArray[np.float64]:
        """Cosines [recording, template] at an attempt's last usable look, or NaN if it has none."""
        vectors = [self.vector(template) for template in templates]
        scores = np.full((len(recordings), len(vectors)), np.nan)
        for row, recording in zip(scores, recordings, strict=True):
            with suppress(UnusableSignal):
                embedding = self.recognizer.embed(summary_beats(recording, ATTEMPT)[-1])
                row[:] = [_cosine(embedding, vector) for vector in vectors]
        return scores


def load_model(name: str | PathLike[str] = "ecg", policy: str = DEFAULT_POLICY) -> Model:
    """A shipped model by name, or a .tflite file from `pulsegate train`."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.tflite")}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise BadInput(f"{name} is neither a file nor a shipped model ({', '.join(shipped)})")
    try:
        return Model(path.read_bytes(), policy)
    except UnsupportedModel as error:
        raise BadInput(f"{path}: {error}") from error


def _cosine(first: "array[int]", second: "array[int]") -> float:
    return similarity(first, second) / PERFECT_MATCH
