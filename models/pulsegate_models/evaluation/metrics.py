"""Error rates from a table of scores [probe, person], in which NaN is a refusal to compare."""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
Owners = NDArray[np.intp]  # for each probe, its person's column

_RESAMPLES = 1000


def equal_error_rate(genuine: Scores, impostor: Scores) -> float:
    """The mean of misses and false accepts, at the threshold where they are closest."""
    genuine, impostor = (np.sort(np.nan_to_num(x, nan=-np.inf)) for x in (genuine, impostor))
    thresholds = np.unique(np.concatenate([genuine, impostor, [np.inf]]))
    thresholds = thresholds[thresholds > -np.inf]  # no threshold admits a refusal
    misses = np.searchsorted(genuine, thresholds) / len(genuine)
    false_accepts = 1 - np.searchsorted(impostor, thresholds) / len(impostor)
    closest = np.argmin(np.abs(misses - false_accepts))
    return float(misses[closest] + false_accepts[closest]) / 2


def is_genuine(owners: Owners, people: int) -> NDArray[np.bool_]:
    return np.equal.outer(owners, np.arange(people))


def table_eer(scores: Scores, owners: Owners) -> float:
    genuine = is_genuine(owners, scores.shape[1])
    return equal_error_rate(scores[genuine], scores[~genuine])


def eer_interval(scores: Scores, owners: Owners) -> tuple[float, float]:
    """A 95% bootstrap interval. People are resampled, since one person's probes are alike."""
    rng = np.random.default_rng(0)
    rows = [np.flatnonzero(owners == person) for person in np.unique(owners)]
    rates = []
    for _ in range(_RESAMPLES):
        drawn = np.concatenate([rows[i] for i in rng.integers(len(rows), size=len(rows))])
        rates.append(table_eer(scores[drawn], owners[drawn]))
    low, high = np.percentile(rates, (2.5, 97.5))
    return float(low), float(high)


def rank_1(scores: Scores, owners: Owners) -> float:
    """The share of probes whose owner scores strictly highest."""
    genuine = is_genuine(owners, scores.shape[1])
    rivals = np.where(genuine, -np.inf, np.nan_to_num(scores, nan=-np.inf)).max(axis=1)
    return float(np.mean(scores[genuine] > rivals))
