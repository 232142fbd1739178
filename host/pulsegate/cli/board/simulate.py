"""A simulated board for the other commands to be tried on."""

import tempfile
from pathlib import Path
from typing import Any

import click

from pulsegate.cli.board.common import PRESET_NAMES
from pulsegate.cli.common import PATH, catch_stop_signals, reading_options
from pulsegate_models.errors import BadInput

_SYNTHETIC_S = 300


@click.command()
@click.argument("recording", type=PATH, required=False)
@reading_options
@click.option(
    "--wearer",
    "seed",
    type=click.IntRange(min=0),
    metavar="SEED",
    help="Which synthetic wearer; each seed is another person [default: 1].",
)
@click.option("--board", "preset", type=PRESET_NAMES, default="pico", show_default=True)
@click.option("--flash", type=PATH, metavar="DIR", help="Its files [default: blank, and not kept].")
@click.option("--wifi", nargs=2, metavar="SSID KEY", help="A network for it to find.")
@click.option("--speed", type=click.FloatRange(0.1, 50), default=1, help="Times real time.")
def simulate(
    recording: Path | None,
    seed: int | None,
    preset: str,
    flash: Path | None,
    wifi: tuple[str, str] | None,
    speed: float,
    **reading: Any,
) -> None:
    """Run a blank simulated board until Ctrl-C, worn by a recording or a synthetic wearer."""
    from pulsegate.rig.simulated import SimulatedBoard, find_micropython
    from pulsegate_models.recordings import read
    from pulsegate_models.synthetic import synthetic_wearer

    if not (micropython := find_micropython()):
        raise BadInput("this needs `micropython` on the PATH; conda-forge has it")
    if recording and seed is not None:
        raise BadInput("give a recording or --wearer, not both")
    seed = 1 if seed is None else seed
    wearer = read(recording, **reading) if recording else synthetic_wearer(seed, _SYNTHETIC_S)
    wait = catch_stop_signals()
    with (
        tempfile.TemporaryDirectory() as scratch,
        SimulatedBoard(flash or Path(scratch), micropython, preset, wifi=wifi) as board,
        board.wearing(wearer, speed),
    ):
        click.echo(
            f"A simulated {preset}, worn by {recording or f'synthetic wearer {seed}'}, is on"
        )
        click.echo(board.port)
        wait()
