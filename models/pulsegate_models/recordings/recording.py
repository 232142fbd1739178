"""A recording in memory."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pulsegate_models.errors import BadInput

Samples = NDArray[np.float64]

SIGNALS = ("ecg", "ppg", "eog")
LOWEST_RATE_HZ = 10
HIGHEST_RATE_HZ = 100_000


class Recording:
    """Evenly spaced samples of one or more signals, in any unit. NaN marks a missing sample.

    `ppg` may also be a camera's mean red, green and blue, one row a frame.
    """

    def __init__(
        self,
        rate_hz: float,
        *,
        ecg: ArrayLike | None = None,
        ppg: ArrayLike | None = None,
        eog: ArrayLike | None = None,
    ) -> None:
        if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
            raise BadInput(
                f"a sample rate of {rate_hz:g} Hz is outside "
                f"{LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz"
            )
        self.rate_hz = float(rate_hz)
        self.signals = {
            name: _as_samples(name, values)
            for name, values in zip(SIGNALS, (ecg, ppg, eog), strict=True)
            if values is not None
        }
        if not self.signals:
            raise BadInput("a recording needs at least one of ecg=, ppg= and eog=")
        if len({len(samples) for samples in self.signals.values()}) > 1:
            raise BadInput("the signals of a recording must have the same length")

    @property
    def ecg(self) -> Samples | None:
        return self.signals.get("ecg")

    @property
    def ppg(self) -> Samples | None:
        return self.signals.get("ppg")

    @property
    def eog(self) -> Samples | None:
        return self.signals.get("eog")

    @property
    def seconds(self) -> float:
        return len(next(iter(self.signals.values()))) / self.rate_hz

    def signal(self, name: str) -> Samples:
        if name not in self.signals:
            raise BadInput(f"the recording has no {name}, only {' and '.join(self.signals)}")
        return self.signals[name]

    def between(self, start_s: float, stop_s: float = math.inf) -> Self:
        span = slice(round(start_s * self.rate_hz), round(min(stop_s, self.seconds) * self.rate_hz))
        return type(self)(self.rate_hz, **{name: x[span] for name, x in self.signals.items()})

    def __repr__(self) -> str:
        return f"<Recording: {'+'.join(self.signals)}, {self.seconds:g} s at {self.rate_hz:g} Hz>"


def _as_samples(name: str, values: ArrayLike) -> Samples:
    try:
        samples = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{name} must be numbers: {error}") from error
    if name == "ppg" and samples.shape[1:] == (3,):
        # Which colour carries the pulse depends on the phone, but one that does not adds little.
        samples = samples.sum(axis=1)
    if samples.ndim != 1:
        raise BadInput(f"{name} must be one row of samples, not an array of shape {samples.shape}")
    return samples
