"""What can go wrong between a heart and an ADC. Give any number of them to `Board.wear`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pulsegate.rig.virtual import MID_SCALE, OFF, worn
from pulsegate_fw.signal.filters import BLOCK, RATE_HZ
from pulsegate_models.adc import SWING
from pulsegate_models.interference import Machine
from pulsegate_models.recordings import Recording

Words = NDArray[np.integer]


class Signal:
    """`levels` has a column of ECG and one of PPG, whose beats span about 1."""

    def __init__(self, recording: Recording) -> None:
        self.levels = (worn(recording) - MID_SCALE) / SWING
        self.times = np.arange(len(self.levels)) / RATE_HZ
        self.untouched = np.zeros(len(self.levels), bool)

    def change(self, circuit: Callable[[Recording], Recording]) -> None:
        changed = circuit(Recording(RATE_HZ, ecg=self.levels[:, 0], ppg=self.levels[:, 1]))
        self.levels = np.column_stack(list(changed.signals.values()))

    def words(self) -> Words:
        counts = np.clip(np.rint(self.levels * SWING) + MID_SCALE, 0, 0xFFFF).astype(int)
        return (counts + OFF * self.untouched[:, None])[: len(counts) // BLOCK * BLOCK]


class Fault:
    needs: ClassVar[str | None] = None

    def apply(self, signal: Signal, rng: Generator) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class LeadOff(Fault):
    """Contact is lost for so long, halfway through."""

    seconds: float = 1

    def apply(self, signal: Signal, rng: Generator) -> None:
        signal.untouched |= np.abs(signal.times - signal.times.mean()) < self.seconds / 2


@dataclass(frozen=True)
class Chatter(Fault):
    """With a lead off, a two-electrode AD8232's LO+ follows the mains."""

    needs = "sensor models"
    hertz: float = 50

    def apply(self, signal: Signal, rng: Generator) -> None:
        signal.untouched |= np.sin(2 * np.pi * self.hertz * signal.times + 0.3) > 0


@dataclass(frozen=True)
class Motion(Fault):
    """Seeded bumps, up to a few hertz. They are not recorded motion."""

    size: float = 0.2

    def apply(self, signal: Signal, rng: Generator) -> None:
        bump = np.hanning(RATE_HZ // 3)
        for column in signal.levels.T:
            noise = np.convolve(rng.normal(size=len(column) + len(bump) - 1), bump, "valid")
            column += self.size * noise / np.linalg.norm(bump)


@dataclass(frozen=True)
class Hum(Fault):
    size: float = 0.5
    hertz: float = 50

    def apply(self, signal: Signal, rng: Generator) -> None:
        signal.levels += self.size * np.sin(2 * np.pi * self.hertz * signal.times)[:, None]


@dataclass(frozen=True)
class Clipping(Fault):
    level: float = 0.1

    def apply(self, signal: Signal, rng: Generator) -> None:
        signal.levels = signal.levels.clip(-self.level, self.level)


@dataclass(frozen=True)
class SwappedElectrodes(Fault):
    def apply(self, signal: Signal, rng: Generator) -> None:
        signal.levels[:, 0] *= -1


@dataclass(frozen=True)
class ClockDrift(Fault):
    """The board's clock runs fast by this fraction."""

    fraction: float = 0.01

    def apply(self, signal: Signal, rng: Generator) -> None:
        for column in signal.levels.T:
            column[:] = np.interp(signal.times / (1 + self.fraction), signal.times, column)


@dataclass(frozen=True)
class NarrowBand(Fault):
    """An amplifier that passes only this band, as a heart-rate monitor's does."""

    low_hz: float = 7
    high_hz: float = 24

    def apply(self, signal: Signal, rng: Generator) -> None:
        from pulsegate_models.circuits import Band  # SciPy's filters are slow to load

        signal.change(Band(self.low_hz, self.high_hz).apply)


@dataclass(frozen=True)
class SlowSampling(Fault):
    """A program that reads its ADC only so often, and holds each value until the next."""

    hertz: float = 62.5

    def apply(self, signal: Signal, rng: Generator) -> None:
        last_read = np.floor(signal.times * self.hertz) / self.hertz
        signal.levels = signal.levels[np.rint(last_read * RATE_HZ).astype(int)]


@dataclass(frozen=True)
class Spikes(Fault):
    """A 20 ms spike at a steady rate, as from a radio that wakes or a relay that ticks."""

    shape: ClassVar[str] = "spike"
    size: float = 2
    hertz: float = 1

    def apply(self, signal: Signal, rng: Generator) -> None:
        wave = Machine(self.shape, 1 / self.hertz).samples(len(signal.times), RATE_HZ, rng)
        signal.levels += self.size * (wave - 0.5)[:, None]


@dataclass(frozen=True)
class SquareWave(Spikes):
    """As from an LED that blinks on the sensor's supply."""

    shape = "square"


@dataclass(frozen=True)
class DeadAdc(Fault):
    """No signal arrives, and the reading only flickers by one step of a 12-bit ADC."""

    def apply(self, signal: Signal, rng: Generator) -> None:
        signal.levels = (rng.random(signal.levels.shape) < 0.01) * 16 / SWING


BY_NAME: dict[str, type[Fault]] = {
    "lead_off": LeadOff,
    "chatter": Chatter,
    "motion": Motion,
    "hum": Hum,
    "clipping": Clipping,
    "swapped_electrodes": SwappedElectrodes,
    "clock_drift": ClockDrift,
    "narrow_band": NarrowBand,
    "slow_sampling": SlowSampling,
    "spikes": Spikes,
    "square_wave": SquareWave,
    "dead_adc": DeadAdc,
}
