"""Measuring speed."""

from pathlib import Path
from typing import Any

import click

from pulsegate.cli.common import PATH, in_words, json_option, reading_options, report
from pulsegate_models.errors import BadInput
from pulsegate_models.extras import needs_extra


@click.group(invoke_without_command=True)
@click.option("--quick", is_flag=True, help="Make the large inputs only a little larger.")
@json_option
@click.pass_context
def bench(context: click.Context, quick: bool) -> None:
    """Measure speed and memory. Alone, it times each feature through each interface."""
    if context.invoked_subcommand:
        return
    from pulsegate.bench.interfaces import interface_figures

    figures = interface_figures(quick)
    lines = [f"{size}: {figures[size]}" for size in ("small", "large")]
    lines.append(f"{'':<40}{'small, ms':>12}{'large, ms':>12}")
    for row in figures["timings"]:
        times = "".join(f"{row[size]:>12,.1f}" for size in ("small_ms", "large_ms"))
        lines.append(f"{row['interface']:<14}{row['feature']:<26}{times}")
    report(figures, "\n".join(lines + [f"not timed: {reason}" for reason in figures["not_timed"]]))


@bench.command()
@click.option("--recording", type=PATH, metavar="FILE", help="Its ECG [default: a synthetic hour].")
@reading_options
@json_option
def signal(recording: Path | None, **reading: Any) -> None:
    """Time filtering and beat detection beside NeuroKit2's."""
    from pulsegate_models.recordings import read

    with needs_extra("bench"):
        from pulsegate.bench.signal import signal_figures

    figures = signal_figures(read(recording, **reading) if recording else None, reading["rate_hz"])
    report(figures, in_words(figures))


@bench.command()
@click.option("--rate", "rate_hz", type=click.FloatRange(100, 1000), default=250, metavar="HZ")
@click.option("--hours", type=click.FloatRange(1, 48), default=24, show_default=True)
@json_option
def day(rate_hz: float, hours: float) -> None:
    """Time `inspect` on a day of ECG as text, and on a tenth of that, with its memory."""
    from pulsegate.bench.day import day_figures

    figures = day_figures(rate_hz, hours)
    report(figures, in_words(figures))


@bench.command()
@json_option
def batch() -> None:
    """Time identifying a recording with the default ECG recipe, and with ecg-ensemble."""
    from pulsegate.bench.batch import batch_figures

    figures = batch_figures()
    report(figures, in_words(figures))


@bench.command()
@click.option(
    "--model",
    default="fused",
    show_default=True,
    metavar="MODEL",
    help="ecg, ppg or fused; or any int8 .tflite file that the engine supports.",
)
@click.option("--recording", type=PATH, metavar="FILE", help="Its wearer [default: synthetic].")
@reading_options
@json_option
def board(model: str, recording: Path | None, **reading: Any) -> None:
    """Measure the firmware on an emulated RP2040 at 125 MHz.

    A model that Pulsegate did not make is timed, but cannot be worn.
    """
    from pulsegate.bench.board import (
        WEARING_S,
        esp32_native_bytes,
        inference_figures,
        wearing_figures,
    )
    from pulsegate.rig.emulated import EmulatedBoard
    from pulsegate_models.model import load_model
    from pulsegate_models.recordings import read
    from pulsegate_models.synthetic import synthetic_wearer

    try:
        loaded = load_model(model)
    except BadInput:
        if not Path(model).is_file():
            raise
        loaded = None
    files = loaded.files.values() if loaded else [Path(model).read_bytes()]
    parts = [inference_figures(file) for file in files]
    figures: dict[str, Any] = {"board": EmulatedBoard.runs_on, "model": model} | parts[0]
    for name in ("cycles_per_inference", "viper_cycles_per_inference"):
        figures[name] = sum(part[name] for part in parts)
    figures["bit_exact"] = all(part["bit_exact"] for part in parts)
    if loaded:
        wearer = read(recording, **reading) if recording else synthetic_wearer(1, WEARING_S)
        figures |= {"signal": str(recording or "synthetic")} | wearing_figures(loaded, wearer)
    figures["esp32_native_bytes"] = esp32_native_bytes()
    report(figures, in_words(figures))


@bench.command()
@click.option("--devices", type=click.IntRange(10, 50_000), default=5000, show_default=True)
@click.option("--people", type=click.IntRange(0, 10**6), default=100_000, show_default=True)
@click.option("--seconds", type=click.IntRange(5, 600), default=20, show_default=True)
@click.option("--job", metavar="RECIPE", help="Measure again while it fits this recipe for ECG.")
@json_option
def gateway(devices: int, people: int, seconds: int, job: str | None) -> None:
    """Measure a gateway on Mosquitto, with every device reporting each 5 s, and then flat out."""
    from pulsegate.bench.gateway import gateway_figures

    figures = gateway_figures(devices, people, seconds, job)
    report(figures, in_words(figures))


@bench.command()
@json_option
def cloud() -> None:
    """Measure an encrypted match beside TenSEAL's own dot product, and a whole verification."""
    from pulsegate.bench.cloud import cloud_figures

    figures = cloud_figures()
    report(figures, in_words(figures))
