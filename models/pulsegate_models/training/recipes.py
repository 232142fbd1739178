"""What each signal's network is trained on, and how. Chosen by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from torch import Tensor

from pulsegate_models.training.augment_ecg import augment_ecg
from pulsegate_models.training.augment_ppg import augment_ppg
from pulsegate_models.training.network import Shape
from pulsegate_models.training.people import Person, ecg_people, ppg_people

OWN = "own recordings"


@dataclass(frozen=True)
class Draw:
    """Part of each batch."""

    sources: tuple[str, ...]
    people: int
    strength: float = 1  # of the changes between a pair; real visits need little added
    blended: bool = False  # each is a mix of two people, whose real changes then mix too


@dataclass(frozen=True)
class Recipe:
    signal: str
    shape: Shape
    people: Callable[[Path], list[Person]]
    batch: tuple[Draw, ...]
    augment: Callable[[Tensor, Tensor], Tensor]
    temperature: float
    steps: int
    calibrated_on: tuple[str, ...]
    # Opening is calibrated this much stricter than stated: short records allow only some of an
    # attempt's looks, and users' sensors are not these.
    safety_factor: int
    whitened_on: str = ""
    noise_snr_db: tuple[float, float] | None = None  # of nstdb, in a second copy of each record
    learning_rate: float = 4e-3

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(source for draw in self.batch for source in draw.sources))

    def for_adapting(self) -> "Recipe":
        return replace(
            self,
            batch=(Draw((OWN,), 32, 0.5), Draw((OWN,), 64, 0.5, blended=True)),
            steps=400,
            calibrated_on=(OWN,),
            whitened_on="",
            noise_snr_db=None,
            learning_rate=3e-4,
        )


RECIPES = {
    "ecg": Recipe(
        "ecg",
        Shape(((32, 17, 4), (48, 7, 2), (48, 3, 2)), 28),
        ecg_people,
        (
            # Heartprint is tiny, but it alone shows how people change between days.
            Draw(("heartprint",), 32, 0.5),
            Draw(("heartprint",), 48, 0.5, blended=True),
            Draw(("cinc2017",), 96),
            Draw(("chapman", "ptb-xl", "ludb"), 112),
        ),
        augment_ecg,
        temperature=0.07,
        steps=10_000,
        # cinc2017's strangers may be one person, and in ludb a single pair would set the threshold.
        calibrated_on=("heartprint", "chapman", "ptb-xl"),
        safety_factor=3,
        whitened_on="heartprint",
        noise_snr_db=(3, 24),
    ),
    "ppg": Recipe(
        "ppg",
        # So little data fills no larger network, and a fused board must hold both.
        Shape(((12, 13, 4), (24, 5, 2), (24, 3, 2)), 16),
        ppg_people,
        (Draw(("bidmc",), 48), Draw(("nr2-ppg",), 64), Draw(("ppg-bp",), 128)),
        augment_ppg,
        temperature=0.04,
        steps=6000,
        learning_rate=1e-2,
        calibrated_on=("bidmc", "nr2-ppg", "ppg-bp"),
        safety_factor=6,  # a sensor shapes a pulse more than it does an ECG
    ),
}
