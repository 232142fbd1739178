"""Puts whole parts of a batch through one narrow or disturbed front end each."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.signal import sosfreqz
from torch import Tensor
from torch.nn.functional import avg_pool1d, normalize

from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import UNIT
from pulsegate_models.circuits import CORNERS_HZ, Band

_HERTZ = torch.fft.rfftfreq(BEAT_SAMPLES, 1 / RATE_HZ)
_TIME = torch.arange(BEAT_SAMPLES, dtype=torch.float32)
_BANDS = 2000
_DISTURBED_SHARE = 0.25
_LONGEST_DELAY = 40  # of a filter, in samples
_REACH = 16  # either side of a beat, in which a front end seeks its centre


class Circuits:
    """Gives each of `parts`, a slice of a batch's rows, a new circuit at every call."""

    def __init__(
        self, signal: str, parts: list[slice], machines: Tensor, rng: np.random.Generator
    ) -> None:
        self._parts, self._machines, self._rng = parts, machines[:, :BEAT_SAMPLES], rng
        self._responses = [_response(Band.at_random(signal, rng)) for _ in range(_BANDS)]
        # Sampling too slowly cuts off all above half of the rate.
        highest_hz = CORNERS_HZ[signal][1][1]
        cuts_hz = rng.uniform(0.4, 0.7, _BANDS // 8) * highest_hz
        self._responses += [torch.sigmoid(cut_hz - _HERTZ) for cut_hz in cuts_hz]

    def apply(self, beats: Tensor, weights: Callable[[Tensor], Tensor], centre: int) -> Tensor:
        """A front end aligns a beat so that the centroid of its `weights` is at `centre`."""
        for part in self._parts:
            if self._rng.random() < _DISTURBED_SHARE:
                beats[part] += self._interference()
            else:
                filtered = self._filter(beats[part])
                beats[part] = _shifted(filtered, _centroid(weights(filtered), centre) - centre)
        return beats

    def _interference(self) -> Tensor:
        """What a machine leaves in everyone's summary beat, short of taking it over."""
        wave = self._machines[self._rng.integers(len(self._machines))]
        delay = self._rng.choice((0, int(self._rng.integers(BEAT_SAMPLES))))
        return self._rng.uniform(0.1, 0.8) * wave.roll(int(delay))

    def _filter(self, beats: Tensor) -> Tensor:
        """A beat repeats, so it is filtered as one cycle, once its ends are made to meet."""
        cycles = beats - (beats[:, -1:] - beats[:, :1]) * _TIME / BEAT_SAMPLES
        response = self._responses[self._rng.integers(len(self._responses))]
        return UNIT * normalize(torch.fft.irfft(torch.fft.rfft(cycles) * response))


def _response(band: Band) -> Tensor:
    _, response = sosfreqz(band.sections(RATE_HZ), _HERTZ.numpy(), fs=RATE_HZ)
    return torch.tensor(abs(response) ** 2 if band.zero_phase else response, dtype=torch.complex64)


def _centroid(weights: Tensor, centre: int) -> Tensor:
    smooth = avg_pool1d(weights, _REACH + 1, 1, _REACH // 2)
    first = centre - _REACH
    peak = first + smooth[:, first : centre + _LONGEST_DELAY].argmax(1, keepdim=True)
    near = weights * ((_TIME - peak).abs() <= _REACH) + 1e-9
    return (near * _TIME).sum(1, keepdim=True) / near.sum(1, keepdim=True)


def _shifted(cycles: Tensor, earlier: Tensor) -> Tensor:
    turns = torch.polar(torch.ones(1), 2 * torch.pi * _HERTZ / RATE_HZ * earlier)
    return torch.fft.irfft(torch.fft.rfft(cycles) * turns)
