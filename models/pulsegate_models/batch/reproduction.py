"""Runs a paper's method under its own protocol, and with whole recordings kept apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pulsegate_models.batch.examples import Cache, Examples, Skipped, gather, last_apart
from pulsegate_models.batch.held_out import (
    HeldOut,
    bits_per_decision,
    compare,
    hold_out,
    recording_figures,
)
from pulsegate_models.batch.papers import PAPERS, Data, Paper
from pulsegate_models.batch.recipe import Recipe
from pulsegate_models.batch.recipes import recipe_named
from pulsegate_models.datasets.record import Record, by_person
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.protocols import Trial

Figures = dict[str, float]


@dataclass(frozen=True)
class Experiment:
    """One recipe on one data set. A row that only accounts for a gap has one protocol alone."""

    data: str
    recipe: Recipe
    examples: Examples
    paper: Figures
    as_paper: Figures
    kept_apart: Figures
    held_out: dict[str, HeldOut]  # by protocol

    def summary(self) -> dict[str, Any]:
        return {
            "data": self.data,
            "recipe": self.recipe.name,
            "people": len(self.examples.by_person),
            "kept_apart_by": "recording" if self.examples.has_several else "time",
            "paper": self.paper,
            "as_paper": self.as_paper,
            "kept_apart": self.kept_apart,
        }


@dataclass(frozen=True)
class Reproduction:
    name: str
    experiments: list[Experiment]

    def summary(self) -> dict[str, Any]:
        skipped: list[Skipped] = [s for one in self.experiments for s in one.examples.skipped]
        return {
            "recipe": self.name,
            "experiments": [one.summary() for one in self.experiments],
            "departures": PAPERS[self.name].departures,
            "skipped": [vars(one) for one in dict.fromkeys(skipped)],
        }


def reproduce(
    name: str,
    root: Path,
    cache: Cache | None = None,
    people: int | None = None,
    seconds: float | None = None,
    allowed: Callable[[Record], Record] = lambda record: record,
) -> Reproduction:
    """`people` overrides the paper's number. `seconds` cuts each one to two records that long."""
    if name not in PAPERS:
        raise BadInput(f"there is no paper {name}, only {', '.join(PAPERS)}")
    chosen = [(data, _chosen(data, root, people, seconds)) for data in PAPERS[name].data]
    experiments = [
        experiment
        for data, records in chosen
        for experiment in _experiments(PAPERS[name], data, list(map(allowed, records)), cache)
    ]
    return Reproduction(name, experiments)


def _chosen(data: Data, root: Path, people: int | None, seconds: float | None) -> list[Record]:
    groups = list(by_person(data.records(root)).values())[: people or data.people]
    if seconds:
        return [record.between(0, seconds) for own in groups for record in own[:2]]
    return [record for own in groups for record in own]


def _experiments(
    paper: Paper, data: Data, records: list[Record], cache: Cache | None
) -> Iterator[Experiment]:
    figures = HeldOut.one_against_rest_figures if paper.one_against_rest else HeldOut.naming_figures
    for name, reported in paper.reported.items():
        recipe = recipe_named(name)
        examples = gather(recipe, records, cache, checked=False)  # no paper refuses any signal
        halves = examples.shuffled_apart(paper.tested)
        shuffled = hold_out(recipe, *halves, cache)
        apart = hold_out(recipe, *examples.kept_apart(), cache)
        as_paper, kept_apart = figures(shuffled), figures(apart)
        kept_apart |= recording_figures(apart.recordings)
        if "eog" in recipe.signals:
            for own in (as_paper, kept_apart):
                own["itr_bits"] = bits_per_decision(own["accuracy"])
        held_out = {"the paper's protocol": shuffled, "recordings kept apart": apart}
        yield Experiment(data.name, recipe, examples, reported, as_paper, kept_apart, held_out)
        if recipe.paper_leaks:
            leaking = replace(recipe, name=f"{name}-leaking", leaked=examples.joined())
            leaked = figures(hold_out(leaking, *halves, cache))
            yield Experiment(data.name, leaking, examples, reported, leaked, {}, {})
    if data.default_recipe:
        default, trial = recipe_named(data.default_recipe), _last_apart(records)
        kept_apart = recording_figures(compare(default, trial, cache))
        yield Experiment(data.name, default, examples, {}, {}, kept_apart, {})


def _last_apart(records: list[Record]) -> Trial:
    halves = {person: last_apart(own) for person, own in by_person(records).items()}
    probes = [record for _, later in halves.values() for record in later]
    return Trial({person: earlier for person, (earlier, _) in halves.items()}, probes)
