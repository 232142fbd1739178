"""The embedding network, in floats."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pulsegate_fw.auth.network import EXTRA_OUTPUTS, INPUT_STEP, MIDDLE_INTERVAL
from pulsegate_fw.signal.summary import BEAT_SAMPLES

INPUT_SCALE = 0.04  # of one int8 step
EMBEDDING_SIZE = 32
SPARE_FILTERS = (1, 1, 3)  # of each convolution, which a model file spends on clearing the LSTM


@dataclass(frozen=True)
class Shape:
    convolutions: tuple[tuple[int, int, int], ...]  # filters, width, stride
    lstm_units: int

    def __str__(self) -> str:
        filters = ", ".join(str(count) for count, _, _ in self.convolutions)
        return (
            f"Convolutions of {filters} filters, an LSTM of {self.lstm_units}, "
            f"and {EMBEDDING_SIZE} outputs"
        )


class ConvolutionBlock(nn.Module):
    """Pads as TensorFlow Lite's SAME does: the odd sample goes at the end.

    It works on [beat, channel, 1, time] with channels last, which a processor runs twice as fast.
    """

    def __init__(self, channels: int, filters: int, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self._padding = ((width - stride) // 2, (width - stride + 1) // 2)
        self.convolution = nn.Conv2d(channels, filters, (1, width), (1, stride), bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(filters)

    def forward(self, signal: Tensor) -> Tensor:
        padded = nn.functional.pad(signal, self._padding)
        return nn.functional.relu(self.norm(self.convolution(padded)), inplace=True)

    def fold(self) -> None:
        """Take the normalisation into the weights, as a model file has them."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.convolution = nn.utils.fuse_conv_bn_eval(self.convolution.eval(), self.norm.eval())
            self.norm = nn.Identity()


class Outputs(NamedTuple):
    embeddings: Tensor
    spreads: Tensor  # how far off strangers lie on that front end, in octaves from a clean one
    suspicions: Tensor  # the log odds of a machine, and of the other signal, against a heart


class Network(nn.Module):
    """Strided convolutions, an LSTM along the beat, and its steps into one dense layer.

    The LSTM skips the first and the last step, whose samples their neighbours see too. A model
    file uses those two to clear the LSTM's state.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.blocks = []
        channels, steps = 2, BEAT_SAMPLES
        for (filters, width, stride), spare in zip(shape.convolutions, SPARE_FILTERS, strict=True):
            self.blocks.append(ConvolutionBlock(channels, filters - spare, width, stride))
            channels, steps = filters - spare, steps // stride
        self.convolutions = nn.Sequential(*self.blocks)
        self.lstm = nn.LSTM(channels, shape.lstm_units, batch_first=True)
        self.dense = nn.Linear((steps - 2) * shape.lstm_units, EMBEDDING_SIZE + EXTRA_OUTPUTS)

    def forward(self, summaries: Tensor) -> Outputs:
        states, _ = self.lstm(as_sequence(self.convolutions(as_input(summaries))))
        outputs = self.dense(states.flatten(1)).float()
        embeddings, spreads, suspicions = outputs.split((EMBEDDING_SIZE, 1, 2), 1)
        return Outputs(embeddings, spreads[:, 0], suspicions)


def as_input(summaries: Tensor) -> Tensor:
    """What the firmware's `Network.embed` writes, without the rounding."""
    beats, intervals = torch.split(summaries, BEAT_SAMPLES, dim=1)
    steps = torch.stack([beats / INPUT_STEP, (intervals - MIDDLE_INTERVAL).expand_as(beats)], 2)
    return (INPUT_SCALE * steps.clamp(-128, 127))[:, None].permute(0, 3, 1, 2)


def as_sequence(features: Tensor) -> Tensor:
    return features[:, :, 0, 1:-1].transpose(1, 2)
