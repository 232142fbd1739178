"""Changes ECG summary beats as another day, heart rate or sensor would."""

import torch
from torch import Tensor

from pulsegate_fw.signal.ecg import BEFORE_QRS, UPRIGHT
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import UNIT
from pulsegate_models.training.augment_circuits import Circuits
from pulsegate_models.training.variation import HERTZ, Variation, shifted_high_pass

# (centre, width, spread of the log gain) of the P, R, S, ST and T waves
_WAVES = ((-36, 14, 0.3), (-2, 4, 0.12), (6, 4, 0.22), (25, 12, 0.22), (62, 28, 0.3))
_NOISES = ((2, 8), (30, 3))  # what averaging leaves of wander and of muscle noise
_OWN_SHARE = 0.7


def augment_ecg(summaries: Tensor, strengths: Tensor, circuits: Circuits) -> Tensor:
    vary = Variation(strengths, BEFORE_QRS)
    beats, intervals = torch.split(summaries, BEAT_SAMPLES, dim=1)
    slowing = _morph(vary, 0.16)  # the log of the interval's change
    intervals = intervals * slowing.exp()
    beats = _scale_waves(vary, _stretch(vary, beats, slowing))
    # Sensors differ in their high-pass corner and in their treble.
    treble = torch.exp(vary.own(0.13) * (HERTZ / 30).clamp(max=2))
    beats = vary.filter(beats, shifted_high_pass(0.5, vary.own(0.24)) * treble, _NOISES)
    beats = torch.where(slowing < 0, _with_next_beat(vary, beats, intervals), beats)
    beats = circuits.apply(beats, _qrs_weights, BEFORE_QRS)
    return torch.cat([_as_summary(vary, beats), intervals * vary.own(0.03).exp()], dim=1)


def _qrs_weights(beats: Tensor) -> Tensor:
    return (beats.roll(-1, 1) - beats.roll(1, 1)).square()


def _morph(vary: Variation, spread: float) -> Tensor:
    return vary.own(_OWN_SHARE * spread) + vary.shared(spread)


def _stretch(vary: Variation, beats: Tensor, slowing: Tensor) -> Tensor:
    """The QT and PR intervals follow the heart rate; the QRS complex hardly does."""
    time = vary.time
    source = (
        time * (1 + _morph(vary, 0.025))
        + (time - 10).clamp(min=0) * (_morph(vary, 0.04) - 0.46 * slowing)
        + (time + 10).clamp(-20, 0) * (_morph(vary, 0.06) - 0.2 * slowing)
        + _morph(vary, 0.3)
    )
    return vary.warp(beats, source)


def _scale_waves(vary: Variation, beats: Tensor) -> Tensor:
    """Electrode placement and posture change each wave's height."""
    baseline = beats[:, BEFORE_QRS - 20 : BEFORE_QRS - 12].mean(1, keepdim=True)
    log_gain = torch.stack([vary.bump(at, wide) * _morph(vary, by) for at, wide, by in _WAVES])
    return (beats - baseline) * log_gain.sum(0).exp() + vary.bump(35, 20) * _morph(vary, 8)


def _with_next_beat(vary: Variation, beats: Tensor, intervals: Tensor) -> Tensor:
    """At a fast rate, the start of the next beat shows after the T wave."""
    in_next = (vary.time + BEFORE_QRS - intervals).long()
    share = ((in_next - 10) / 15).clamp(0, 1) * ((vary.time - 75) / 15).clamp(0, 1)
    return torch.lerp(beats, beats.gather(1, in_next.clamp(0, BEAT_SAMPLES - 1)), share)


def _as_summary(vary: Variation, beats: Tensor) -> Tensor:
    ramp = torch.nn.functional.normalize(vary.time - vary.time.mean(), dim=0)
    beats = beats - beats.mean(1, keepdim=True) - (beats @ ramp)[:, None] * ramp
    upright = torch.stack([weight * beats[:, start:stop].sum(1) for start, stop, weight in UPRIGHT])
    return UNIT * torch.nn.functional.normalize(beats) * upright.sum(0).sign()[:, None]
