"""Reaching the board, for the commands under `board`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import click

from pulsegate.cli.common import open_store, wants_json

if TYPE_CHECKING:
    from pulsegate.board.remote import Remote
    from pulsegate.board.repl import Repl
    from pulsegate.board.wire import Wire

PRESET_NAMES = click.Choice(["pico", "pico-w", "esp32"])

port_option = click.option(
    "--port",
    envvar="PULSEGATE_PORT",
    show_envvar=True,
    help="The board's serial port [default: the only one on USB].",
)


def pairs(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise click.BadParameter(f"it takes {option.metavar}")
    return dict(text.split("=", 1) for text in texts)


def say(text: str) -> None:
    """Guidance, which stays out of the JSON."""
    click.echo(text, err=wants_json())


@contextmanager
def open_wire(port: str | None) -> Iterator["Wire"]:
    from pulsegate.board.wire import Wire, only_port

    with closing(Wire(port or only_port())) as wire:
        yield wire


@contextmanager
def running_board(port: str | None) -> Iterator["Remote"]:
    from pulsegate.board.remote import Remote

    with open_wire(port) as wire:
        yield Remote(wire, open_store().devices.find)


@contextmanager
def stopped_board(port: "str | Wire | None", stay: bool = False) -> Iterator["Repl"]:
    from pulsegate.board.install import finish_interrupted
    from pulsegate.board.repl import maintenance

    if port is None or isinstance(port, str):
        with open_wire(port) as wire, stopped_board(wire, stay) as repl:
            yield repl
    else:
        with maintenance(port, open_store().devices.find, stay) as repl:
            finish_interrupted(repl)
            yield repl
