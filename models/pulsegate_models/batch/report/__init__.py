"""One page of HTML, which needs no other file, about a fit or a reproduction."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from pulsegate_models.batch import table
from pulsegate_models.batch.examples import Examples, prepared
from pulsegate_models.batch.fitting import Fit
from pulsegate_models.batch.held_out import (
    EVEN_ODDS,
    HeldOut,
    bits_per_decision,
    hold_out,
    recording_figures,
)
from pulsegate_models.batch.recipe import Recipe
from pulsegate_models.batch.report import charts
from pulsegate_models.batch.report.charts import Chart
from pulsegate_models.batch.reproduction import Reproduction
from pulsegate_models.errors import BadInput

_MOST_CORRELATED = 12  # people


@dataclass
class _Section:
    title: str
    columns: tuple[str, ...] = ()
    rows: list[tuple[str, ...]] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)


def fit_report(name: str, fitted: Fit, examples: Examples) -> str:
    model, recipe = fitted.model, fitted.model.recipe
    title = f"{recipe.name}, {len(model.people)} people"
    section, notes = _Section(title), [f"Skipped {s.file}: {s.problem}" for s in examples.skipped]
    for use, bar in (("verify", model.verifying), ("identify", model.identifying)):
        section.rows.append((f"{use}: the score that it needs", f"{bar.score:.2f}"))
        section.rows.append((f"{use}: strangers admitted, at most", f"{bar.false_accepts:.1%}"))
    try:
        held_out = hold_out(recipe, *examples.kept_apart())
    except BadInput as error:
        notes.append(f"There are no error rates: {error}.")
    else:
        figures = held_out.naming_figures() | recording_figures(held_out.recordings)
        if "eog" in recipe.signals:
            figures["itr_bits"] = bits_per_decision(figures["accuracy"], len(model.people))
        rows = table.rows_of({"paper": {}, "as_paper": {}, "kept_apart": figures})
        section.rows += [(row[0], row[-1]) for row in rows]
        section.charts += _performance(recipe, {"kept apart": held_out}, model.verifying.score)
        kept = "last recordings" if examples.has_several else "last fifth of signal"
        notes.append(f"Error rates and plots are from a fit without each person's {kept}.")
    section.charts += _signals(recipe, examples)
    return _page(f"The fitted model {name}", [section], "Notes", notes)


def reproduction_report(reproduction: Reproduction) -> str:
    sections = []
    for one in reproduction.experiments:
        summary = one.summary()
        section = _Section(table.title_of(summary), table.COLUMNS, list(table.rows_of(summary)))
        if one.held_out:
            section.charts += _performance(one.recipe, one.held_out, EVEN_ODDS)
            section.charts += _signals(one.recipe, one.examples)
        sections.append(section)
    departures = reproduction.summary()["departures"]
    return _page(
        f"Reproducing {reproduction.name}", sections, "Departures from the paper", departures
    )


def _performance(
    recipe: Recipe, protocols: dict[str, HeldOut], threshold: float
) -> Iterator[Chart]:
    yield charts.trade_offs({label: one.segments for label, one in protocols.items()})
    for label, one in protocols.items():
        yield charts.matrix(f"Confusion matrix, {label}", one.confusion, one.people, "nearest")
        if "eog" in recipe.signals:
            title = f"TAR and FAR at a score of {threshold:.2f}, {label}"
            yield charts.matrix(title, one.acceptance(threshold), one.people, "accepted as")
    yield charts.people_map(list(protocols.values())[-1])


def _signals(recipe: Recipe, examples: Examples) -> Iterator[Chart]:
    def first_of(person: str) -> Any:
        return prepared(examples.firsts[person].load(), recipe, examples.channels)

    people = list(examples.firsts)
    yield charts.stages(
        f"The stages of one example, from {people[0]}", recipe.stages(first_of(people[0]))
    )
    if examples.channels:
        correlations = {}
        for person in people[:_MOST_CORRELATED]:
            samples = first_of(person).eog
            correlations[person] = np.corrcoef(samples[np.isfinite(samples).all(axis=1)].T)
        yield charts.channel_correlations(correlations, examples.channels)


def _page(title: str, sections: list[_Section], heading: str, notes: list[str]) -> str:
    template = Environment(loader=PackageLoader(__name__, "."), autoescape=True)
    page = template.get_template("page.html")
    return page.render(title=title, sections=sections, heading=heading, notes=notes)
