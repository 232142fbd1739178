"""Looking at a recording."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulsegate.cli.common import (
    NO_SIGNAL,
    PATH,
    json_option,
    reading_options,
    report,
)
from pulsegate_fw.signal.quality import UnusableSignal

if TYPE_CHECKING:
    from pulsegate_models.inspection import SignalReport

_STRETCHES_SHOWN = 4


@click.command()
@click.argument("file", type=PATH)
@reading_options
@click.option("--plot", type=PATH, metavar="PNG", help="Draw the signal and its beats.")
@json_option
def inspect(file: Path, plot: Path | None, **reading: Any) -> None:
    """Say what is in a recording, and whether it is usable."""
    from pulsegate_models.inspection import inspect_signal
    from pulsegate_models.recordings import read

    recording = read(file, **reading)
    signals = {name: inspect_signal(recording, name) for name in recording.signals}
    if plot:
        from pulsegate_models.plots import plot_recording

        plot_recording(recording, signals, plot)
    lines = [f"{file}: {recording.seconds:.1f} s at {recording.rate_hz:g} Hz"]
    lines += [f"{name}: {_describe(signal)}" for name, signal in signals.items()]
    report(
        {
            "rate_hz": recording.rate_hz,
            "seconds": recording.seconds,
            "signals": {name: vars(signal) for name, signal in signals.items()},
        },
        "\n".join(lines),
    )
    if not any(signal.usable for signal in signals.values()):
        raise click.exceptions.Exit(NO_SIGNAL)


def _describe(signal: "SignalReport") -> str:
    if signal.blinks_s:
        return f"usable, {len(signal.blinks_s)} blinks"
    verdict = "usable" if signal.usable else str(UnusableSignal(signal.reason or ""))
    if signal.heart_rate_bpm:
        verdict += "," if signal.usable else ";"
        verdict += f" {len(signal.beats_s)} beats, {signal.heart_rate_bpm:.0f} bpm"
    if 0 < signal.usable_share < 1:
        spans = [f"{start_s:.0f} to {stop_s:.0f} s" for start_s, stop_s in signal.usable_s]
        more = f", and {len(spans) - _STRETCHES_SHOWN} more" * (len(spans) > _STRETCHES_SHOWN)
        verdict += (
            f", in {signal.usable_share:.0%} of it: {', '.join(spans[:_STRETCHES_SHOWN])}{more}"
        )
    return verdict
