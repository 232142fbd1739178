"""Enrolling and recognising people from recordings, with the board's own code."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from itertools import islice
from os import PathLike
from pathlib import Path
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth import events
from pulsegate_fw.auth.attempt import MOST_LOOKS
from pulsegate_fw.auth.network import Network
from pulsegate_fw.auth.observer import ATTEMPT, ENROLLING
from pulsegate_fw.auth.recognizer import DEFAULT_POLICY, Recognizer
from pulsegate_fw.auth.roster import with_sitting
from pulsegate_fw.inference.errors import UnsupportedModel
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.vectors import PERFECT_MATCH
from pulsegate_models.errors import BadInput
from pulsegate_models.front_end import Beats, Signals, looks, observe
from pulsegate_models.recordings import Recording

References = list["array[int]"]  # an embedding for each day and, of several, one for their mean

NORM_TOLERANCE = PERFECT_MATCH // 50  # rounding moves a squared length by under 1%
SHIPPED = Path(__file__).parent / "shipped"
KINDS: dict[str, Signals] = {"ecg": ("ecg",), "ppg": ("ppg",), "fused": ("ecg", "ppg")}


@dataclass(frozen=True)
class Template:
    """A person's enrollment. It is biometric data, so its repr shows none of it."""

    sittings: list[list[Beats]] = field(repr=False)
    references: References = field(default_factory=list, repr=False)
    model_id: str = ""  # of the model that derived the references, if any has

    @property
    def kind(self) -> str:
        """The kind of model that uses all that was enrolled."""
        fullest = max(self.sittings, key=lambda sitting: len(sitting[0]))
        return kind_for(fullest[0])


class UnlikeEnrollment(BadInput):
    """A day that was to be added is no nearer to its person than strangers are."""

    reason = events.UNLIKE


class UnusableEnrollment(UnusableSignal):
    """A stored enrollment that is not safe to match against. The person must enroll again."""

    def __str__(self) -> str:
        return f"the enrollment must be made again, since it has {super().__str__()}"


@dataclass(frozen=True)
class Decision:
    """The outcome of one attempt. The score is the highest cosine up to the deciding look."""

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

    def extend(
        self, template: Template, recordings: Iterable[Recording] | Recording, force: bool = False
    ) -> Template:
        """A template with one more day. Without `force`, that day must resemble the person."""
        return self.with_sitting(template, self.sitting(recordings), force)

    def sitting(self, recordings: Iterable[Recording] | Recording) -> list[Beats]:
        recordings = [recordings] if isinstance(recordings, Recording) else recordings
        sitting: list[Beats] = []
        for recording in recordings:
            observed = list(observe(recording, self.signals, ENROLLING))
            seen = [beats for beats, _ in observed]
            self.recognizer.day(seen, [beats for beats, has_rival in observed if has_rival])
            sitting += seen
        if not sitting:
            raise BadInput("enrollment needs at least one recording")
        return sitting

    def with_sitting(
        self, template: Template, sitting: list[Beats], force: bool = False
    ) -> Template:
        day, known = self.recognizer.day(sitting), self.usable({"": template})
        if self.recognizer.objection(day, "", known, force):
            raise UnlikeEnrollment(
                "that heartbeat is nothing like the enrolled one; if it is surely the same "
                "person's, add it with --force, or force=True"
            )
        return self.template(with_sitting(template.sittings, sitting))

    def template(self, sittings: list[list[Beats]]) -> Template:
        return Template(sittings, self.recognizer.template(sittings), self.id)

    def references(self, template: Template) -> References:
        """A template's embeddings under this model, derived again if another model made it."""
        if template.model_id == self.id:
            return template.references
        if not set(self.signals) <= set(KINDS[template.kind]):
            raise BadInput(f"the enrollment has no {' with '.join(self.signals)}")
        try:
            return self.recognizer.template(template.sittings)
        except UnusableSignal as error:
            raise UnusableEnrollment(error.reason) from None

    def usable(self, templates: Mapping[str, Template]) -> dict[str, References]:
        """Leaves out those who lack one of this model's signals, or must enroll again."""
        found = {}
        for name, template in templates.items():
            with suppress(BadInput, UnusableEnrollment):
                found[name] = self.references(template)
        return found

    def embeddings(self, recording: Recording, most: int = MOST_LOOKS) -> Iterator["array[int]"]:
        """What one attempt compares. Raises UnusableSignal, with the reason, if that is nothing."""
        refusals, usable = [], False
        for beats in islice(looks(recording, self.signals, ATTEMPT, most), most):
            try:
                yield self.recognizer.embed(beats)
                usable = True
            except UnusableSignal as refusal:
                refusals.append(refusal.reason)
        if not usable:
            raise UnusableSignal(mode(refusals))

    def cosine(self, embedding: "array[int]", references: References) -> float:
        """With the nearest of them."""
        return max(self.recognizer.similarity(embedding, one) for one in references) / PERFECT_MATCH

    def verify(self, template: Template, recording: Recording) -> Decision:
        """A board's decision for one attempt, with this person alone enrolled."""
        found = self._attempt({"": self.references(template)}, recording)
        return Decision(found.person is not None, found.ranking[0][1])

    def identify(self, templates: Mapping[str, Template], recording: Recording) -> Identification:
        """A board's decision for one attempt. Among more than five people it accepts nobody.

        Anyone who must enroll again is left out.
        """
        if not templates:
            raise BadInput("nobody is enrolled")
        usable = self.usable(templates)
        if not usable:
            self.references(next(iter(templates.values())))  # which says why
        return self._attempt(usable, recording)

    def scores(
        self, templates: Sequence[Template], recordings: Sequence[Recording]
    ) -> NDArray[np.float64]:
        """Cosines [recording, template] at the last of an attempt's first six usable looks.

        They are NaN where either the recording or the enrollment is unusable.
        """
        gallery = {}
        for column, template in enumerate(templates):
            with suppress(UnusableEnrollment):
                gallery[column] = self.references(template)
        scores = np.full((len(recordings), len(templates)), np.nan)
        for row, recording in zip(scores, recordings, strict=True):
            with suppress(UnusableSignal):
                *_, embedding = self.embeddings(recording, len(ATTEMPT))
                row[list(gallery)] = [self.cosine(embedding, one) for one in gallery.values()]
        return scores

    def _attempt(self, gallery: dict[str, References], recording: Recording) -> Identification:
        best, person = dict.fromkeys(gallery, -1.0), None
        for embedding in self.embeddings(recording):
            for name, references in gallery.items():
                best[name] = max(best[name], self.cosine(embedding, references))
            if (person := self.recognizer.identify(embedding, gallery)) is not None:
                break
        ranking = sorted(best.items(), key=lambda entry: (entry[0] != person, -entry[1]))
        return Identification(person, ranking)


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
