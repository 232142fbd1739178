"""Enrolling and recognising people from files."""

from pathlib import Path
from typing import Any

import click

from pulsegate.cli.common import (
    NO_SIGNAL,
    PATH,
    REJECTED,
    fail,
    json_option,
    model_option,
    open_store,
    policy_option,
    reading_options,
    report,
)
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.errors import BadInput

_CANDIDATES_SHOWN = 5


@click.command()
@click.argument("name")
@click.argument("files", type=PATH, nargs=-1, required=True)
@reading_options
@click.option("--add", is_flag=True, help="Add to this person's enrollment, such as another day.")
@click.option("--replace", is_flag=True, help="Replace this person's enrollment.")
@model_option
@json_option
def enroll(
    name: str, files: tuple[Path, ...], add: bool, replace: bool, model: str, **reading: Any
) -> None:
    """Enroll a person from recordings of their ECG."""
    from pulsegate_fw.auth.observer import ENROLLING
    from pulsegate_models.front_end import summary_beats
    from pulsegate_models.model import load_model
    from pulsegate_models.recordings import read

    if add and replace:
        raise BadInput("give --add or --replace, not both")
    recognizer, enrolled = load_model(model), open_store().people
    if name in enrolled and not (add or replace):
        raise BadInput(f"{name} is already enrolled; give --add or --replace")
    beats = enrolled.get(name).beats if add else []
    for file in files:
        try:
            beats += summary_beats(read(file, **reading), ENROLLING)
        except UnusableSignal as error:
            fail(NO_SIGNAL, f"{file}: {error}", reason=error.reason)
    save = enrolled.replace if add or replace else enrolled.add
    save(name, recognizer.template(beats))
    report(
        {"person": name, "summary_beats": len(beats), "model": recognizer.id},
        f"enrolled {name}, with {len(beats)} summary beats",
    )


@click.command()
@click.argument("name")
@click.argument("file", type=PATH)
@reading_options
@policy_option
@model_option
@json_option
def verify(name: str, file: Path, policy: str, model: str, **reading: Any) -> None:
    """Decide whether a recording is this person's, as a board would."""
    from pulsegate_models.model import load_model
    from pulsegate_models.recordings import read

    template = open_store().people.get(name)
    decision = load_model(model, policy).verify(template, read(file, **reading))
    verdict = f"accepted: this is {name}" if decision.accepted else f"rejected: no match for {name}"
    report(
        {"person": name, "accepted": decision.accepted, "score": decision.score},
        f"{verdict} (score {decision.score:.2f})",
    )
    if not decision.accepted:
        raise click.exceptions.Exit(REJECTED)


@click.command()
@click.argument("file", type=PATH)
@reading_options
@policy_option
@model_option
@json_option
def identify(file: Path, policy: str, model: str, **reading: Any) -> None:
    """Find whose recording this is.

    Among more than five people, it ranks the candidates and accepts nobody.
    """
    from pulsegate_fw.auth.recognizer import MOST_PEOPLE
    from pulsegate_models.model import load_model
    from pulsegate_models.recordings import read

    found = load_model(model, policy).identify(open_store().people.all(), read(file, **reading))
    if found.person is not None:
        verdict = f"accepted: this is {found.person}"
    elif len(found.ranking) > MOST_PEOPLE:
        verdict = f"nobody is accepted among more than {MOST_PEOPLE} people; the nearest are"
    else:
        verdict = "rejected: no match; the nearest are"
    nearest = [f"  {score:5.2f}  {name}" for name, score in found.ranking[:_CANDIDATES_SHOWN]]
    report(
        {
            "person": found.person,
            "accepted": found.person is not None,
            "candidates": [{"person": name, "score": score} for name, score in found.ranking],
        },
        "\n".join([verdict, *nearest]),
    )
    if found.person is None:
        raise click.exceptions.Exit(REJECTED)


@click.command()
@json_option
def people() -> None:
    """List who is enrolled."""
    names = open_store().people.names()
    report({"people": names}, "\n".join(names) or "nobody is enrolled")


@click.command()
@click.argument("name")
@json_option
def erase(name: str) -> None:
    """Erase a person, and destroy the key to their data."""
    open_store().people.erase(name)
    report({"erased": name}, f"erased {name}")
