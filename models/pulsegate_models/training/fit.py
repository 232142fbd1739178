"""Trains the network to tell people apart, and to know a beat on which it cannot."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, pad, softplus
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import trange

from pulsegate_models.training.batches import Batches
from pulsegate_models.training.network import Network
from pulsegate_models.training.recipes import Recipe

_WEIGHT_DECAY = 0.05
_AVERAGED_SHARE = 0.1  # of the steps, over which the weights' average forgets
_SPREAD_WEIGHT = 1
_KIND_WEIGHT = 5
_FILTERED_KIND_WEIGHT = 0.3  # behind a narrow filter, a heart and a machine may really look alike
_CAUTION = 0.8  # overstating a spread admits strangers, and so costs four times as much
_STRANGERS = 64  # beats among which the nearest is sought, so that parts of any size agree


def fit(network: Network, recipe: Recipe, batches: Batches, label: str) -> Network:
    """Returns a running average of the weights, which depends less on the last steps' luck."""
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, recipe.learning_rate, recipe.steps, pct_start=0.1
    )
    decay = max(1 - 1 / (_AVERAGED_SHARE * recipe.steps), 0)
    blend = get_ema_multi_avg_fn(decay)  # type: ignore[no-untyped-call]
    average = AveragedModel(network, multi_avg_fn=blend, use_buffers=True)
    # Half precision nearly doubles the speed where the processor has it, and is slow elsewhere.
    has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    network.train()
    for _ in trange(recipe.steps, desc=label, unit=" steps", disable=None, leave=False):
        beats = batches.draw()
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            embeddings, spreads, suspicions = network(beats)
        owners, strangers = _cosines(embeddings[: batches.hearts])
        loss = (
            _matching_loss(owners, strangers, recipe.temperature)
            + _SPREAD_WEIGHT * _spread_loss(spreads[: batches.hearts], strangers.detach(), batches)
            + _KIND_WEIGHT * _kind_loss(suspicions, batches)
        )
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        average.update_parameters(network)
    network.load_state_dict(average.module.state_dict())
    return network.eval()


def _cosines(embeddings: Tensor) -> tuple[Tensor, Tensor]:
    """Each beat's with its partner, and a table of those with everyone else's."""
    unit, rows = normalize(embeddings), torch.arange(len(embeddings))
    same_person = rows[:, None] // 2 == rows // 2
    return (unit * unit[rows ^ 1]).sum(1), (unit @ unit.T).masked_fill(same_person, -torch.inf)


def _matching_loss(owners: Tensor, strangers: Tensor, temperature: float) -> Tensor:
    """Each pair must beat the strangers of the whole batch, and not only its own.

    One threshold then suits all, and no kind of beat or front end can settle in a crowded corner.
    """
    bar = (strangers / temperature).logsumexp((0, 1)) - math.log(len(owners))
    return softplus(bar - owners / temperature).mean()


def _spread_loss(spreads: Tensor, strangers: Tensor, batches: Batches) -> Tensor:
    """A part's spread is the typical distance from a beat to its nearest stranger there."""
    actual = torch.empty_like(spreads)
    for part in batches.parts:
        nearest = strangers[part, part][:, :_STRANGERS].amax(1)
        actual[part] = (1 - nearest).clamp(min=1e-3).log2().mean()
    errors = spreads - (actual - actual[~batches.is_filtered].mean())
    return (errors.square() * torch.where(errors > 0, _CAUTION, 1 - _CAUTION)).mean()


def _kind_loss(suspicions: Tensor, batches: Batches) -> Tensor:
    losses = cross_entropy(pad(suspicions, (1, 0)), batches.kinds, reduction="none")
    batches.note(losses.detach())
    weights = torch.ones_like(losses)
    weights[: batches.hearts][batches.is_filtered] = _FILTERED_KIND_WEIGHT
    return (weights * losses).mean()
