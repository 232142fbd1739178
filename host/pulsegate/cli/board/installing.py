"""The commands that change what is installed on a board."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulsegate.cli.board.common import (
    PRESET_NAMES,
    open_wire,
    pairs,
    port_option,
    say,
    stopped_board,
)
from pulsegate.cli.board.people import first_unlock
from pulsegate.cli.board.signals import check_signal
from pulsegate.cli.common import PATH, json_option, model_option, open_store, policy_option, report
from pulsegate_fw.auth.session import CONFIRM, MODES, WEAR
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate.board.repl import Repl
    from pulsegate_models.model import Model

_PULSE_ALONE = (
    "A pulse alone refuses most owners on a later day. In `confirm` mode a PIN or "
    "`pulsegate board confirm` opens each session, and the pulse only holds it."
)

_mode_option = click.option(
    "--mode",
    type=click.Choice(MODES),
    help="A heartbeat opens and holds (wear), opens for 15 s (touch), or only holds (confirm).",
)


@click.command()
@click.option(
    "--sensor",
    "sensors",
    type=click.Choice(["ad8232", "max30102", "pulse"]),
    multiple=True,
    required=True,
    help="What is wired to it. Repeat it for ECG and a pulse together.",
)
@port_option
@click.option("--board", "preset", type=PRESET_NAMES, help="Whose pins to use [default: its own].")
@click.option(
    "--pin",
    "pins",
    metavar="NAME=GPIO",
    multiple=True,
    callback=pairs,
    help="Move a wire, such as ecg=27, or leave one out, such as lo_minus=none.",
)
@click.option(
    "--keys",
    type=click.Choice(["keypad", "button"]),
    help="What a refused owner types their PIN on: a matrix keypad, or one button.",
)
@policy_option(None)
@_mode_option
@model_option()
@click.option("--test", is_flag=True, help="The board is fed recordings, as on a rig.")
@json_option
def setup(
    sensors: tuple[str, ...],
    port: str | None,
    preset: str | None,
    pins: dict[str, str],
    keys: str | None,
    policy: str | None,
    mode: str | None,
    model: str | None,
    test: bool,
) -> None:
    """From blank MicroPython to a first unlock: install, check the wiring, and enroll.

    Run again, it changes the settings and keeps everyone who is enrolled.
    """
    from pulsegate.board import image, install, presets
    from pulsegate.board.remote import Remote

    loaded = _model_for({presets.SENSORS[sensor][0] for sensor in sensors}, model)
    with open_wire(port) as wire:
        with stopped_board(wire) as repl:
            identity, old = repl.identity(), repl.record("board")
            files = install.firmware_files(repl) | image.models(loaded) | install.our_main()
            chosen = presets.PRESETS[preset] if preset else presets.preset_for(identity.machine)
            moved = {name: _gpio(pin) for name, pin in pins.items()}
            wiring = chosen.wiring(set(sensors), moved, keys)
            say(f"Found {identity.machine}, with MicroPython {identity.version}. Wire it like so:")
            say(presets.describe(wiring))
            mode = mode or old.get("mode") or _offer_mode(loaded)
            settings = presets.board_record(wiring, policy or old.get("policy", "standard"), mode)
            files |= image.records(board=settings) | _key_for(repl, test or identity.simulated)
            if not install.has_our_main(repl):
                say(f"Your main.py is kept on the board as {install.save_main(repl)}")
            install.put(repl, files)
            check_signal(repl)
        description = first_unlock(Remote(wire, open_store().devices.find), mode)
    wearer = description["wearer"]
    if keys:
        say(f"Choose a PIN for the {keys} with `pulsegate board pin`.")
    report(
        {"board": chosen.name, "pins": settings["pins"], "mode": mode, "wearer": wearer},
        f"Unlocked: {wearer} is signed in. On another day, run `pulsegate board extend`."
        if wearer
        else "The board is set up. Its gateway decides who may use it.",
    )


@click.command()
@port_option
@click.option("--main", type=PATH, metavar="FILE", help="Your own program, to run at boot.")
@policy_option(None)
@_mode_option
@model_option()
@json_option
def update(port: str | None, main: Path | None, model: str | None, **changes: str | None) -> None:
    """Install this version's firmware and model. Enrollments and your own main.py stay."""
    from pulsegate.board import image, install
    from pulsegate.board.signal import signals_of

    program = main.read_bytes() if main else None
    with stopped_board(port) as repl:
        files = install.firmware_files(repl) | image.models(_model_for(signals_of(repl), model))
        settings = repl.record("board") | {name: new for name, new in changes.items() if new}
        files |= image.records(board=settings)
        if program is not None:
            files[image.MAIN] = program
        elif install.has_our_main(repl):
            files |= install.our_main()
        changed = install.put(repl, files)
    report({"changed_files": changed}, f"changed {changed} files" if changed else "up to date")


@click.command()
@port_option
def maintain(port: str | None) -> None:
    """Stop the firmware and leave the board at its REPL, for an editor. A reset starts it again."""
    with stopped_board(port, stay=True):
        say("the board is at its REPL, and opens for nobody until it is reset")


@click.command()
@port_option
@click.confirmation_option(prompt="Erase everyone on the board, its key and the firmware?")
@json_option
def wipe(port: str | None) -> None:
    """Remove Pulsegate and all that it stored. A gateway keeps its own copy of people."""
    from pulsegate.board import install
    from pulsegate.board.joining import device_of

    store = open_store()
    with stopped_board(port) as repl:
        try:
            device = device_of(repl, store)
        except BadInput:
            device = None
        install.wipe(repl)
    if device:
        store.devices.remove(device.id)
    report({"wiped": True}, "wiped; `pulsegate board setup` starts over, with a new key")


def _gpio(text: str) -> int | None:
    number = text.upper().removeprefix("GPIO").removeprefix("GP")
    if not (number.isdecimal() or number == "NONE"):
        raise BadInput(f"a pin is a GPIO's number, or none, and not {text!r}")
    return int(number) if number.isdecimal() else None


def _model_for(signals: Any, name: str | None) -> "Model":
    from pulsegate_models.model import kind_for, load_model

    model = load_model(name or kind_for(signals))
    if set(model.signals) != set(signals):
        raise BadInput(f"{name} is for {' with '.join(model.signals)}, unlike the board's sensors")
    return model


def _offer_mode(model: "Model") -> str:
    if model.signals != ("ppg",):
        return WEAR
    say(_PULSE_ALONE)
    if sys.stdin.isatty() and click.confirm("Confirm once, and hold by pulse?", err=True):
        return CONFIRM
    say("To change to it later, run `pulsegate board update --mode confirm`.")
    return WEAR


def _key_for(repl: "Repl", test: bool) -> dict[str, bytes]:
    """A new key, unless this computer holds the present one."""
    from pulsegate.board import image
    from pulsegate.board.joining import device_of

    store, old = open_store(), repl.record("device")
    if (device := device_of(repl, store)) and device.test == test:
        return {}
    if old and "stand_alone" not in old:
        raise BadInput("this board belongs to another gateway; `pulsegate board wipe` frees it")
    record = store.devices.add(test=test).flash_record() | {"stand_alone": True}
    return image.records(device=record)
