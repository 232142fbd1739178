"""Enrolling and recognising people from files."""

from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulsegate.cli.common import (
    NO_SIGNAL,
    PATH,
    REJECTED,
    describe_problem,
    fail,
    force_option,
    json_option,
    model_option,
    open_store,
    policy_option,
    reading_options,
    report,
)
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate_models.front_end import Beats
    from pulsegate_models.recordings import Recording

_CANDIDATES_SHOWN = 5


@click.command()
@click.argument("name")
@click.argument("files", type=PATH, nargs=-1, required=True)
@reading_options
@click.option("--add", is_flag=True, help="Add to this person's enrollment, such as another day.")
@click.option("--replace", is_flag=True, help="Replace this person's enrollment.")
@force_option
@model_option()
@json_option
def enroll(
    name: str,
    files: tuple[Path, ...],
    add: bool,
    replace: bool,
    force: bool,
    model: str | None,
    **reading: Any,
) -> None:
    """Enroll a person from recordings of their ECG, their PPG or both."""
    from pulsegate_models.file_start import use_start
    from pulsegate_models.model import kind_for, load_model

    if add and replace:
        raise BadInput("give --add or --replace, not both")
    enrolled = open_store().people
    if name in enrolled and not (add or replace):
        raise BadInput(f"{name} is already enrolled; give --add or --replace")
    kind = model or (enrolled.get(name).kind if add else None)
    load, sitting = cache(load_model), []

    def looks_of(recording: "Recording") -> "list[Beats]":
        nonlocal kind
        kind = kind or kind_for(recording.signals)
        return load(kind).sitting(recording)

    for file in files:
        try:
            sitting += use_start(file, looks_of, **reading)
        except UnusableSignal as error:
            fail(NO_SIGNAL, f"{file}: {error}", reason=error.reason)
    recognizer = load(kind)
    if add:
        template = enrolled.extend(name, sitting, recognizer, force)
    else:
        template = recognizer.template([sitting])
        (enrolled.replace if replace else enrolled.add)(name, template)
    signals, sittings = list(recognizer.signals), len(template.sittings)
    report(
        {"person": name, "signals": signals, "sittings": sittings, "model": recognizer.id},
        f"added sitting {sittings} for {name}; `pulsegate undo` takes it back"
        if add
        else f"enrolled {name} by {' and '.join(signals).upper()}; "
        "--add another posture and another day, and they will be refused less often",
    )


@click.command()
@click.argument("name")
@click.argument("file", type=PATH)
@reading_options
@policy_option()
@model_option()
@json_option
def verify(name: str, file: Path, policy: str, model: str | None, **reading: Any) -> None:
    """Decide whether a recording is this person's, as a board would."""
    from pulsegate_models.file_start import use_start
    from pulsegate_models.model import load_model

    template = open_store().people.get(name)
    # The enrollment picks the model, so a recording that lacks a signal cannot lower the bar.
    recognizer = load_model(model or template.kind, policy)
    decision = use_start(file, partial(recognizer.verify, template), **reading)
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
@policy_option()
@model_option()
@json_option
def identify(file: Path, policy: str, model: str | None, **reading: Any) -> None:
    """Find whose recording this is.

    Among more than five people, it ranks the candidates and accepts nobody.
    """
    from pulsegate_fw.auth.recognizer import MOST_PEOPLE
    from pulsegate_models.file_start import use_start
    from pulsegate_models.model import KINDS, load_model

    templates = open_store().people.all()
    kinds = {template.kind for template in templates.values()}
    if model is None and len(kinds) > 1:
        raise BadInput(f"people are enrolled by {' and '.join(sorted(kinds))}; choose a --model")
    recognizer = load_model(model or min(kinds, default="ecg"), policy)
    comparable = {
        name: template
        for name, template in templates.items()
        if set(recognizer.signals) <= set(KINDS[template.kind])
    }
    found = use_start(file, partial(recognizer.identify, comparable), **reading)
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
    """List who is enrolled, and who must enroll again."""
    enrolled = open_store().people
    names, problems = enrolled.names(), enrolled.problems()
    lines = "\n".join(name + describe_problem(problems.get(name)) for name in names)
    report({"people": names, "must_enroll_again": problems}, lines or "nobody is enrolled")


@click.command()
@click.argument("name")
@json_option
def undo(name: str) -> None:
    """Take back the last day that was added to a person's enrollment, or learnt."""
    sittings = len(open_store().people.undo(name).sittings)
    report({"person": name, "sittings": sittings}, f"took back sitting {sittings + 1} of {name}")


@click.command()
@click.argument("name")
@json_option
def erase(name: str) -> None:
    """Erase a person, and destroy the key to their data."""
    open_store().people.erase(name)
    report({"erased": name}, f"erased {name}")
