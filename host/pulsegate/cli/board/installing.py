"""The commands that change what is installed on a board."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulsegate.cli.board.common import (
    PRESET_NAMES,
    open_wire,
    port_option,
    running_board,
    say,
    stopped_board,
)
from pulsegate.cli.board.people import first_unlock
from pulsegate.cli.board.signals import check_signal
from pulsegate.cli.common import PATH, json_option, model_option, open_store, report
from pulsegate_fw.auth.session import CONFIRM, MODES, WEAR
from pulsegate_fw.link import orders
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate.board.repl import Repl
    from pulsegate_models.model import Model

_JOINING_S = 45
_PULSE_ALONE = (
    "A pulse alone refuses most owners on a later day. In `confirm` mode a PIN or "
    "`pulsegate board confirm` opens each session, and the pulse only holds it."
)

_policy_option = click.option(
    "--policy",
    type=click.Choice(["standard", "lenient"]),
    help="Admit at most 0.1% (standard) or 1% (lenient) of impostors.",
)
_mode_option = click.option(
    "--mode",
    type=click.Choice(MODES),
    help="A heartbeat opens and holds (wear), opens for 15 s (touch), or only holds (confirm).",
)


def _pairs(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise click.BadParameter(f"it takes {option.metavar}")
    return dict(text.split("=", 1) for text in texts)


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
    callback=_pairs,
    help="Move a wire, such as ecg=27, or leave one out, such as lo_minus=none.",
)
@_policy_option
@_mode_option
@model_option()
@click.option("--test", is_flag=True, help="The board is fed recordings, as on a rig.")
@json_option
def setup(
    sensors: tuple[str, ...],
    port: str | None,
    preset: str | None,
    pins: dict[str, str],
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
            wiring = chosen.wiring(set(sensors), {name: _gpio(pin) for name, pin in pins.items()})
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
    report(
        {"board": chosen.name, "pins": settings["pins"], "mode": mode, "wearer": wearer},
        f"Unlocked: {wearer} is signed in. On another day, run `pulsegate board extend`."
        if wearer
        else "The board is set up. Its gateway decides who may use it.",
    )


@click.command()
@port_option
@click.option("--main", type=PATH, metavar="FILE", help="Your own program, to run at boot.")
@_policy_option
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
@click.option("--wifi", metavar="SSID", help="Reach the gateway over this network, not over USB.")
@click.option(
    "--wifi-key", envvar="PULSEGATE_WIFI_KEY", show_envvar=True, help="Asked if not given."
)
@click.option(
    "--broker",
    metavar="URL",
    envvar="PULSEGATE_BROKER",
    show_envvar=True,
    help="With --wifi: mqtt[s]://[USER:PASSWORD@]HOST[:PORT], as the board sees it.",
)
@click.option("--ca", type=PATH, metavar="FILE", help="With mqtts: the broker's authority.")
@click.option(
    "--time-server",
    default="pool.ntp.org",
    show_default=True,
    help="Asked only after TLS has failed, in case the board's date is why.",
)
@click.option(
    "--rename",
    metavar="OLD=NEW",
    multiple=True,
    callback=_pairs,
    help="What the gateway should call someone on the board, such as owner=ann.",
)
@json_option
def join(
    port: str | None,
    wifi: str | None,
    wifi_key: str | None,
    broker: str | None,
    ca: Path | None,
    time_server: str,
    rename: dict[str, str],
) -> None:
    """Hand the board, and everyone enrolled on it, to this computer's gateway."""
    from pulsegate.board import joining
    from pulsegate.config import load_config
    from pulsegate.gateway.mqtt import BrokerAddress
    from pulsegate.gateway.topics import Topics

    network = None
    if wifi:
        if not broker:
            raise BadInput("--wifi needs --broker, with an address that the board can reach")
        if wifi_key is None:
            wifi_key = click.prompt("Wi-Fi key", "", hide_input=True, show_default=False, err=True)
        network = joining.Network(wifi, wifi_key or "", BrokerAddress.of(broker, ca), time_server)
    with stopped_board(port) as repl:
        store = open_store()
        topics = Topics(store.gateway_id, load_config().broker.prefix)
        device, people = joining.join(repl, store, topics, network, rename)
        path = repl.wire.path
    if network:
        _await_network(path)
    attach = "--broker URL" if network else f"--port {path}"
    report(
        {"device": device.id, "people": people},
        f"joined as {device.id}{', with ' * bool(people)}{', '.join(people)}; "
        f"now run `pulsegate gateway {attach}`",
    )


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


def _await_network(port: str) -> None:
    deadline = time.monotonic() + _JOINING_S
    with running_board(port) as remote:
        for description in remote.follow():
            state = description.get("network", orders.CONNECTING)
            if state == orders.CONNECTED:
                return
            if state != orders.CONNECTING or time.monotonic() > deadline:
                raise BadInput(
                    f"the board has joined, but is not on the broker ({state}); "
                    "it keeps trying, or run `pulsegate board join` again with other settings"
                )
