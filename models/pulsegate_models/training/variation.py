"""Random changes to a batch of beats, in which each two rows are one person's."""

import torch
from torch import Tensor

from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_fw.signal.summary import BEAT_SAMPLES

_PADDED = 256
HERTZ = torch.fft.rfftfreq(_PADDED, 1 / RATE_HZ)


class Variation:
    """Times are in samples from the beat's centre, which is `before` samples in."""

    def __init__(self, strengths: Tensor, before: int) -> None:
        self.time = torch.arange(BEAT_SAMPLES, dtype=torch.float32) - before
        self._strengths = strengths
        self._before = before

    def own(self, spread: float) -> Tensor:
        """A change that the network must learn to overlook."""
        return spread * self._strengths * torch.randn(len(self._strengths), 1)

    def shared(self, spread: float) -> Tensor:
        """The same for both of a pair, which makes a new person of them."""
        return spread * torch.randn(len(self._strengths) // 2, 1).repeat_interleave(2, dim=0)

    def bump(self, centre: float, width: float) -> Tensor:
        return torch.exp(-0.5 * ((self.time - centre) / width) ** 2)

    def warp(self, beats: Tensor, source_time: Tensor) -> Tensor:
        source = (source_time + self._before).clamp(0, BEAT_SAMPLES - 1.001)
        left = source.long()
        return torch.lerp(beats.gather(1, left), beats.gather(1, left + 1), source - left)

    def filter(
        self, beats: Tensor, response: Tensor, noises: tuple[tuple[int, int], ...]
    ) -> Tensor:
        """Apply a response over HERTZ, then add noises, each a corner in Hz and a typical level."""
        spectrum = torch.fft.rfft(beats - beats.mean(1, keepdim=True), _PADDED) * response
        for corner_hz, level in noises:
            shape = 1 / (1 + (HERTZ / corner_hz) ** 2)
            unit = shape * (_PADDED / shape.square().mean()).sqrt()
            spectrum += torch.randn_like(spectrum) * unit * self.own(level)
        return torch.fft.irfft(spectrum)[:, :BEAT_SAMPLES]


def shifted_high_pass(corner_hz: float, shift_hz: Tensor) -> Tensor:
    """Moves a first-order corner. A negative shift undoes some of the recording's own."""
    return (1j * HERTZ + corner_hz) / (
        1j * HERTZ + corner_hz + shift_hz.clamp(min=-0.8 * corner_hz)
    )
