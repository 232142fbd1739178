"""Trains the network to bring one person's summary beats together, and others' apart."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from tqdm import trange

from pulsegate_models.training.augment import augment
from pulsegate_models.training.corpus import Person
from pulsegate_models.training.network import Network

# People in each batch. Heartprint is tiny, but it shows how people change between days.
_BATCH = {("heartprint",): 32, ("cinc2017",): 96, ("chapman", "ptb-xl", "ludb"): 112}
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05
_TEMPERATURE = 0.07


def fit(people: list[Person], steps: int, rng: np.random.Generator) -> Network:
    """Everyone must have two groups of beats or more."""
    network = Network()
    pools = [([p for p in people if p.source in sets], size) for sets, size in _BATCH.items()]
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, steps, pct_start=0.1)
    for _ in (progress := trange(steps, desc="training", unit=" steps", disable=None)):
        pairs = torch.cat([_draw_pairs(pool, size, rng) for pool, size in pools if pool])
        loss = _contrastive_loss(network(augment(pairs)))
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
    _whiten(network.eval(), pools[0][0])
    return network


def _draw_pairs(pool: list[Person], size: int, rng: np.random.Generator) -> Tensor:
    """Two beats in a row for each person drawn, from two different groups."""
    beats = []
    for index in rng.choice(len(pool), min(size, len(pool)), replace=False):
        groups = pool[index].groups
        for chosen in rng.permutation(len(groups))[:2]:
            beats.append(groups[chosen][rng.integers(len(groups[chosen]))])
    return torch.tensor(np.array(beats), dtype=torch.float32)


def _contrastive_loss(embeddings: Tensor) -> Tensor:
    """Each beat must pick its partner out of the batch."""
    unit = normalize(embeddings)
    logits = (unit @ unit.T / _TEMPERATURE).fill_diagonal_(-torch.inf)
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
