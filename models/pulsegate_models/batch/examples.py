"""Turns records into features, once, and passes over those that cannot be used."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from pulsegate_fw.auth.observer import ATTEMPT
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.batch.recipe import Features, Recipe
from pulsegate_models.datasets.record import Record
from pulsegate_models.errors import BadInput
from pulsegate_models.front_end import INTERPRETED_LOOK_S
from pulsegate_models.progress import tracked
from pulsegate_models.recordings import Recording
from pulsegate_models.runtime.viper import expect_work

LONGEST_S = 600  # of a recording; the rest is not used

_VERSION = version("pulsegate")  # another may compute other features
_HELD_OUT = 0.2
_Item = TypeVar("_Item")


class Cache(Protocol):
    def remember(
        self, person: str, key: str, compute: Callable[[], NDArray[Any]]
    ) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Skipped:
    file: str
    problem: str

    @classmethod
    def of(cls, path: Path, error: Exception) -> Self:
        return cls(str(path), str(error).removeprefix(f"{path}: "))


@dataclass
class Examples:
    """Features by person, and then by recording."""

    by_person: dict[str, list[Features]] = field(default_factory=dict)
    channels: tuple[str, ...] | None = None  # of EOG, as the first recording has them
    skipped: list[Skipped] = field(default_factory=list)
    firsts: dict[str, Record] = field(default_factory=dict)  # each person's first usable record

    @property
    def has_several(self) -> bool:
        return any(len(own) > 1 for own in self.by_person.values())

    def joined(self) -> list[Features]:
        return [np.concatenate(own) for own in self.by_person.values()]

    def kept_apart(self) -> tuple[Self, Self]:
        """To fit on, and to probe with: each person's last recordings.

        If nobody has two, the end of each one's only recording, after a gap.
        """
        split = last_apart if self.has_several else _end_apart
        halves = {person: split(own) for person, own in self.by_person.items()}
        fitting, probing = ({person: two[i] for person, two in halves.items()} for i in (0, 1))
        return replace(self, by_person=fitting), replace(self, by_person=probing)

    def shuffled_apart(self, share: float) -> tuple[Self, Self]:
        """As the papers split: segments at random, whichever recording they are from."""
        random, fitting, probing = np.random.default_rng(0), {}, {}
        for person, own in zip(self.by_person, self.joined(), strict=True):
            shuffled, count = random.permutation(own), round(share * len(own))
            fitting[person], probing[person] = [shuffled[count:]], [shuffled[:count]][:count]
        return replace(self, by_person=fitting), replace(self, by_person=probing)


def owners_of(parts: list[Features]) -> NDArray[np.intp]:
    """For each row of the parts when they are joined, which part it is from."""
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def last_apart(own: list[_Item]) -> tuple[list[_Item], list[_Item]]:
    kept = max(1, len(own) - max(1, round(_HELD_OUT * len(own))))
    return own[:kept], own[kept:]


def _end_apart(own: list[Features]) -> tuple[list[Features], list[Features]]:
    count = math.ceil(_HELD_OUT * len(own[0]))
    kept = len(own[0]) - count - math.ceil(count / 2)
    return ([own[0][:kept]], [own[0][-count:]]) if kept > 0 else (own, [])


def gather(
    recipe: Recipe,
    records: Sequence[Record],
    cache: Cache | None = None,
    channels: tuple[str, ...] | None = None,
    checked: bool = True,
) -> Examples:
    examples = Examples(channels=channels)
    expect_work(len(records) * len(ATTEMPT) * INTERPRETED_LOOK_S)
    for record in tracked(records, "features"):
        try:
            recording = prepared(record.load(), recipe, examples.channels)
            if checked:
                recipe.check(recording)
            compute = partial(features_of, recipe, recording)
            key = digest(recipe.feature_key, recording.rate_hz, *recording.signals.values())
            features = cache.remember(record.person, key, compute) if cache else compute()
        except (BadInput, UnusableSignal) as error:
            examples.skipped.append(Skipped.of(record.path, error))
            continue
        examples.channels = channels_of(recording)
        examples.by_person.setdefault(record.person, []).append(features)
        examples.firsts.setdefault(record.person, record)
    return examples


def features_of(recipe: Recipe, recording: Recording) -> Features:
    try:
        features = recipe.features(recording)
    except BadInput:
        raise
    except ValueError as error:  # as from ICA, when two channels are the same
        raise BadInput(f"{recipe.name} cannot use it: {error}") from error
    if not np.isfinite(features).all():
        raise BadInput(f"its values are too large or too small for {recipe.name}")
    return features


def prepared(recording: Recording, recipe: Recipe, channels: tuple[str, ...] | None) -> Recording:
    """Just what the recipe reads, with EOG's channels in the order that a model knows."""
    start = recording.between(0, LONGEST_S)
    signals = {name: start.signal(name) for name in recipe.signals}
    if "eog" not in signals:
        return Recording(start.rate_hz, **signals)  # type: ignore[arg-type]
    present = channels_of(start)
    channels = present if channels is None else channels
    if not set(channels) <= set(present):
        wanted, found = (", ".join(names) or "one" for names in (channels, present))
        raise BadInput(f"the model needs the channels {wanted}, and this has {found}")
    if not channels and present:
        raise BadInput(f"the model needs one channel; give --column, from {', '.join(present)}")
    eog = signals["eog"][:, [present.index(name) for name in channels]] if channels else start.eog
    return Recording(start.rate_hz, eog=eog, eog_channels=channels)


def channels_of(recording: Recording) -> tuple[str, ...]:
    if recording.eog is None or recording.eog.ndim == 1:
        return ()
    numbers = map(str, range(recording.eog.shape[1]))
    return tuple(name.upper() for name in recording.eog_channels) or tuple(numbers)


def digest(*parts: object) -> str:
    hashed = hashlib.sha256(_VERSION.encode())
    for part in parts:
        text = f"{part.shape}" if isinstance(part, np.ndarray) else repr(part)
        hashed.update(text.encode() + (part.tobytes() if isinstance(part, np.ndarray) else b""))
    return hashed.hexdigest()
