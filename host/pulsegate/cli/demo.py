"""The demo, told as it happens."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulsegate.cli.common import PATH, REJECTED, json_option, model_option, report, wants_json

if TYPE_CHECKING:
    from pulsegate.demo import Step


@click.command()
@click.option("--data", type=PATH, metavar="DIR", help="A folder holding ecg-id/, for real ECG.")
@model_option("ecg")
@click.option(
    "--engine",
    type=click.Choice(["viper", "tflm"]),
    default="viper",
    help="Our own kernels, or TFLite Micro through the `microlite` module.",
)
@click.option("--cloud", is_flag=True, help="Go on to an encrypted match, and a token.")
@json_option
def demo(data: Path | None, model: str, engine: str, cloud: bool) -> None:
    """Run the whole system on a simulated board."""
    from contextlib import closing

    from pulsegate.demo import Demo, real_cast, synthetic_cast

    cast = real_cast(data) if data else synthetic_cast()
    steps: list[Step] = []

    def on_step(step: "Step") -> None:
        steps.append(step)
        _say(f"\n{step.action}", *map(_describe, step.heard))

    with closing(Demo(model, microlite=engine == "tflm", cloud=cloud)) as system:
        board = f"simulated, in {system.board.runs_on}"
        _say(f"Signal: {cast.description}", f"Board:  {board}", f"Engine: {system.engine}")
        as_expected = system.run(cast, on_step)
    report(
        {
            "signal": cast.description,
            "board": board,
            "engine": system.engine,
            "steps": [vars(step) for step in steps],
            "as_expected": as_expected,
        },
        "\nEvery step ended as it should." if as_expected else "\nThat is not what should happen.",
    )
    if not as_expected:
        raise click.exceptions.Exit(REJECTED)


def _say(*lines: str) -> None:
    if not wants_json():
        click.echo("\n".join(lines))


def _describe(message: dict[str, Any]) -> str:
    branch = message["topic"].split("/")[2]
    words = [message[key] for key in ("event", "person", "reason") if key in message]
    if "expires_at" in message:
        words.append(f"(signature verified, {message['expires_at'] - time.time():.0f} s left)")
    return f"  MQTT {branch:<11} {' '.join(words)}"
