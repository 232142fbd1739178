"""Waveforms that machines make, alone or on top of a heartbeat."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from pulsegate_models.recordings import Recording, Samples

# Each shape takes the time since its cycle began, in widths and in periods.
SHAPES: dict[str, Callable[[Samples, Samples], ArrayLike]] = {
    "spike": lambda widths, _: 1.0 * (widths < 1),
    "triangular_spike": lambda widths, _: np.maximum(1 - np.abs(2 * widths - 1), 0),
    "rounded_spike": lambda widths, _: np.exp(-8 * (widths - 1) ** 2),
    "half_sine": lambda widths, _: np.sin(np.pi * widths) * (widths < 1),
    "biphasic_spike": lambda widths, _: np.sign(np.sin(2 * np.pi * widths)) * (widths < 1),
    "one_cycle": lambda widths, _: np.sin(2 * np.pi * widths) * (widths < 1),
    "double_spike": lambda widths, _: 1.0 * ((widths < 4) & (widths % 3 < 1)),
    "triple_spike": lambda widths, _: 1.0 * ((widths < 6) & (widths % 2.5 < 1)),
    "pointed_spike": lambda widths, _: 1 / (1 + 4 * (widths - 2) ** 2),
    "sinc": lambda widths, _: np.sinc(widths - 3),
    "ramp": lambda widths, _: widths * (widths < 1),
    "discharge": lambda widths, _: np.exp(-widths),
    "ringing": lambda widths, _: np.sin(2 * np.pi * widths) * np.exp(-widths),
    "burst": lambda widths, _: np.sin(2 * np.pi * widths) * (widths < 4),
    "chirp": lambda widths, _: np.sin(widths**2) * (widths < 5),
    "square": lambda _, periods: 1.0 * (periods < 0.5),
    "long_pulse": lambda _, periods: 1.0 * (periods < 0.25),
    "staircase": lambda _, periods: np.floor(3 * periods) / 2,
    "sawtooth": lambda _, periods: periods,
    "triangle": lambda _, periods: np.abs(2 * periods - 1),
    "sine": lambda _, periods: np.sin(2 * np.pi * periods) / 2,
    "half_wave": lambda _, periods: np.maximum(np.sin(2 * np.pi * periods), 0),
    "rectified_sine": lambda _, periods: np.sin(np.pi * periods),
}


@dataclass(frozen=True)
class Machine:
    """A shape that repeats. Its height is about 1."""

    shape: str
    period_s: float = 1
    width_s: float = 0.02
    jitter: float = 0  # the spread of its periods, as a fraction

    @classmethod
    def at_random(cls, rng: Generator) -> Self:
        """Most have a period that a heart could have, and the others are a hum."""
        periods_s = (0.35, 1.8) if rng.random() < 0.85 else (0.025, 0.35)
        period_s, width_s = log_uniform(rng, *periods_s), log_uniform(rng, 0.005, 0.2)
        return cls(str(rng.choice(list(SHAPES))), period_s, width_s, rng.choice((0, 0, 0.04)))

    def samples(self, count: int, rate_hz: float, rng: Generator) -> Samples:
        times = np.arange(count) / rate_hz
        cycles = 2 * int(count / rate_hz / self.period_s) + 4
        periods = self.period_s * rng.normal(1, self.jitter, cycles)
        starts = np.cumsum(periods) - periods[0] * (1 + rng.random())
        cycle = np.searchsorted(starts, times, "right") - 1
        since = times - starts[cycle]
        return np.asarray(SHAPES[self.shape](since / self.width_s, since / periods[cycle + 1]))

    def add_to(self, recording: Recording, height: float, rng: Generator) -> Recording:
        """`height` is relative to each signal's own swing."""

        def disturbed(samples: Samples) -> Samples:
            wave = self.samples(len(samples), recording.rate_hz, rng)
            return samples + height * swing(samples, recording) * wave

        return each_signal(recording, disturbed)

    def __str__(self) -> str:
        return f"{self.shape} of {1000 * self.width_s:.0f} ms every {self.period_s:.2f} s"


def each_signal(
    recording: Recording, change: Callable[[Samples], ArrayLike], rate_hz: float | None = None
) -> Recording:
    signals: dict[str, Any] = {name: change(one) for name, one in recording.signals.items()}
    return Recording(rate_hz or recording.rate_hz, **signals)


def swing(samples: Samples, recording: Recording) -> float:
    """The height of a typical beat: the median range of each second and a half."""
    parts = np.array_split(samples, max(int(recording.seconds / 1.5), 1))
    return float(np.nanmedian([np.ptp(part) for part in parts]))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
