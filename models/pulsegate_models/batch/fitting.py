"""Fits a recipe, and finds the scores at which it must say "unknown".

A classifier has never met a stranger, so its own confidence means little. Each of three rehearsals
leaves out a third of the people, and the scores that they get set the bars.
"""

from dataclasses import dataclass

import numpy as np

from pulsegate_models.batch.examples import Examples
from pulsegate_models.batch.fitted import FittedModel
from pulsegate_models.batch.recipe import Bar, Recipe
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.metrics import Flags, Scores
from pulsegate_models.progress import tracked

MOST_PEOPLE = 1000

_REHEARSALS = 3
_FALSE_ACCEPTS = 0.01
_SAFETY = 2  # with none, real outsiders passed a little more often than was stated


@dataclass(frozen=True)
class Fit:
    model: FittedModel
    owners_verified: float | None  # in the rehearsals, of recordings that were kept apart
    owners_identified: float | None


def fit(recipe: Recipe, examples: Examples) -> Fit:
    people = list(examples.by_person)
    if not recipe.fewest_people <= len(people) <= MOST_PEOPLE:
        problems = "".join(f"\n{one.file}: {one.problem}" for one in examples.skipped[:10])
        raise BadInput(
            f"{recipe.name} takes usable recordings of {recipe.fewest_people} to {MOST_PEOPLE} "
            f"people, each in a folder of their own, and found {len(people)}{problems}"
        )
    verifying, identifying = recipe.known_bar(1), recipe.known_bar(len(people))
    verified = identified = None
    if len(people) >= _REHEARSALS:
        strangers, owners, leads = _rehearse(recipe, examples)
        met = len(people) - len(people) // _REHEARSALS
        claims = _bar(np.concatenate(strangers), _FALSE_ACCEPTS, len(people) * met // 2)  # pairs
        # Among all the people a stranger has more chances than among those of a rehearsal.
        more = len(people) / met
        namings = _bar(
            np.array([row.max() for row in strangers]), _FALSE_ACCEPTS / more, len(people)
        )
        verifying = verifying.stricter(claims)
        identifying = identifying.stricter(Bar(namings.score, namings.false_accepts * more))
        if len(owners):
            verified = float(np.mean(owners >= verifying.score))
            identified = float(np.mean((owners >= identifying.score) & leads))
    weights = recipe.fit(examples.joined())
    model = FittedModel(recipe, people, examples.channels or (), weights, verifying, identifying)
    return Fit(model, verified, identified)


def _rehearse(recipe: Recipe, examples: Examples) -> tuple[list[Scores], Scores, Flags]:
    """Each stranger's probe's scores; each owner's score, and whether it was the highest."""
    fitting, probing = examples.kept_apart()
    parts, probes = fitting.joined(), list(probing.by_person.values())
    strangers, owners, leads = list[Scores](), [], []
    for turn in tracked(range(_REHEARSALS), "rehearsals"):
        present = [i for i in range(len(parts)) if i % _REHEARSALS != turn]
        scorer = recipe.scorer(recipe.fit([parts[i] for i in present]))
        for own in list(examples.by_person.values())[turn::_REHEARSALS]:
            for features in own:
                strangers += map(recipe.pool, _short_probes(scorer(features), recipe))
        for column, person in enumerate(present):
            for features in probes[person]:
                scores = recipe.pool(scorer(features))
                owners.append(scores[column])
                leads.append(scores.argmax() == column)
    return strangers, np.array(owners), np.array(leads, bool)


def _short_probes(scores: Scores, recipe: Recipe) -> list[Scores]:
    """A short probe's score varies most, so the bars are set for those."""
    return np.array_split(scores, max(1, len(scores) // recipe.probe_segments))


def _bar(scores: Scores, false_accepts: float, trials: int) -> Bar:
    """One more stranger beats the best of n independent trials once in n + 1."""
    reached = np.quantile(scores, 1 - false_accepts / _SAFETY, method="higher")
    return Bar(float(np.nextafter(reached, np.inf)), max(false_accepts, 1 / (trials + 1)))
