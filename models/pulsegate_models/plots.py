"""Pictures of recordings."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pulsegate_models.inspection import SignalReport
from pulsegate_models.recordings import Recording

_SHOWN_S = 30


def plot_recording(recording: Recording, reports: Mapping[str, SignalReport], path: Path) -> None:
    """Write a PNG of the start of each signal with a line at each beat, green where usable."""
    shown = recording.between(0, _SHOWN_S)
    figure = Figure(figsize=(12, 3 * len(reports)), layout="constrained")
    rows = figure.subplots(len(reports), sharex=True, squeeze=False)[:, 0]
    for axes, (name, report) in zip(rows, reports.items(), strict=True):
        samples = shown.signal(name)
        for beat in report.beats_s + report.blinks_s:
            if beat < shown.seconds:
                axes.axvline(beat, color="tab:orange", alpha=0.4)
        for start_s, stop_s in report.usable_s:
            if start_s < shown.seconds:
                axes.axvspan(start_s, min(stop_s, shown.seconds), color="tab:green", alpha=0.08)
        axes.plot(np.arange(len(samples)) / shown.rate_hz, samples, linewidth=0.7)
        verdict = report.reason or (
            f"{len(report.blinks_s)} blinks"
            if report.blinks_s
            else f"{report.heart_rate_bpm:.0f} bpm"
        )
        axes.set(title=f"{name.upper()}: {verdict}", xlabel="seconds", xmargin=0)
    figure.savefig(path, format="png")
