"""What each signal's network is trained on, and how. Chosen by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from torch import Tensor

from pulsegate_models.training.augment_circuits import Circuits
from pulsegate_models.training.augment_ecg import augment_ecg
from pulsegate_models.training.augment_ppg import augment_ppg
from pulsegate_models.training.network import Shape
from pulsegate_models.training.people import SYNTHETIC, Person, ecg_people, ppg_people

OWN = "own recordings"


@dataclass(frozen=True)
class Draw:
    """Part of each batch."""

    sources: tuple[str, ...]
    people: int
    strength: float = 1  # of the changes between a pair; real visits need little added
    blended_with: str = ""  # each is mixed with someone of this source, and so are their changes
    filtered: bool = False  # all go through one random circuit, and must still be told apart
    returning: bool = False  # only those who came on several days

    def takes(self, person: Person) -> bool:
        return person.source in self.sources and (person.has_several_visits or not self.returning)


@dataclass(frozen=True)
class Recipe:
    signal: str
    shape: Shape
    people: Callable[[Path], list[Person]]
    batch: tuple[Draw, ...]
    augment: Callable[[Tensor, Tensor, Circuits], Tensor]
    temperature: float
    learning_rate: float
    steps: int
    decoys: int
    calibrated_on: tuple[str, ...]
    # How many times as many strangers a whole attempt admits as its first 30 s do.
    later_looks: float
    crowded: float  # the share of real hearts' looks that lose some tolerance for their spread
    # The shares of strangers who may pass each of the three tests of `Recognizer.holds`.
    holding_rates: tuple[float, float, float]
    refused_if_steady: float = 0  # the most machine-like share of real hearts' looks, in enrolling
    held_out: int = 0  # one in so many of `calibrated_on`; with 0, rehearsals stand in
    noisy: tuple[str, ...] = ()  # the sources that also come with nstdb's noise

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(source for draw in self.batch for source in draw.sources))

    def for_adapting(self) -> "Recipe":
        own = (OWN,)
        return replace(
            self,
            batch=(Draw(own, 32, 0.5), Draw(own, 64, 0.5, OWN), Draw(own, 32, 0.5, OWN, True)),
            steps=400,
            decoys=1000,
            calibrated_on=own,
            held_out=0,
            learning_rate=3e-4,
        )


_FINGERS, _HANDS = ("heartprint",), ("cinc2017",)
_LEADS = ("ptb-xl I", "ptb-xl II")
_PULSES = ("bidmc", "nr2-ppg", "usc-bp-ppg")

RECIPES = {
    "ecg": Recipe(
        "ecg",
        Shape(((32, 17, 4), (44, 7, 2), (48, 3, 2)), 28),
        ecg_people,
        (
            # Heartprint is tiny, but it alone shows how healthy people change between days.
            Draw(_FINGERS, 32, 0.5),
            Draw(_FINGERS, 40, 0.5, "heartprint"),
            Draw(_HANDS, 48),
            *(Draw((lead,), 40, 0.5, returning=True) for lead in _LEADS),
            Draw((SYNTHETIC,), 8, 0.2),
            Draw(_HANDS, 32, 0.5, filtered=True),
            Draw(_HANDS, 32, 0.4, "heartprint", filtered=True),
            Draw(_FINGERS, 32, 0.4, "heartprint", filtered=True),
            Draw(("chapman", "ludb", *_LEADS), 32, 0.5, filtered=True),
        ),
        augment_ecg,
        temperature=0.045,
        learning_rate=8e-3,
        steps=28_000,
        decoys=48_000,
        calibrated_on=("cinc2017", *_LEADS),
        later_looks=2,
        crowded=0.6,
        holding_rates=(0.004, 0.002, 0.1),
        held_out=8,
        noisy=("heartprint", "cinc2017", "chapman", "ludb"),
    ),
    "ppg": Recipe(
        "ppg",
        # So little data fills no larger network, and a fused board must hold both.
        Shape(((12, 13, 4), (24, 5, 2), (24, 3, 2)), 16),
        ppg_people,
        (
            Draw(("bidmc",), 40),
            Draw(("nr2-ppg",), 40),
            Draw(("usc-bp-ppg",), 56),
            Draw(("ppg-bp",), 64),
            Draw((SYNTHETIC,), 16, 0.2),
            *[Draw(_PULSES, 32, 0.7, filtered=True)] * 2,
        ),
        augment_ppg,
        temperature=0.04,
        learning_rate=1e-2,
        steps=6000,
        decoys=30_000,
        calibrated_on=(*_PULSES, "ppg-bp"),
        later_looks=2.5,
        crowded=0.25,
        holding_rates=(0.01, 0.01, 0.4),
        # A rounded machine can pass for a pulse. ECG cannot afford this check, because a paced
        # heart is steady and its ECG looks like a machine's, where its pulse does not.
        refused_if_steady=0.02,
    ),
}
