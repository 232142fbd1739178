"""Running the hospital cloud, and using it."""

import sys
import time
from datetime import datetime
from pathlib import Path

import click

from pulsegate.cli.common import (
    PATH,
    REJECTED,
    catch_stop_signals,
    fail,
    in_words,
    json_option,
    open_store,
    report,
)
from pulsegate.cli.gateway.common import broker_option, operator
from pulsegate_models.errors import BadInput

_bind_option = click.option(
    "--bind", metavar="HOST", help="Listen here [default: its own address]."
)


@click.group()
def cloud() -> None:
    """Match on ciphertexts, and sign in to other services. Start with `setup`."""


@cloud.command()
@click.argument("folder", type=PATH)
@click.option("--matcher", default="127.0.0.1:8471", show_default=True, metavar="HOST:PORT")
@click.option("--verifier", default="127.0.0.1:8472", show_default=True, metavar="HOST:PORT")
def setup(folder: Path, matcher: str, verifier: str) -> None:
    """Make a matcher and a verifier in FOLDER, and admit this computer's gateway to both."""
    from pulsegate.cloud.local import admit_to_both
    from pulsegate.cloud.setup import CLINICIAN_KEY, PUBLIC, set_up
    from pulsegate.config import config_path

    store = open_store()
    set_up(folder, matcher, verifier)
    admit_to_both(folder, store)
    click.echo(
        f"Run `pulsegate cloud matcher {folder / 'matcher'}` and "
        f"`pulsegate cloud verifier {folder / 'verifier'}`.\n"
        f"Put cloud = '{(folder / PUBLIC).resolve()}' at the top of {config_path()}.\n"
        f"Give {folder / CLINICIAN_KEY} to clinicians, and delete it here."
    )


@cloud.command()
@click.argument("folder", type=PATH)
@_bind_option
def matcher(folder: Path, bind: str | None) -> None:
    """Run the matcher until it is interrupted."""
    from pulsegate.cloud.matcher import running_matcher

    wait = catch_stop_signals()
    with running_matcher(folder, bind) as running:
        click.echo(f"Serving {running.state.addresses.matcher}")
        wait()


@cloud.command()
@click.argument("folder", type=PATH)
@click.option("--model", "models", multiple=True, help="A model of your own that boards may run.")
@_bind_option
def verifier(folder: Path, models: tuple[str, ...], bind: str | None) -> None:
    """Run the verifier until it is interrupted."""
    from pulsegate.cloud.verifier import running_verifier
    from pulsegate_models.known import Models
    from pulsegate_models.model import load_model

    known = Models(*map(load_model, models))
    wait = catch_stop_signals()
    with running_verifier(folder, known, bind) as running:
        click.echo(f"Serving {running.issuer}")
        wait()


@cloud.command()
@click.argument("folder", type=PATH)
@click.argument("gateway")
@click.argument("key", type=PATH)
def admit(folder: Path, gateway: str, key: Path) -> None:
    """Admit a gateway to the service in FOLDER, by its id and its keys/cloud.pub."""
    from pulsegate.cloud import state

    state.admit(folder, gateway, key.read_text(encoding="utf-8-sig", errors="replace"))
    click.echo(f"admitted {gateway}; deleting {folder / 'callers' / gateway}.pub undoes it")


@cloud.command()
@click.argument("folder", type=PATH)
@click.argument("which", type=click.Choice(["signing", "homomorphic"]))
def rotate_key(folder: Path, which: str) -> None:
    """Replace one of the verifier's keys, while it runs."""
    from pulsegate.cloud import verifier_keys

    if not (folder / verifier_keys.HOMOMORPHIC).exists():
        raise BadInput(f"{folder} is not a verifier's folder")
    if which == "signing":
        verifier_keys.rotate_signing_key(folder)
    else:
        verifier_keys.replace_homomorphic_key(folder)
    click.echo(f"replaced the {which} key")


@cloud.command()
@click.argument("person")
@click.option("--gateway", "gateways", multiple=True, help="Another that may verify them.")
@click.option("--heart-rates", is_flag=True, help="They agree to their heart rates being kept.")
@click.option("--pseudonym", help="Theirs, if another gateway has enrolled them in the cloud.")
@broker_option
@json_option
def consent(
    person: str, gateways: tuple[str, ...], heart_rates: bool, pseudonym: str | None
) -> None:
    """Record that PERSON agrees to the cloud, and upload their templates, encrypted."""
    from pulsegate.gateway.requests import parse

    given = {
        "person": person,
        "gateways": gateways,
        "heart_rates": heart_rates,
        "pseudonym": pseudonym,
    }
    result = operator().call(parse("consent", given)).model_dump()
    report(result, in_words(result))


@cloud.command()
@click.argument("person")
@broker_option
@json_option
def withdraw(person: str) -> None:
    """Withdraw PERSON's consent, which erases the cloud's copy."""
    from pulsegate.gateway.requests import parse

    operator().call(parse("withdraw", {"person": person}))
    report({"person": person}, "done")


@cloud.command()
@click.argument("person")
@click.argument("audience")
@broker_option
@json_option
def token(person: str, audience: str) -> None:
    """Have the cloud verify PERSON, who must hold a lease, and print a token for AUDIENCE."""
    if (signed := operator().cloud_token(person, audience)) is None:
        fail(REJECTED, f"the cloud does not take the wearer for {person}")
    report({"token": signed}, signed)


@cloud.command()
@click.argument("public", type=PATH)
@click.option("--key", type=PATH, required=True, help="clinician.key")
@click.option("--since", type=click.DateTime(), help="In local time [default: a day ago].")
@click.option("--until", type=click.DateTime(), help="[default: now]")
@json_option
def heart_rates(public: Path, key: Path, since: datetime | None, until: datetime | None) -> None:
    """Count, mean and variance, for the person whose `health` token is on standard input."""
    from pulsegate.cloud.clinician import read_statistics

    end = until.timestamp() if until else time.time()
    start = since.timestamp() if since else end - 86_400
    summaries = read_statistics(public, key, sys.stdin.read(4096), int(start), int(end))
    figures = {name: vars(summary) for name, summary in summaries.items()}
    report(figures, in_words(figures))
