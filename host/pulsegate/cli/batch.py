"""Batch models: fitted on a folder, here or by a gateway."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulsegate.cli.batch_words import describe
from pulsegate.cli.common import (
    BAD_INPUT,
    NO_SIGNAL,
    PATH,
    REJECTED,
    data_option,
    json_option,
    open_store,
    reading_options,
    report,
)
from pulsegate.cli.gateway.common import broker_option, operator
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate.gateway.client import Operator

_report_option = click.option(
    "--report", "page", type=PATH, metavar="HTML", help="Write a page of figures and plots."
)


def _job_options(command: Any) -> Any:
    for option in (
        json_option,
        broker_option,
        click.option("--detach", is_flag=True, help="With --gateway: print the job's id, and go."),
        click.option(
            "--gateway", is_flag=True, help="Have the gateway do it, on paths in its data folder."
        ),
    ):
        command = option(command)
    return command


@click.group()
def batch() -> None:
    """Fit a model on a folder of recordings, and use it on others."""


@batch.command()
@click.argument("model")
@click.argument("folder")
@click.option("--recipe", help="[default: ecg, ppg, fused or blink-template, by the signals]")
@click.option("--replace", is_flag=True, help="Replace a model of that name.")
@_report_option
@reading_options
@_job_options
def fit(**given: Any) -> None:
    """Fit MODEL on FOLDER, which has a folder of recordings for each person.

    \b
    Recipes  ECG   ecg, ecg-ensemble
             PPG   ppg, ppg-bilstm, ppg-lstm, ppg-bilstm-features, ppg-lstm-features
             both  fused, fusion-bilstm
             EOG   blink-template, eog-blink, eog-blink-ica
    """
    _run("fit", **given)


@batch.command()
@click.argument("model")
@click.argument("person")
@click.argument("files", nargs=-1, required=True)
@reading_options
@_job_options
def enroll(**given: Any) -> None:
    """Add PERSON to a model of a default recipe, with no training."""
    _run("enroll", **given)


@batch.command()
@click.argument("model")
@click.argument("files", nargs=-1, required=True)
@reading_options
@_job_options
def identify(**given: Any) -> None:
    """Say whose each of FILES is, or "unknown". A folder stands for all that is in it."""
    _run("identify", **given)


@batch.command()
@click.argument("model")
@click.argument("person")
@click.argument("files", nargs=-1, required=True)
@reading_options
@_job_options
def verify(**given: Any) -> None:
    """Decide whether each of FILES is PERSON's."""
    _run("verify", **given)


@batch.command()
@click.argument("recipe")
@data_option
@click.option("--people", type=click.IntRange(3), help="How many [default: as in the paper].")
@click.option("--seconds", type=click.FloatRange(6), help="Use two records each, of this length.")
@_report_option
@_job_options
def reproduce(data: Path | None, **given: Any) -> None:
    """Print a paper's figure, ours under its protocol, and ours with recordings kept apart.

    RECIPE is ecg-ensemble, eog-blink, ppg-bilstm or fusion-bilstm.
    """
    _run("reproduce", data=data and str(data), **given)


@batch.command()
@json_option
def models() -> None:
    """List the fitted models."""
    listed = open_store().fitted.all()
    lines = [
        f"{one.model}  {one.recipe}, {one.people} people"
        + ("" if one.valid else "; invalid, since someone was erased")
        for one in listed
    ]
    report({"models": [vars(one) for one in listed]}, "\n".join(lines) or "there are none")


@batch.command()
@click.argument("model")
@json_option
def remove(model: str) -> None:
    """Remove a fitted model, and its people's cached features."""
    open_store().fitted.remove(model)
    report({"removed": model}, f"removed {model}")


@batch.command()
@broker_option
@json_option
def jobs() -> None:
    """List the gateway's jobs, newest first."""
    from pulsegate.gateway.api import ListJobs

    listed = operator().call(ListJobs()).jobs
    lines = [f"{one.job}  {one.state:<10}{one.action} {one.model}".rstrip() for one in listed]
    report({"jobs": [one.model_dump() for one in listed]}, "\n".join(lines) or "there are none")


@batch.command()
@click.argument("job")
@_report_option
@broker_option
@json_option
def follow(job: str, page: Path | None) -> None:
    """Wait for one of the gateway's jobs, and print its result."""
    _follow(operator(), job, page)


@batch.command()
@click.argument("job")
@broker_option
@json_option
def cancel(job: str) -> None:
    """Stop one of the gateway's jobs, or take it out of the queue."""
    from pulsegate.gateway.requests import parse

    state = operator().call(parse("cancel_job", {"job": job}))
    report(state.model_dump(), f"{job} is {state.state}")


def _run(verb: str, gateway: bool, detach: bool, page: Path | None = None, **given: Any) -> None:
    given = {name: value for name, value in given.items() if value is not None}
    if page:
        if not page.parent.is_dir() or page.is_dir():
            raise BadInput(f"{page} cannot be written; name a file in a folder that exists")
        given["report"] = True
    if gateway or detach:
        from pulsegate.gateway.requests import parse

        client = operator()
        state = client.call(parse(f"batch_{verb}", given))
        if detach:
            report(state.model_dump(), state.job)
        else:
            click.echo(f"job {state.job}; it goes on if this is interrupted", err=True)
            _follow(client, state.job, page)
    else:
        from pulsegate.batch import Batch

        _show(getattr(Batch(open_store()), verb)(**given), page)


def _follow(client: "Operator", job: str, page: Path | None) -> None:
    from tqdm import tqdm

    with tqdm(disable=None, leave=False) as bar:
        for state in client.follow_job(job):
            bar.total, bar.n = state.total, state.done
            bar.set_description(state.stage or state.state)
    _show(client.job_result(job), page)


def _show(result: dict[str, Any], page: Path | None) -> None:
    from pulsegate.private_files import replace_private

    html = result.pop("report", None)
    report(result, describe(result))
    if page:
        if html is None:
            raise BadInput("that job was submitted without --report")
        replace_private(page.absolute(), html.encode())
    if code := max(map(_exit_code, result.get("results", [])), default=0):
        raise click.exceptions.Exit(code)


def _exit_code(outcome: dict[str, Any]) -> int:
    if "error" in outcome:
        return NO_SIGNAL if "reason" in outcome else BAD_INPUT
    return 0 if outcome["accepted"] else REJECTED
