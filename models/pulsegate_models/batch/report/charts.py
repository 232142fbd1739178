"""The report's pictures."""

import base64
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from pulsegate_models.batch.held_out import HeldOut
from pulsegate_models.batch.recipe import Stage
from pulsegate_models.evaluation.metrics import Comparisons, Scores
from pulsegate_models.evaluation.plots import plot_trade_off

_MOST_LABELLED = 30
_MOST_NUMBERED = 10
_MOST_MAPPED = 800


@dataclass(frozen=True)
class Chart:
    title: str
    png: str  # in base 64


def trade_offs(tables: Mapping[str, Comparisons]) -> Chart:
    figure = _figure(11, 4.6)
    roc, det = figure.subplots(1, 2)
    for label, table in tables.items():
        false_accepts, misses = table.curve()
        area = -np.trapezoid(1 - misses, false_accepts)
        roc.plot(false_accepts, 1 - misses, label=f"{label} (area {area:.3f})")
    roc.set(xlabel="false accepts", ylabel="true accepts", xlim=(0, 1), ylim=(0, 1.01))
    roc.grid(alpha=0.3)
    roc.legend()
    plot_trade_off(det, tables)
    return _chart("ROC and DET, of segments", figure)


def matrix(title: str, shares: Scores, people: Sequence[str], columns_mean: str) -> Chart:
    figure = _figure(5.5, 4.8)
    axes = figure.subplots()
    figure.colorbar(axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100), label="%")
    _label(axes, people)
    axes.set(xlabel=columns_mean, ylabel="owner")
    if len(people) <= _MOST_NUMBERED:
        for (row, column), share in np.ndenumerate(np.nan_to_num(shares)):
            colour = "white" if share > 0.6 else "black"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
    return _chart(title, figure)


def people_map(held_out: HeldOut) -> Chart:
    """Each segment is placed by its scores, which are how the model sees it."""
    table = held_out.segments
    shown = np.random.default_rng(0).permutation(len(table.owners))[:_MOST_MAPPED]
    embedding = TSNE(
        perplexity=min(30, len(shown) / 3), init="random", random_state=0, max_iter=500
    )
    points, owners = embedding.fit_transform(table.scores[shown]), table.owners[shown]
    figure = _figure(5.5, 4.8)
    axes = figure.subplots()
    axes.scatter(points[:, 0], points[:, 1], s=12, c=colormaps["tab20"](owners * 2 % 19))
    for owner in np.unique(owners) if len(held_out.people) <= _MOST_LABELLED else []:
        x, y = np.median(points[owners == owner], axis=0)
        axes.text(x, y, held_out.people[owner], size=8, ha="center", parse_math=False)
    axes.set(xticks=[], yticks=[])
    return _chart("t-SNE of people", figure)


def stages(title: str, steps: Sequence[Stage]) -> Chart:
    heights = [max(2, 0.6 * len(step.traces or ())) for step in steps]
    figure = _figure(11, sum(heights))
    rows = figure.subplots(len(steps), squeeze=False, height_ratios=heights)[:, 0]
    for axes, step in zip(rows, steps, strict=True):
        if step.image is not None:
            extent = (0, step.seconds, 0, step.top_hz)
            axes.imshow(step.image, origin="lower", aspect="auto", extent=extent)
            axes.set(ylabel="Hz")
        for level, trace in enumerate((step.traces or {}).values()):
            scaled = (trace - np.nanmean(trace)) / (np.nanmax(trace) - np.nanmin(trace) or 1)
            axes.plot(np.linspace(0, step.seconds, len(trace)), scaled - level, linewidth=0.8)
        if step.traces:
            axes.set_yticks(-np.arange(len(step.traces)), list(step.traces))
        axes.set(title=step.title, xmargin=0)
    rows[-1].set(xlabel="seconds")
    return _chart(title, figure)


def channel_correlations(by_person: Mapping[str, Scores], channels: Sequence[str]) -> Chart:
    rows = -(-len(by_person) // 4)
    figure = _figure(11, 2.8 * rows)
    for place, (person, correlations) in enumerate(by_person.items(), start=1):
        axes = figure.add_subplot(rows, 4, place)
        image = axes.imshow(correlations, cmap="RdBu_r", vmin=-1, vmax=1)
        axes.set_title(person, parse_math=False)
        _label(axes, channels)
    figure.colorbar(image, ax=figure.axes, shrink=0.8)
    return _chart("Correlation between channels", figure)


def _label(axes: Axes, names: Sequence[str]) -> None:
    if len(names) <= _MOST_LABELLED:
        short = [name[:16] for name in names]
        axes.set_xticks(range(len(names)), short, rotation=90, size=8, parse_math=False)
        axes.set_yticks(range(len(names)), short, size=8, parse_math=False)


def _figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def _chart(title: str, figure: Figure) -> Chart:
    file = BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure.savefig(file, format="png", dpi=100)
    return Chart(title, base64.b64encode(file.getvalue()).decode())
