"""The commands that a running board takes, sealed with its key."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from pulsegate.cli.board.common import port_option, running_board, say
from pulsegate.cli.common import (
    REJECTED,
    describe_event,
    fail,
    force_option,
    in_words,
    json_option,
    report,
)
from pulsegate_fw.auth import events
from pulsegate_fw.auth.keypad import OWNER
from pulsegate_fw.auth.session import CONFIRM
from pulsegate_fw.link import orders

if TYPE_CHECKING:
    from pulsegate.board.remote import Remote, Report

_PATIENCE_S = 180
_FAILURES = (events.NOT_ENROLLED, events.NOT_CONFIRMED)
_SHOWN = (
    "stand_alone",
    "people",
    "must_enroll_again",
    "wearer",
    "worn",
    "locked_out",
    "model",
    "engine",
)

_name_argument = click.argument("name", default=OWNER)


@click.command()
@port_option
@json_option
def status(port: str | None) -> None:
    """Show who is enrolled and signed in, and the board's health."""
    with running_board(port) as remote:
        description = remote.ask(orders.DESCRIBE)
        facts = {"device": remote.device and remote.device.id}
    facts |= {name: description[name] for name in (*_SHOWN, "lost_samples", "network")}
    report(facts, in_words(facts))


@click.command()
@click.argument("name")
@port_option
@json_option
def enroll(name: str, port: str | None) -> None:
    """Add a person: whoever wears the board in the next two minutes."""
    _guide(port, orders.ENROLL, name, events.ENROLLED)


@click.command()
@_name_argument
@port_option
@force_option
@json_option
def extend(name: str, port: str | None, force: bool) -> None:
    """Add another day to a person's enrollment. `undo` takes it back."""
    _guide(port, orders.EXTEND, name, events.EXTENDED, force=force)


@click.command()
@_name_argument
@port_option
@json_option
def confirm(name: str, port: str | None) -> None:
    """Vouch that the wearer is this person, and so open their session."""
    _guide(port, orders.CONFIRM, name, events.OPENED)


@click.command()
@_name_argument
@port_option
@json_option
def undo(name: str, port: str | None) -> None:
    """Take back the last day that was added to a person's enrollment."""
    _tell(port, orders.UNDO, name, "took back the last sitting of")


@click.command()
@click.argument("name")
@port_option
@json_option
def erase(name: str, port: str | None) -> None:
    """Erase a person from the board. The owner goes last."""
    _tell(port, orders.ERASE, name, "erased")


@click.command()
@_name_argument
@port_option
@click.password_option("--pin", "new", prompt="New PIN", help="Asked if not given.")
@json_option
def pin(name: str, port: str | None, new: str) -> None:
    """Set a person's PIN, for a board that has a keypad or a button."""
    _tell(port, orders.SET_PIN, name, "set the PIN of", pin=new)


def first_unlock(remote: "Remote", mode: str) -> "Report":
    """Follow a board that has just been set up until someone is signed in."""
    description = remote.ask(orders.DESCRIBE)
    if not description["stand_alone"]:
        return description
    if not description["people"]:
        say("Enrolling you as the owner. It takes 20 to 45 s.")
        _follow(remote, lambda heard: bool(heard.get("people")))
    say("Keep wearing it, or put it on again, to unlock.")
    if mode == CONFIRM:
        remote.ask(orders.CONFIRM, person=OWNER)
    return _follow(remote, lambda heard: bool(heard.get("wearer")), events.NO_MATCH)


def _tell(port: str | None, action: str, name: str, outcome: str, **more: str) -> None:
    from pulsegate.store.names import checked_name

    name = checked_name(name)
    with running_board(port) as remote:
        people = remote.ask(action, person=name, **more)["people"]
    report({"person": name, "people": people}, f"{outcome} {name}")


def _guide(port: str | None, action: str, name: str, success: str, **more: bool) -> None:
    from pulsegate.store.names import checked_name

    name = checked_name(name)
    with running_board(port) as remote:
        remote.ask(action, person=name, **more)
        try:
            _follow(remote, lambda heard: (heard["kind"], heard.get("person")) == (success, name))
        except KeyboardInterrupt:
            remote.ask(orders.CANCEL)  # or the next wearer would be taken for this person
            raise
    report({"event": success, "person": name}, "done")


def _follow(remote: "Remote", is_last: Callable[["Report"], bool], *failures: str) -> "Report":
    deadline = time.monotonic() + _PATIENCE_S
    for heard in remote.follow():
        kind = heard["kind"]
        if kind not in ("done", events.HELD):
            say(describe_event(heard | {"event": kind}, "pulsegate board extend"))
        if is_last(heard):
            return heard
        if kind in (*_FAILURES, *failures) and heard["reason"] != events.SUPERSEDED:
            is_objection = heard["reason"] in (events.ALREADY_ENROLLED, events.UNLIKE)
            advice = "" if is_objection else "; `pulsegate board check` tests the signal"
            fail(REJECTED, f"stopped at {kind}{advice}")
        if time.monotonic() > deadline:
            break
    fail(REJECTED, "nothing came of it in time; `pulsegate board check` tests the signal")
