"""Changes PPG summary beats. There are few real people, so most of it makes new ones."""

import torch
from torch import Tensor

from pulsegate_fw.signal.ppg import BEFORE_UPSTROKE, UPSTROKE_LEAD
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import UNIT
from pulsegate_models.training.augment_circuits import Circuits
from pulsegate_models.training.variation import HERTZ, Variation, shifted_high_pass

# (centre, width, spread): log gains of the pulse's parts, then waves reflected onto it
_PARTS = ((0, 12, 0.1), (25, 12, 0.2), (50, 14, 0.2), (80, 20, 0.25))
_REFLECTIONS = ((18, 8, 8), (32, 8, 10), (48, 9, 10), (65, 10, 10), (85, 14, 8))
_NOISES = ((1, 5), (6, 4))  # what averaging leaves of breathing and of movement


def augment_ppg(summaries: Tensor, strengths: Tensor, circuits: Circuits) -> Tensor:
    vary = Variation(strengths, BEFORE_UPSTROKE)
    beats, intervals = torch.split(summaries, BEAT_SAMPLES, dim=1)
    slowing = vary.own(0.06) + vary.shared(0.12)  # the log of the interval's change
    source = (
        vary.time * (1 + _morph(vary, 0.05))
        + (vary.time - 15).clamp(min=0) * (_morph(vary, 0.05) - 0.3 * slowing)
        + vary.own(0.3)
    )
    beats = vary.warp(beats, source) * _bumps(vary, _PARTS).exp() + _bumps(vary, _REFLECTIONS)
    high_pass = shifted_high_pass(0.8, vary.own(0.2) + vary.shared(0.4))
    treble = torch.exp((vary.own(0.075) + vary.shared(0.15)) * (HERTZ / 8).clamp(max=2) ** 2)
    beats = vary.filter(beats, high_pass * treble, _NOISES)
    beats = circuits.apply(beats, _upstroke_weights, BEFORE_UPSTROKE)
    return _as_summary(vary, beats, intervals * (slowing + vary.own(0.02)).exp())


def _upstroke_weights(beats: Tensor) -> Tensor:
    return (beats - beats[:, : 2 * BEFORE_UPSTROKE].amax(1, keepdim=True) / 2).relu()


def _morph(vary: Variation, spread: float) -> Tensor:
    return vary.own(0.4 * spread) + vary.shared(1.5 * spread)


def _bumps(vary: Variation, table: tuple[tuple[float, float, float], ...]) -> Tensor:
    return torch.stack([vary.bump(at, wide) * _morph(vary, by) for at, wide, by in table]).sum(0)


def _as_summary(vary: Variation, beats: Tensor, intervals: Tensor) -> Tensor:
    kept = vary.time < intervals - UPSTROKE_LEAD
    mean = (beats * kept).sum(1, keepdim=True) / kept.sum(1, keepdim=True)
    return torch.cat(
        [UNIT * torch.nn.functional.normalize((beats - mean) * kept), intervals], dim=1
    )
