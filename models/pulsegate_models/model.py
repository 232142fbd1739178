"""Enrolling and recognising people from recordings, with the board's own code."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth.embedder import Network
from pulsegate_fw.auth.observer import ATTEMPT, ENROLLING
from pulsegate_fw.auth.recognizer import DEFAULT_POLICY, Recognizer
from pulsegate_fw.auth.roster import MOST_SITTINGS
from pulsegate_fw.inference.errors import UnsupportedModel
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.vectors import PERFECT_MATCH, similarity
from pulsegate_models.errors import BadInput
from pulsegate_models.front_end import Beats, Signals, looks
from pulsegate_models.recordings import Recording

NORM_TOLERANCE = PERFECT_MATCH // 50  # rounding moves a squared length by under 1%
SHIPPED = Path(__file__).parent / "shipped"
KINDS: dict[str, Signals] = {"ecg": ("ecg",), "ppg": ("ppg",), "fused": ("ecg", "ppg")}


@dataclass(frozen=True)
class Template:
    """A person's enrollment. It is biometric data, so its repr shows none of it."""

    sittings: list[list[Beats]] = field(repr=False)
    vector: "array[int]" = field(repr=False)
    model_id: str

    @property
    def kind(self) -> str:
        """The kind of model that uses all that was enrolled."""
        fullest = max(self.sittings, key=lambda sitting: len(sitting[0]))
        return kind_for(fullest[0])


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
    """One .tflite file, or an ECG and a PPG one, fused."""

    def __init__(self, files: Sequence[bytes], policy: str = DEFAULT_POLICY) -> None:
        self.recognizer = Recognizer([Network(BytesIO(file)) for file in files], policy)
        self.id = self.recognizer.id
        self.signals = self.recognizer.signals
        self.files = dict(zip(self.signals, files, strict=True))

    def enroll(self, recordings: Iterable[Recording] | Recording) -> Template:
        """Make a template from up to a minute of each recording. Every one must be usable."""
        return self.template([self.sitting(recordings)])

    def extend(self, template: Template, recordings: Iterable[Recording] | Recording) -> Template:
        """A template with one more sitting, such as another day's."""
        return self.template([*template.sittings, self.sitting(recordings)])

    def sitting(self, recordings: Iterable[Recording] | Recording) -> list[Beats]:
        recordings = [recordings] if isinstance(recordings, Recording) else recordings
        sitting = [beats for one in recordings for beats in looks(one, self.signals, ENROLLING)]
        if not sitting:
            raise BadInput("enrollment needs at least one recording")
        return sitting

    def template(self, sittings: list[list[Beats]]) -> Template:
        if len(sittings) > MOST_SITTINGS:
            raise BadInput(f"an enrollment holds at most {MOST_SITTINGS} sittings")
        vector = self.recognizer.template(sittings)
        if vector is None:
            raise BadInput(f"the enrollment has no {' with '.join(self.signals)}")
        return Template(sittings, vector, self.id)

    def vector(self, template: Template) -> "array[int]":
        """A template's vector under this model, derived again if another model made it."""
        current = template.model_id == self.id
        return (template if current else self.template(template.sittings)).vector

    def verify(self, template: Template, recording: Recording) -> Decision:
        """A board's decision for one attempt, with this person alone enrolled."""
        found = self.identify({"": template}, recording)
        return Decision(found.person is not None, found.ranking[0][1])

    def identify(self, templates: Mapping[str, Template], recording: Recording) -> Identification:
        """A board's decision for one attempt. Among more than five people it accepts nobody."""
        if not templates:
            raise BadInput("nobody is enrolled")
        vectors = {name: self.vector(template) for name, template in templates.items()}
        for beats in looks(recording, self.signals, ATTEMPT):
            embedding = self.recognizer.embed(beats)
            person = self.recognizer.identify(embedding, vectors)
            if person is not None:
                break
        scores = [(name, cosine(embedding, vector)) for name, vector in vectors.items()]
        return Identification(person, sorted(scores, key=lambda entry: -entry[1]))

    def scores(
        self, templates: Sequence[Template], recordings: Sequence[Recording]
    ) -> NDArray[np.float64]:
        """Cosines [recording, template] at an attempt's last usable look, or NaN if it has none."""
        vectors = [self.vector(template) for template in templates]
        scores = np.full((len(recordings), len(vectors)), np.nan)
        for row, recording in zip(scores, recordings, strict=True):
            with suppress(UnusableSignal):
                *_, beats = looks(recording, self.signals, ATTEMPT)
                embedding = self.recognizer.embed(beats)
                row[:] = [cosine(embedding, vector) for vector in vectors]
        return scores


def load_model(name: str | PathLike[str] = "ecg", policy: str = DEFAULT_POLICY) -> Model:
    """A shipped model: "ecg", "ppg" or "fused". Or what `pulsegate train` made.

    That is a .tflite file, or a folder whose ecg.tflite and ppg.tflite are to be fused.
    """
    if name in KINDS:
        paths = [SHIPPED / f"{signal}.tflite" for signal in KINDS[str(name)]]
    elif Path(name).is_dir():
        paths = [Path(name, f"{signal}.tflite") for signal in KINDS["fused"]]
    else:
        paths = [Path(name)]
    for path in paths:
        if not path.is_file():
            raise BadInput(f"{path} is neither a file nor a shipped model ({', '.join(KINDS)})")
    try:
        return Model([path.read_bytes() for path in paths], policy)
    except UnsupportedModel as error:
        raise BadInput(f"{name}: {error}") from error


def kind_for(signals: Iterable[str]) -> str:
    """The kind of model that uses as many of these signals as any does."""
    fitting = [kind for kind, needed in KINDS.items() if set(needed) <= set(signals)]
    if not fitting:
        raise BadInput("recognition takes ECG or PPG, and there is neither")
    return fitting[-1]


def cosine(first: "array[int]", second: "array[int]") -> float:
    return similarity(first, second) / PERFECT_MATCH
