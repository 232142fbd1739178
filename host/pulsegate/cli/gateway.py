"""Running a gateway, and operating one."""

import signal
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import click

from pulsegate.cli.common import (
    PATH,
    REJECTED,
    describe_event,
    json_option,
    model_option,
    open_store,
    policy_option,
    report,
)
from pulsegate_models.errors import BadInput

_OWN_BROKER_FILE = "broker.url"

_broker_option = click.option(
    "--broker",
    metavar="URL",
    envvar="PULSEGATE_BROKER",
    show_envvar=True,
    help="mqtt[s]://[USER:PASSWORD@]HOST[:PORT]. Without it, the gateway runs its own.",
)


@click.group(invoke_without_command=True)
@click.option("--port", "ports", multiple=True, help="A board's serial port. May be repeated.")
@_broker_option
@policy_option
@model_option("ecg")
@click.pass_context
def gateway(
    context: click.Context, ports: tuple[str, ...], broker: str | None, policy: str, model: str
) -> None:
    """Run the gateway until it is interrupted."""
    if context.invoked_subcommand:
        return
    import logging

    from pulsegate.gateway.broker import own_broker
    from pulsegate.gateway.service import Gateway
    from pulsegate.gateway.topics import Topics
    from pulsegate_models.model import load_model

    logging.basicConfig(format="%(asctime)s %(message)s")
    stop = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stop.set())
    store = open_store()
    with ExitStack() as stack:
        if broker is None:
            broker = stack.enter_context(own_broker(store.folder / _OWN_BROKER_FILE))
            click.echo(
                f"Started a broker on loopback; its URL is in {store.folder / _OWN_BROKER_FILE}"
            )
        stack.enter_context(Gateway(store, load_model(model, policy), broker, ports))
        click.echo(f"Serving {Topics(store.gateway_id).everything}")
        while not stop.wait(1):
            pass


@gateway.command()
@click.argument("folder", type=PATH)
@click.option(
    "--test", is_flag=True, help="The board accepts injected signal, as simulated ones do."
)
@json_option
def add_device(folder: Path, test: bool) -> None:
    """Make a board's key, as FOLDER/device.json, to be copied to its pulsegate folder."""
    from pulsegate_fw.flash import Flash

    path = folder / "device.json"
    if path.exists():
        raise BadInput(f"{path} exists; each board needs a key of its own")
    folder.mkdir(parents=True, exist_ok=True)
    Path(f"{path}.new").touch(mode=0o600)  # Flash writes through this draft, which keeps its mode
    device = open_store().devices.add(test=test)
    Flash(str(folder)).write("device", device.flash_record())
    report({"device": device.id, "file": str(path)}, f"added {device.id}; its key is in {path}")


def _window_command(action: str, summary: str) -> None:
    @gateway.command(action, help=summary)
    @click.argument("name")
    @click.argument("device")
    @_broker_option
    @json_option
    def command(name: str, device: str, broker: str | None) -> None:
        from pulsegate.gateway.client import SUCCESSES, Operator
        from pulsegate.gateway.requests import Refused

        store = open_store()
        own = store.folder / _OWN_BROKER_FILE
        if broker is None and not own.exists():
            raise BadInput("start `pulsegate gateway` first, or give its --broker")
        with closing(Operator(store, broker or own.read_text())) as operator:
            try:
                for event in operator.follow(action, name, device):
                    report(event, describe_event(event, "pulsegate gateway extend"))
            except Refused as refusal:
                raise BadInput(str(refusal)) from refusal
        if event["event"] not in SUCCESSES:
            raise click.exceptions.Exit(REJECTED)


_window_command("enroll", "Enroll whoever wears DEVICE in the next two minutes as NAME.")
_window_command("confirm", "Vouch that DEVICE's wearer is NAME, and so open their session.")
_window_command("extend", "Add the present wearing of DEVICE to NAME's enrollment.")
