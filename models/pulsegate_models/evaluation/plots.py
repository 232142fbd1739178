"""Pictures of a trial's scores."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pulsegate_models.evaluation.metrics import Comparisons, Scores
from pulsegate_models.evaluation.recognition import RecognitionReport

_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8)


def plot_report(report: RecognitionReport, title: str, path: Path) -> None:
    """Write a PNG of the detection error trade-off, and of both kinds of score."""
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    trade_off, spread = figure.subplots(1, 2)
    tables = {"model": report.comparisons, "correlation baseline": report.baseline_comparisons}
    plot_trade_off(trade_off, tables)
    table = report.comparisons
    for label, side in (("impostors", ~table.genuine), ("owners", table.genuine)):
        scores = table.scores[side & np.isfinite(table.scores)]
        spread.hist(scores, bins=80, range=(-1, 1), density=True, alpha=0.6, label=label)
    spread.set(xlabel="score", ylabel="density")
    spread.legend()
    figure.savefig(path, format="png")


def plot_trade_off(axes: Axes, tables: Mapping[str, Comparisons]) -> None:
    for label, table in tables.items():
        false_accepts, misses = table.curve()
        axes.plot(_probit(false_accepts), _probit(misses), label=label)
    ticks, labels = _probit(_TICKS), [f"{100 * rate:g}%" for rate in _TICKS]
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.5)
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], xlabel="false accepts", ylabel="misses")
    axes.grid(alpha=0.3)
    axes.legend()


def _probit(rates: ArrayLike) -> Scores:
    return ndtri(np.clip(rates, 1e-5, 1 - 1e-5))
