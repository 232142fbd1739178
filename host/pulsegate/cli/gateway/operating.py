"""The commands that are requests to a running gateway."""

from pathlib import Path
from typing import Any

import click

from pulsegate.cli.common import (
    PATH,
    REJECTED,
    describe_event,
    describe_problem,
    force_option,
    in_words,
    json_option,
    report,
)
from pulsegate.cli.gateway.common import broker_option, configuration, operator
from pulsegate_models.errors import BadInput


def _request(name: str, action: str, summary: str, *arguments: str) -> click.Command:
    """A command whose arguments are those of its request."""

    def run(**given: str) -> None:
        from pulsegate.gateway.requests import parse

        result = operator().call(parse(action, given)).model_dump()
        report(result, in_words(result) or "done")

    return _command(name, summary, arguments, run)


def _window(action: str, summary: str, forcible: bool = False) -> click.Command:
    def run(**given: str) -> None:
        from pulsegate.gateway.api import Cancel, OpenWindow
        from pulsegate.gateway.client import SUCCESSES
        from pulsegate.gateway.requests import parse

        request, client = parse(action, given), operator()
        assert isinstance(request, OpenWindow)
        try:
            for event in client.follow(request):
                fields = event.model_dump(exclude_none=True)
                report(fields, describe_event(fields, "pulsegate gateway extend"))
        except KeyboardInterrupt:
            client.call(Cancel(device=request.device))  # or the next wearer would take its place
            raise
        if event.event not in SUCCESSES:
            raise click.exceptions.Exit(REJECTED)

    return _command(action, summary, ("person", "device"), force_option(run) if forcible else run)


def _command(name: str, summary: str, arguments: tuple[str, ...], run: Any) -> click.Command:
    for argument in reversed(arguments):
        run = click.argument(argument)(run)
    return click.command(name, help=summary)(broker_option(json_option(run)))


enroll = _window("enroll", "Enroll whoever wears DEVICE in the next two minutes as PERSON.")
extend = _window("extend", "Add the present wearing of DEVICE to PERSON's enrollment.", True)
confirm = _window("confirm", "Vouch that DEVICE's wearer is PERSON, and so open their session.")
cancel = _request("cancel", "cancel", "Stop enrolling or confirming on DEVICE.", "device")
undo = _request("undo", "undo", "Take back the last day that was added for PERSON.", "person")
erase = _request("erase", "erase", "Erase PERSON, and destroy the key to their data.", "person")
assign = _request("assign", "assign", "Let PERSON use DEVICE too.", "person", "device")
unassign = _request("unassign", "unassign", "Take PERSON off DEVICE.", "person", "device")
label = _request("label", "label_device", "Name a device.", "device", "label")
revoke = _request("revoke", "revoke_device", "Stop DEVICE's leases for good.", "device")
health = _request("health", "health", "Report on the gateway.")


@click.command()
@click.argument("policy", type=click.Choice(["standard", "lenient", "default"]))
@click.option("--device", help="Only this device's; with `default`, it follows the gateway again.")
@broker_option
@json_option
def policy(policy: str, device: str | None) -> None:
    """Admit at most 0.1% (standard) or 1% (lenient) of impostors."""
    from pulsegate.gateway.requests import parse

    chosen = (None if device else "standard") if policy == "default" else policy
    operator().call(parse("set_policy", {"policy": chosen, "device": device}))
    report({"policy": chosen, "device": device}, "done")


@click.command()
@broker_option
@json_option
def devices() -> None:
    """List devices, and who is wearing each."""
    listed, lines = list(operator().devices()), []
    for one in listed:
        state = {True: "online", False: "offline", None: "elsewhere"}[one.online]
        notes = (
            one.label,
            one.test and "(test)",
            one.wearer and f"worn by {one.wearer}",
            one.attention,
        )
        words = " ".join(note for note in (*notes, f"[{', '.join(one.people)}]") if note)
        lines.append(f"{one.device}  {'revoked' if one.revoked else state:<10}{words}")
    report({"devices": [one.model_dump() for one in listed]}, "\n".join(lines) or "there are none")


@click.command()
@broker_option
@json_option
def people() -> None:
    """List people, and the devices that each may use."""
    listed = list(operator().people())
    lines = "\n".join(
        "  ".join([one.person, *one.devices]) + describe_problem(one.must_enroll_again)
        for one in listed
    )
    report({"people": [one.model_dump() for one in listed]}, lines or "nobody is enrolled")


@click.command()
@click.argument("folder", type=PATH)
@click.option("--label", help="What to call it.")
@click.option("--test", is_flag=True, help="It accepts injected signal, as simulated boards do.")
@broker_option
@json_option
def add_device(folder: Path, label: str | None, test: bool) -> None:
    """Make a board's key, as FOLDER/device.json, to be copied to its pulsegate folder.

    `pulsegate board join` does all this for a board that is plugged in.
    """
    from pulsegate.private_files import create_private
    from pulsegate.store.names import checked_name
    from pulsegate_fw.flash import encode

    path = folder / "device.json"
    if path.exists():
        raise BadInput(f"{path} exists; each board needs a key of its own")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    device = operator().add_device(test, label and checked_name(label))
    create_private(path, encode(device.flash_record()))
    report({"device": device.id, "file": str(path)}, f"added {device.id}; its key is in {path}")


@click.command()
@click.argument("action")
@click.argument("arguments", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--transaction", default="", help="Its id [default: a random one].")
@json_option
def sign(action: str, arguments: tuple[str, ...], transaction: str) -> None:
    """Print a signed request, good for a minute, for mosquitto_pub to send."""
    from pulsegate.gateway.client import operator_identity
    from pulsegate.gateway.requests import parse, sign_request

    if not all("=" in argument for argument in arguments):
        raise BadInput("an argument is NAME=VALUE, such as person=ann")
    request = parse(action, dict(argument.split("=", 1) for argument in arguments))
    topics, key = operator_identity(configuration())
    transaction, token = sign_request(key, topics.gateway_id, request, transaction)
    report({"topic": topics.request, "transaction": transaction, "token": token}, token)
