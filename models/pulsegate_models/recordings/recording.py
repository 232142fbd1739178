"""A recording in memory."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pulsegate_models.errors import BadInput

Samples = NDArray[np.float64]

SIGNALS = ("ecg", "ppg", "eog")
LOWEST_RATE_HZ = 10
HIGHEST_RATE_HZ = 100_000
MOST_CHANNELS = 256
MOST_SAMPLES = 200_000_000  # of a channel: over two days at 1 kHz
LONGEST_S = 7 * 86400

_COUNTED_AT_ONCE = 2**20


class Recording:
    """Evenly spaced samples of one or more signals, in any unit. NaN marks a missing sample.

    `ppg` may also be a camera's mean red, green and blue, one row a frame. `eog` may have a column
    for each of several channels, which `eog_channels` then names.
    """

    def __init__(
        self,
        rate_hz: float,
        *,
        ecg: ArrayLike | None = None,
        ppg: ArrayLike | None = None,
        eog: ArrayLike | None = None,
        eog_channels: Sequence[str] = (),
    ) -> None:
        if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
            raise BadInput(
                f"a sample rate of {rate_hz:g} Hz is outside "
                f"{LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz"
                + (
                    "; a series of heart rates is no waveform"
                    if 0 < rate_hz < LOWEST_RATE_HZ
                    else ""
                )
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
        if self.seconds > LONGEST_S:
            raise BadInput(f"a recording may last at most {LONGEST_S // 86400} days; split it")
        self.eog_channels = tuple(eog_channels)
        if eog_channels and (len(eog_channels),) != np.shape(self.signals.get("eog", 0))[1:]:
            raise BadInput("eog_channels must name each column of eog")

    def __len__(self) -> int:
        return len(next(iter(self.signals.values())))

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
        return len(self) / self.rate_hz

    def signal(self, name: str) -> Samples:
        if name not in self.signals:
            raise BadInput(f"the recording has no {name}, only {' and '.join(self.signals)}")
        return self.signals[name]

    def missing_samples(self, name: str) -> int:
        samples = self.signal(name)
        starts = range(0, len(samples), _COUNTED_AT_ONCE)
        parts = (np.isfinite(samples[start : start + _COUNTED_AT_ONCE]) for start in starts)
        rows = (part if part.ndim == 1 else part.all(axis=1) for part in parts)
        return len(samples) - sum(int(np.count_nonzero(part)) for part in rows)

    def between(self, start_s: float, stop_s: float = math.inf) -> Self:
        span = slice(round(start_s * self.rate_hz), round(min(stop_s, self.seconds) * self.rate_hz))
        parts = {name: samples[span] for name, samples in self.signals.items()}
        return type(self)(self.rate_hz, eog_channels=self.eog_channels, **parts)

    def __repr__(self) -> str:
        return f"<Recording: {'+'.join(self.signals)}, {self.seconds:g} s at {self.rate_hz:g} Hz>"


def _as_samples(name: str, values: ArrayLike) -> Samples:
    try:
        is_single = getattr(values, "dtype", None) == np.float32  # as a long recording is kept
        samples: Samples = np.asarray(values, dtype="f" if is_single else "d")
    except (TypeError, ValueError) as error:
        raise BadInput(f"{name} must be numbers: {error}") from error
    if name == "ppg" and samples.shape[1:] == (3,):
        # Which colour carries the pulse depends on the phone, but one that does not adds little.
        samples = samples.sum(axis=1)
    is_table = name == "eog" and samples.ndim == 2 and 0 < samples.shape[1] <= MOST_CHANNELS
    if samples.ndim != 1 and not is_table:
        raise BadInput(f"{name} must be one row of samples, not an array of shape {samples.shape}")
    return samples
