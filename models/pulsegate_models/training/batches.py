"""Draws the batches that a network is trained on: pairs of one person's beats, then decoys."""

import numpy as np
import torch
from torch import Tensor

from pulsegate_models.training.augment_circuits import Circuits
from pulsegate_models.training.decoys import Decoys
from pulsegate_models.training.people import Person
from pulsegate_models.training.recipes import Draw, Recipe

HEART, MACHINE, OTHER_SIGNAL = range(3)
_MACHINES = 48
_OTHER_SIGNALS = 8
_LEAST_CHANCE = 0.03  # of a decoy that is always seen through, beside one that never is


class Batches:
    def __init__(self, recipe: Recipe, people: list[Person], decoys: Decoys, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._augment = recipe.augment
        self._pools = [_Pairs(draw, people, rng) for draw in recipe.batch]
        self._strengths = torch.cat(
            [torch.full((2 * d.people, 1), d.strength) for d in recipe.batch]
        )
        ends = np.cumsum([2 * draw.people for draw in recipe.batch]).tolist()
        self.parts = [slice(*pair) for pair in zip([0, *ends], ends, strict=False)]
        self.hearts = ends[-1]
        self.is_filtered = torch.cat(
            [torch.full((2 * d.people,), d.filtered) for d in recipe.batch]
        )
        counts = torch.tensor([self.hearts, _MACHINES, _OTHER_SIGNALS if len(decoys.others) else 0])
        self.kinds = torch.arange(3).repeat_interleave(counts)

        self._machines, self._others = (torch.tensor(one, dtype=torch.float32) for one in decoys)
        self._chances, self._drawn = torch.ones(len(self._machines)), torch.zeros(0)
        filtered = [part for part, d in zip(self.parts, recipe.batch, strict=True) if d.filtered]
        self._circuits = Circuits(recipe.signal, filtered, self._machines, rng)

    def draw(self) -> Tensor:
        pairs = torch.cat([pool.draw() for pool in self._pools])
        self._drawn = torch.multinomial(self._chances, _MACHINES, replacement=True)
        others = torch.randint(max(len(self._others), 1), (_OTHER_SIGNALS,))
        return torch.cat(
            [
                self._augment(pairs, self._strengths, self._circuits),
                self._machines[self._drawn],
                self._others[others] if len(self._others) else self._others,
            ]
        )

    def note(self, losses: Tensor) -> None:
        """Takes each row's loss in naming its kind. Machines that fooled the network come again."""
        self._chances[self._drawn] = _LEAST_CHANCE - torch.expm1(-losses[self.kinds == MACHINE])


class _Pairs:
    """Draws two beats in a row for each person, from two different groups."""

    def __init__(self, draw: Draw, people: list[Person], rng: np.random.Generator) -> None:
        self._partners = draw.blended_with and _Pairs(
            Draw((draw.blended_with,), draw.people), people, rng
        )
        people = [person for person in people if draw.takes(person)]
        groups = [group for person in people for group in person.groups]
        self._people, self._rng = draw.people, rng
        self._beats = torch.tensor(np.concatenate(groups), dtype=torch.float32)
        self._beat_counts = np.array([len(group) for group in groups])
        self._first_beats = np.cumsum(self._beat_counts) - self._beat_counts
        self._group_counts = np.array([len(person.groups) for person in people])
        self._first_groups = np.cumsum(self._group_counts) - self._group_counts

    def draw(self) -> Tensor:
        if not self._partners:
            return self._draw_people()
        share = 0.25 + 0.5 * torch.rand(self._people, 1)
        return torch.lerp(self._draw_people(), self._partners.draw(), share.repeat_interleave(2, 0))

    def _draw_people(self) -> Tensor:
        """Nobody comes twice until everyone has come once. Augmentation then tells them apart."""
        chosen = np.resize(self._rng.permutation(len(self._group_counts)), self._people)
        counts = self._group_counts[chosen]
        first = self._rng.integers(counts)
        second = (first + 1 + self._rng.integers(counts - 1)) % counts
        groups = (self._first_groups[chosen, None] + np.stack([first, second], axis=1)).ravel()
        return self._beats[
            self._first_beats[groups] + self._rng.integers(self._beat_counts[groups])
        ]
