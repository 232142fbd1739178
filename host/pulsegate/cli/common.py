"""Options, output and exit codes that the commands share."""

import json
import signal
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from pulsegate_fw.auth import events
from pulsegate_fw.signal import quality

if TYPE_CHECKING:
    from pulsegate.store import Store

REJECTED = 1
BAD_INPUT = 2
NO_SIGNAL = 3

PATH = click.Path(path_type=Path)
_JSON = "pulsegate.json"
_Command = TypeVar("_Command", bound=Callable[..., Any])

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, wanted: context.meta.update({_JSON: wanted}),
    help="Print the result as JSON.",
)
data_option = click.option(
    "--data", type=PATH, metavar="DIR", help="The data sets' folder [default: $PULSEGATE_DATA]."
)


def force_option(command: _Command) -> _Command:
    help_text = "Add the day even if it is nothing like the person's enrollment."
    return click.option("--force", is_flag=True, help=help_text)(command)


def policy_option(default: str | None = "standard") -> Callable[[_Command], _Command]:
    return click.option(
        "--policy",
        type=click.Choice(["standard", "lenient"]),
        default=default,
        help="Admit at most 0.1% (standard) or 1% (lenient) of impostors.",
    )


def model_option(default: str | None = None) -> Callable[[_Command], _Command]:
    return click.option(
        "--model",
        default=default,
        show_default=default or "the one that fits the signals",
        metavar="MODEL",
        help="ecg, ppg or fused; or a file or folder from `pulsegate train`.",
    )


def reading_options(command: _Command) -> _Command:
    """The arguments of `pulsegate.read`."""
    for option in (
        click.option("--column", help="The column to read, by name or by number from 0."),
        click.option("--signal", type=click.Choice(["ecg", "ppg", "eog"]), help="What it holds."),
        click.option("--rate", "rate_hz", type=float, metavar="HZ", help="The sample rate."),
    ):
        command = option(command)
    return command


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_JSON))


def report(result: Mapping[str, object], text: str) -> None:
    click.echo(json.dumps(result, allow_nan=False) if wants_json() else text)


def in_words(figures: Mapping[str, object]) -> str:
    """A line for each."""

    def words(value: object) -> str:
        if isinstance(value, Mapping):
            value = [f"{name}: {words(item)}" for name, item in value.items()]
        if isinstance(value, list):
            return ", ".join(value) or "none"
        if isinstance(value, bool) or value is None:
            return {True: "yes", False: "no", None: "none"}[value]
        if isinstance(value, float):
            return f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    width = max(map(len, figures), default=0) + 2
    return "\n".join(
        f"{name.replace('_', ' '):<{width}}{words(one)}" for name, one in figures.items()
    )


def describe_event(event: Mapping[str, Any], extend_command: str) -> str:
    """A board's event, with what its wearer should do about it."""
    guidance = {
        events.ENROLLING: "wear the sensor and keep still",
        events.CHANGE_POSTURE: "keep it on and stand up, or sit down; or take it off to finish",
        events.ADD_ANOTHER_DAY: f"on another day, run `{extend_command}`",
        events.ALREADY_ENROLLED: f"that heartbeat is enrolled here as {event.get('matches')}",
        events.UNLIKE: f"if it is surely theirs, add it with `{extend_command} --force`",
    }
    words = [event[key] for key in ("event", "reason") if event.get(key)]
    if event.get("percent"):
        words.append(f"{event['percent']}%")
    advice = (guidance | quality.ADVICE).get(event.get("reason") or event["event"])
    return " ".join(words) + (f": {advice}" if advice else "")


def describe_problem(reason: str | None) -> str:
    """What follows a person's name in a list, if their enrollment admits nobody."""
    return f"  (must enroll again: {quality.ADVICE[reason]})" if reason else ""


def catch_stop_signals() -> Callable[[], None]:
    """Returns a function that returns once Ctrl-C or SIGTERM has come."""
    stop = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stop.set())

    def wait() -> None:
        while not stop.wait(1):  # Windows cannot interrupt an endless wait
            pass

    return wait


def open_store() -> "Store":
    from pulsegate.config import load_config
    from pulsegate.home import home
    from pulsegate.store import Store

    store = Store(home(), load_config().store)
    click.get_current_context().call_on_close(store.close)
    return store


def fail(exit_code: int, message: str, **details: str) -> NoReturn:
    """The message goes to standard error, and under --json to standard output as well."""
    if wants_json():
        click.echo(json.dumps({"error": message} | details))
    click.echo(message, err=True)
    raise click.exceptions.Exit(exit_code)
