"""The embedding network, in floats."""

from torch import Tensor, nn

from pulsegate_fw.signal.summary import BEAT_SAMPLES

INPUT_UNIT = 100  # summary-beat steps to the network's 1.0
CONVOLUTIONS = ((16, 9, 2), (24, 7, 2), (40, 5, 2), (40, 3, 2))  # filters, width, stride
LSTM_UNITS = 32
EMBEDDING_SIZE = 32


class ConvolutionBlock(nn.Module):
    """Pads as TensorFlow Lite's SAME does: the odd sample goes at the end."""

    def __init__(self, channels: int, filters: int, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self._padding = ((width - stride) // 2, (width - stride + 1) // 2)
        self.convolution = nn.Conv1d(channels, filters, width, stride, bias=False)
        self.norm = nn.BatchNorm1d(filters)

    def forward(self, signal: Tensor) -> Tensor:
        padded = nn.functional.pad(signal, self._padding)
        return nn.functional.relu(self.norm(self.convolution(padded)))


class Network(nn.Module):
    """Strided convolutions, an LSTM along the beat, and all of its steps into one dense layer."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = []
        channels, steps = 1, BEAT_SAMPLES
        for filters, width, stride in CONVOLUTIONS:
            self.blocks.append(ConvolutionBlock(channels, filters, width, stride))
            channels, steps = filters, steps // stride
        self.convolutions = nn.Sequential(*self.blocks)
        self.lstm = nn.LSTM(channels, LSTM_UNITS, batch_first=True)
        self.dense = nn.Linear(steps * LSTM_UNITS, EMBEDDING_SIZE)

    def forward(self, beats: Tensor) -> Tensor:
        features = self.convolutions(beats[:, None] / INPUT_UNIT)
        states, _ = self.lstm(features.transpose(1, 2))
        embeddings: Tensor = self.dense(states.flatten(1))
        return embeddings
