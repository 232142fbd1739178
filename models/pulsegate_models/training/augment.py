"""Changes a summary beat as another day, heart rate or sensor would."""

import torch
from torch import Tensor

from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_fw.signal.summary import BEAT_SAMPLES, BEFORE_QRS, UPRIGHT
from pulsegate_fw.vectors import UNIT

_TIME = torch.arange(BEAT_SAMPLES, dtype=torch.float32) - BEFORE_QRS  # samples from the QRS centre
_RAMP = torch.nn.functional.normalize(_TIME - _TIME.mean(), dim=0)
_PADDED = 256
_HERTZ = torch.fft.rfftfreq(_PADDED, 1 / RATE_HZ)

# (centre, width, spread of the log gain) of the P, R, S, ST and T waves
_WAVES = ((-36, 14, 0.3), (-2, 4, 0.12), (6, 4, 0.22), (25, 12, 0.22), (62, 28, 0.3))
_NOISES = ((2, 8), (30, 3))  # (corner in Hz, typical level) of wander and of muscle noise
_FAST_SHARE = 0.3


def augment(beats: Tensor) -> Tensor:
    """Random variations of [beat, sample], in which each two rows are one person's."""
    beats = _scale_waves(_stretch(beats))
    return _as_summary(_add_next_beat(_add_noise(_filter(beats))))


def _normal(beats: Tensor, spread: float) -> Tensor:
    return spread * torch.randn(len(beats), 1)


def _morph(beats: Tensor, spread: float) -> Tensor:
    """A change of shape. Part is shared by a pair, which makes a new person of each one drawn."""
    return _normal(beats, spread) + _normal(beats[::2], spread).repeat_interleave(2, dim=0)


def _bump(centre: float | Tensor, width: float) -> Tensor:
    return torch.exp(-0.5 * ((_TIME - centre) / width) ** 2)


def _stretch(beats: Tensor) -> Tensor:
    """The QT and PR intervals follow the heart rate; the QRS complex hardly does."""
    source = (
        _TIME * (1 + _morph(beats, 0.025))
        + (_TIME - 10).clamp(min=0) * _morph(beats, 0.09)
        + (_TIME + 10).clamp(-20, 0) * _morph(beats, 0.06)
        + _morph(beats, 0.3)
    )
    source = (source + BEFORE_QRS).clamp(0, BEAT_SAMPLES - 1.001)
    left = source.long()
    return torch.lerp(beats.gather(1, left), beats.gather(1, left + 1), source - left)


def _scale_waves(beats: Tensor) -> Tensor:
    """Electrode placement and posture change each wave's height."""
    baseline = beats[:, BEFORE_QRS - 20 : BEFORE_QRS - 12].mean(1, keepdim=True)
    log_gain = torch.stack(
        [_bump(at, width) * _morph(beats, spread) for at, width, spread in _WAVES]
    )
    return (beats - baseline) * log_gain.sum(0).exp() + _bump(35, 20) * _morph(beats, 8)


def _filter(beats: Tensor) -> Tensor:
    """Sensors differ in their high-pass corner and in their treble."""
    corner_hz = _normal(beats, 0.4)  # a negative one undoes some of the recording's own
    high_pass = (1j * _HERTZ + 0.5) / (1j * _HERTZ + 0.5 + corner_hz.clamp(min=-0.4))
    treble = torch.exp(_normal(beats, 0.22) * (_HERTZ / 30).clamp(max=2))
    beats = beats - beats.mean(1, keepdim=True)
    return torch.fft.irfft(torch.fft.rfft(beats, _PADDED) * high_pass * treble)[:, :BEAT_SAMPLES]


def _add_noise(beats: Tensor) -> Tensor:
    """What averaging leaves of wander and muscle noise."""
    for corner_hz, level in _NOISES:
        shape = 1 / (1 + (_HERTZ / corner_hz) ** 2)
        noise = torch.fft.irfft(torch.fft.rfft(torch.randn(len(beats), _PADDED)) * shape)
        beats = beats + noise[:, :BEAT_SAMPLES] / noise.std() * _normal(beats, level)
    return beats


def _add_next_beat(beats: Tensor) -> Tensor:
    """At a fast rate, the start of the next beat shows after the T wave."""
    interval = torch.randint(125, 200, (len(beats), 1))
    in_next = (_TIME + BEFORE_QRS - interval).long()
    share = ((in_next - 10) / 15).clamp(0, 1) * ((_TIME - 75) / 15).clamp(0, 1)
    fast = torch.rand(len(beats), 1) < _FAST_SHARE
    return torch.lerp(beats, beats.gather(1, in_next.clamp(min=0)), share * fast)


def _as_summary(beats: Tensor) -> Tensor:
    beats = beats - beats.mean(1, keepdim=True) - (beats @ _RAMP)[:, None] * _RAMP
    upright = torch.stack([weight * beats[:, start:stop].sum(1) for start, stop, weight in UPRIGHT])
    return UNIT * torch.nn.functional.normalize(beats) * upright.sum(0).sign()[:, None]
