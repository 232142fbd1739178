"""Error rates from a table of scores [probe, person], in which NaN is a refusal to compare."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
Owners = NDArray[np.intp]  # for each probe, its person's column
Weights = NDArray[np.float64]  # for each person, how often a resample drew them
Flags = NDArray[np.bool_]

_RESAMPLES = 1000
_Z = 1.96


@dataclass(frozen=True)
class Rate:
    """A fraction, and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, trials: int) -> Self:
        """Wilson's interval, for independent trials."""
        centre = value + _Z**2 / (2 * trials)
        reach = _Z * np.sqrt(value * (1 - value) / trials + (_Z / (2 * trials)) ** 2)
        low, high = np.clip(np.array([centre - reach, centre + reach]) / (1 + _Z**2 / trials), 0, 1)
        return cls(value, min(float(low), value), max(float(high), value))

    def __str__(self) -> str:
        return f"{self.value:.2%} ({100 * self.low:.2f} to {100 * self.high:.2f})"


class Comparisons:
    """Each figure's interval is a bootstrap over people, since one person's probes are alike.

    Where errors are so few that resampling finds none, Wilson's interval widens it.
    """

    def __init__(self, scores: Scores, owners: Owners) -> None:
        self.scores, self.owners = scores, owners
        self.genuine = np.equal.outer(owners, np.arange(scores.shape[1]))
        self._everyone = np.ones(scores.shape[1])
        # Refusals come first, below every threshold.
        self._levels, self._ranks = np.unique(
            np.append(np.nan_to_num(scores, nan=-2), -2), return_inverse=True
        )

    def curve(self, weights: Weights | None = None) -> tuple[Scores, Scores]:
        """False accepts and misses, at each threshold from the lowest score to above them all."""
        weights = self._everyone if weights is None else weights
        pairs = weights[self.owners, None] * np.where(self.genuine, 1, weights)

        def share_up_to(side: Flags) -> Scores:
            counts = np.bincount(self._ranks[:-1], (pairs * side).ravel(), len(self._levels))
            return np.cumsum(counts) / counts.sum()

        return 1 - share_up_to(~self.genuine), share_up_to(self.genuine)

    def crossing(self, weights: Weights | None = None) -> float:
        """The mean of misses and false accepts, at the threshold where they are closest."""
        false_accepts, misses = self.curve(weights)
        closest = np.argmin(np.abs(misses - false_accepts))
        return float(misses[closest] + false_accepts[closest]) / 2

    def eer(self) -> Rate:
        return self._resampled(self.crossing, len(self.owners))

    def misses_at(self, false_accept_rate: float) -> Rate:
        def at_threshold(weights: Weights) -> float:
            false_accepts, misses = self.curve(weights)
            return float(misses[np.argmax(false_accepts <= false_accept_rate + 1e-12)])

        return self._resampled(at_threshold, len(self.owners))

    @property
    def leads(self) -> Flags:
        """For each probe, whether its owner scores strictly highest."""
        rivals = np.where(self.genuine, -2, np.nan_to_num(self.scores, nan=-2)).max(axis=1)
        return self.scores[self.genuine] > rivals

    def rank_1(self) -> Rate:
        return self.share_of_probes(self.leads)

    def share_of_probes(self, flags: Flags) -> Rate:
        return self._resampled(lambda w: _mean(flags, w[self.owners]), len(flags))

    def share_of_impostors(self, flags: Flags) -> Rate:
        """`flags` is a table like the scores."""
        impostor = ~self.genuine
        return self._resampled(
            lambda w: _mean(flags[impostor], np.outer(w[self.owners], w)[impostor]),
            int(impostor.sum()),
        )

    def _resampled(self, figure: Callable[[Weights], float], trials: int) -> Rate:
        people = len(self._everyone)
        draws = np.random.default_rng(0).multinomial(people, self._everyone / people, _RESAMPLES)
        with np.errstate(invalid="ignore"):  # a draw may hold no probe, or no impostor
            figures = [figure(draw) for draw in draws]
        low, high = np.nanpercentile(figures, (2.5, 97.5))
        rate = Rate.of(figure(self._everyone), trials)
        return Rate(rate.value, min(float(low), rate.low), max(float(high), rate.high))


def _mean(flags: Flags, weights: Weights) -> float:
    return float(flags @ weights / np.float64(weights.sum()))
