"""Trains the network to bring one person's summary beats together, and others' apart."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from tqdm import trange

from pulsegate_models.training.network import Network
from pulsegate_models.training.people import Person
from pulsegate_models.training.recipes import Draw, Recipe

_WEIGHT_DECAY = 0.05


class _Pairs:
    """Draws two beats in a row for each person, from two different groups."""

    def __init__(self, draw: Draw, people: list[Person], rng: np.random.Generator) -> None:
        people = [person for person in people if person.source in draw.sources]
        groups = [group for person in people for group in person.groups]
        self._draw, self._rng = draw, rng
        self._beats = torch.tensor(np.concatenate(groups), dtype=torch.float32)
        self._beat_counts = np.array([len(group) for group in groups])
        self._first_beats = np.cumsum(self._beat_counts) - self._beat_counts
        self._group_counts = np.array([len(person.groups) for person in people])
        self._first_groups = np.cumsum(self._group_counts) - self._group_counts

    def draw(self) -> Tensor:
        if not self._draw.blended:
            return self._draw_people()
        share = 0.25 + 0.5 * torch.rand(self._draw.people, 1)
        return torch.lerp(self._draw_people(), self._draw_people(), share.repeat_interleave(2, 0))

    def _draw_people(self) -> Tensor:
        """Nobody comes twice until everyone has come once. Augmentation then tells them apart."""
        chosen = np.resize(self._rng.permutation(len(self._group_counts)), self._draw.people)
        counts = self._group_counts[chosen]
        first = self._rng.integers(counts)
        second = (first + 1 + self._rng.integers(counts - 1)) % counts
        groups = (self._first_groups[chosen, None] + np.stack([first, second], axis=1)).ravel()
        return self._beats[
            self._first_beats[groups] + self._rng.integers(self._beat_counts[groups])
        ]


def fit(network: Network, recipe: Recipe, people: list[Person], seed: int, label: str) -> Network:
    """Everyone must have two groups of beats or more."""
    rng = np.random.default_rng(seed)
    pools = [_Pairs(draw, people, rng) for draw in recipe.batch]
    strengths = torch.cat([torch.full((2 * d.people, 1), d.strength) for d in recipe.batch])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.learning_rate, recipe.steps, pct_start=0.1
    )
    network.train()
    for _ in trange(recipe.steps, desc=label, unit=" steps", disable=None, leave=False):
        pairs = recipe.augment(torch.cat([pool.draw() for pool in pools]), strengths)
        loss = _contrastive_loss(network(pairs), recipe.temperature)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
    network.eval()
    if recipe.whitened_on:
        _whiten(network, [person for person in people if person.source == recipe.whitened_on])
    return network


def _contrastive_loss(embeddings: Tensor, temperature: float) -> Tensor:
    """Each beat must pick its partner out of the batch."""
    unit = normalize(embeddings)
    logits = (unit @ unit.T / temperature).fill_diagonal_(-torch.inf)
    return cross_entropy(logits, torch.arange(len(unit)) ^ 1)


@torch.no_grad()
def _whiten(network: Network, people: list[Person]) -> None:
    """Centre the embeddings, and shrink the directions in which a person varies between days."""
    embedded = [
        network(torch.tensor(np.concatenate(p.groups), dtype=torch.float32)) for p in people
    ]
    centre = torch.stack([own.mean(0) for own in embedded]).mean(0)
    variances, axes = torch.linalg.eigh(torch.cat([own - own.mean(0) for own in embedded]).T.cov())
    # So few people estimate the variances poorly, so each is mixed with their mean.
    whitening = (axes * (variances + variances.mean()).rsqrt()) @ axes.T
    network.dense.weight.copy_(whitening @ network.dense.weight)
    network.dense.bias.copy_(whitening @ (network.dense.bias - centre))
