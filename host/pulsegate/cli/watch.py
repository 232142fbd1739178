"""Acting on a person's leases."""

import os
import signal
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli.common import PATH, json_option, report
from pulsegate.cli.gateway.common import broker_option, configuration

if TYPE_CHECKING:
    from pulsegate.lease import Lease

_LAST_COMMAND_S = 30


@click.command()
@click.argument("person")
@click.option("--on-start", metavar="COMMAND", help="Run by the shell when a lease starts.")
@click.option("--on-lapse", metavar="COMMAND", help="And when it lapses, or the watch ends.")
@click.option("--key", type=PATH, help="The gateway's lease.pub [default: this computer's].")
@click.option("--device", "devices", multiple=True, help="Only this device's. May be repeated.")
@click.option(
    "--method",
    "methods",
    type=click.Choice(["heartbeat", "pin", "operator"]),
    multiple=True,
    help="Only sessions opened so. May be repeated.",
)
@click.option("--test", is_flag=True, help="Take test boards' leases instead, which prove nothing.")
@broker_option
@json_option
def watch(
    person: str,
    on_start: str | None,
    on_lapse: str | None,
    key: Path | None,
    devices: tuple[str, ...],
    methods: tuple[str, ...],
    test: bool,
) -> None:
    """Run a command when PERSON's lease starts, and another when it lapses.

    The commands find PULSEGATE_PERSON, PULSEGATE_DEVICE and PULSEGATE_METHOD in their environment.
    """
    from pulsegate import watching
    from pulsegate.gateway.broker import running_broker
    from pulsegate.home import home
    from pulsegate.lease import key_purpose
    from pulsegate.store.keystore import keys_folder

    config = configuration()
    key = key or keys_folder(home(), config.store) / f"{key_purpose(test)}.pub"
    changes = watching.watch(
        person,
        key.read_text(encoding="utf-8", errors="replace"),
        running_broker(config.broker),
        prefix=config.broker.prefix,
        devices=devices,
        methods=methods,
        test=test,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    held = None
    try:
        for change in changes:
            held = change.lease if change.started else None
            _act("started" if held else "lapsed", change.lease, on_start if held else on_lapse)
    except KeyboardInterrupt:
        pass
    finally:
        if held and (last := _act("lapsed", held, on_lapse)):
            last.wait(_LAST_COMMAND_S)


def _act(what: str, lease: "Lease", command: str | None) -> "subprocess.Popen[bytes] | None":
    """It does not wait, so that a slow command cannot put off a lapse."""
    facts = {"person": lease.person, "device": lease.device, "method": lease.method}
    report({"event": what} | facts, f"{what}: {lease.person} on {lease.device}, by {lease.method}")
    environment = os.environ | {f"PULSEGATE_{name.upper()}": text for name, text in facts.items()}
    return subprocess.Popen(command, shell=True, env=environment) if command else None
