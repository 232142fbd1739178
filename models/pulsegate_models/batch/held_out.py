"""Scores of segments that a fit did not see, and the figures that the papers draw from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pulsegate_models.batch.examples import Cache, Examples, digest, gather
from pulsegate_models.batch.recipe import Recipe
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.metrics import Comparisons, Owners, Scores
from pulsegate_models.evaluation.protocols import Trial

EVEN_ODDS = 0.5


@dataclass(frozen=True)
class HeldOut:
    people: list[str]
    segments: Comparisons
    recordings: Comparisons

    @cached_property
    def confusion(self) -> Scores:
        """[owner, person]: the share of each owner's segments for which that person is nearest."""
        return self._by_owner(np.eye(len(self.people))[self.segments.scores.argmax(axis=1)])

    def acceptance(self, threshold: float) -> Scores:
        """[owner, person]: true accepts on the diagonal, and false accepts off it."""
        return self._by_owner(self.segments.scores >= threshold)

    def naming_figures(self) -> dict[str, float]:
        """For a method that names one of the people."""
        right = self.segments.scores.argmax(axis=1) == self.segments.owners
        return {
            "accuracy": float(right.mean()),
            "always_refuse": 0,
            "balanced_accuracy": float(np.nanmean(np.diag(self.confusion))),
            "eer": self.segments.crossing(),
        }

    def one_against_rest_figures(self) -> dict[str, float]:
        """For a method that says yes or no for each person. Each is a mean over the people."""
        accepted, genuine = self.segments.scores >= EVEN_ODDS, self.segments.genuine
        true_accepts = float(np.nanmean(np.diag(self.acceptance(EVEN_ODDS))))
        false_accepts = (accepted & ~genuine).sum(axis=0) / (~genuine).sum(axis=0)
        return {
            "accuracy": float(np.mean(accepted == genuine)),
            "always_refuse": float(np.mean(~genuine)),
            "balanced_accuracy": (true_accepts + 1 - float(false_accepts.mean())) / 2,
            "eer": self.segments.crossing(),
            "tar": true_accepts,
            "far": float(false_accepts.mean()),
            "worst_far": float(false_accepts.max()),
        }

    def _by_owner(self, flags: np.ndarray) -> Scores:
        genuine = self.segments.genuine.astype(float)
        with np.errstate(invalid="ignore"):  # someone may have nothing held out
            return genuine.T @ flags / genuine.sum(axis=0)[:, None]


def hold_out(
    recipe: Recipe, fitting: Examples, probing: Examples, cache: Cache | None = None
) -> HeldOut:
    parts = fitting.joined()
    probes = [(i, one) for i, own in enumerate(probing.by_person.values()) for one in own]
    if len(parts) < 2 or len({owner for owner, _ in probes}) < 2:
        raise BadInput("there is too little signal to keep any of it apart")

    def score() -> Scores:
        scorer = recipe.scorer(recipe.fit(parts))
        return np.concatenate([scorer(features) for _, features in probes])

    key = digest(recipe, *parts, *(features for _, features in probes))
    scores = cache.remember("", key, score) if cache else score()
    owners: Owners = np.array([owner for owner, _ in probes])
    lengths = [len(features) for _, features in probes]
    pooled = np.array([recipe.pool(part) for part in np.split(scores, np.cumsum(lengths)[:-1])])
    segments = Comparisons(scores, np.repeat(owners, lengths))
    return HeldOut(list(fitting.by_person), segments, Comparisons(pooled, owners))


def compare(recipe: Recipe, trial: Trial, cache: Cache | None = None) -> Comparisons:
    """Whole recordings. One that is unusable is a miss for its owner."""
    people = list(trial.enrollments)
    enrolled = gather(recipe, [one for own in trial.enrollments.values() for one in own], cache)
    if len(enrolled.by_person) < 2 or not trial.probes:
        raise BadInput("the protocol needs two people with usable recordings, and a probe")
    scorer = recipe.scorer(recipe.fit(enrolled.joined()))
    columns = [people.index(person) for person in enrolled.by_person]
    scores = np.full((len(trial.probes), len(people)), np.nan)
    for row, probe in zip(scores, trial.probes, strict=True):
        for features in gather(recipe, [probe], cache, enrolled.channels).joined():
            row[columns] = recipe.pool(scorer(features))
    return Comparisons(scores, np.array([people.index(probe.person) for probe in trial.probes]))


def recording_figures(table: Comparisons) -> dict[str, float]:
    return {"recording_rank_1": float(table.leads.mean()), "recording_eer": table.crossing()}


def bits_per_decision(accuracy: float, choices: int = 2) -> float:
    """Wolpaw's information transfer rate."""
    if accuracy <= 1 / choices:
        return 0
    wrong = (1 - accuracy) * np.log2((1 - accuracy) / (choices - 1)) if accuracy < 1 else 0
    return float(np.log2(choices) + accuracy * np.log2(accuracy) + wrong)
