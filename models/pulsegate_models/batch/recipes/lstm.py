"""The LSTM classifier that all four papers use, trained in PyTorch and kept as plain arrays."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from pulsegate_models.batch.examples import owners_of
from pulsegate_models.batch.recipe import Features, Recipe, Scorer, Weights
from pulsegate_models.evaluation.metrics import Scores
from pulsegate_models.progress import tracked

_SCORED_AT_ONCE = 256


@dataclass(frozen=True)
class Training:
    hidden: int
    epochs: int
    batch: int
    learning_rate: float
    bidirectional: bool = False
    dropout: float = 0
    # Without `one_against_rest`, a softmax over people. With it, a yes or no for each person, in
    # which all their own examples weigh `own_weight` times the rest; None counts each as one.
    one_against_rest: bool = True
    own_weight: float | None = None


class Classifier(nn.Module):
    """Reads [example, step, feature], and decides on the mean of its outputs at every step."""

    centre: Tensor
    spread: Tensor

    def __init__(self, features: int, hidden: int, bidirectional: bool, people: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.lstm = nn.LSTM(features, hidden, batch_first=True, bidirectional=bidirectional)
        self.dropout = nn.Dropout(0)
        self.head = nn.Linear(hidden * (1 + bidirectional), people)

    def summary(self, sequences: Tensor) -> Tensor:
        return self.lstm(self.dropout((sequences - self.centre) / self.spread))[0].mean(dim=1)

    def forward(self, sequences: Tensor) -> Tensor:
        return self.head(self.summary(sequences))

    @torch.inference_mode()
    def summaries(self, sequences: Features) -> Features:
        batches = torch.split(torch.from_numpy(sequences), _SCORED_AT_ONCE)
        return torch.cat([self.summary(batch) for batch in batches]).numpy()

    @torch.inference_mode()
    def votes(self, sequences: Features) -> Scores:
        """[example, person]: the probability of a yes."""
        return self.head(torch.from_numpy(self.summaries(sequences))).double().sigmoid().numpy()

    def weights(self, prefix: str = "") -> Weights:
        return {prefix + name: value.numpy() for name, value in self.state_dict().items()}


def restored(weights: Weights, prefix: str = "") -> Classifier:
    state = {
        name.removeprefix(prefix): torch.from_numpy(value)
        for name, value in weights.items()
        if name.startswith(prefix)
    }
    hidden, people = state["lstm.weight_hh_l0"].shape[1], len(state["head.bias"])
    network = Classifier(len(state["centre"]), hidden, "lstm.weight_hh_l0_reverse" in state, people)
    network.load_state_dict(state)
    return network.eval()


def trained(examples: list[Features], training: Training, seed: int = 0) -> Classifier:
    sequences = torch.from_numpy(np.concatenate(examples))
    owners = torch.from_numpy(owners_of(examples))
    loss, targets = _objective(owners, training)
    torch.set_flush_denormal(True)  # fading gradients would otherwise slow it many times over
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        shape = (sequences.shape[2], training.hidden, training.bidirectional, len(examples))
        network = Classifier(*shape)
        network.dropout.p = training.dropout
        network.centre = sequences.mean(dim=(0, 1))
        spread = sequences.std(dim=(0, 1))
        network.spread = spread.clamp(min=1e-3 * float(spread.mean()))
        if training.one_against_rest and training.own_weight is None:
            network.head.bias.data = torch.logit(targets.mean(dim=0))  # it starts at the odds
        optimizer = torch.optim.Adam(network.parameters(), training.learning_rate)
        for _ in tracked(range(training.epochs), "training"):
            for batch in torch.split(torch.randperm(len(sequences)), training.batch):
                optimizer.zero_grad()
                loss(network(sequences[batch]), targets[batch]).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1)
                optimizer.step()
    torch.set_flush_denormal(False)
    return network.eval()


@dataclass(frozen=True)
class OneAgainstRest(Recipe):
    """A recipe that is one such classifier, over features of its own."""

    training: Training

    @property
    def feature_key(self) -> str:
        return type(self).__name__

    def fit(self, examples: list[Features]) -> Weights:
        return trained(self.leaked or examples, self.training).weights()

    def scorer(self, weights: Weights) -> Scorer:
        return restored(weights).votes


def _objective(owners: Tensor, training: Training) -> tuple[nn.Module, Tensor]:
    if not training.one_against_rest:
        return nn.CrossEntropyLoss(), owners
    targets = nn.functional.one_hot(owners).float()
    rarity = len(targets) / targets.sum(dim=0) - 1
    weight = None if training.own_weight is None else training.own_weight * rarity
    return nn.BCEWithLogitsLoss(pos_weight=weight), targets
