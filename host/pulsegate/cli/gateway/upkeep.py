"""The commands that work on the store itself, whether or not a gateway is running."""

import json
from pathlib import Path

import click

from pulsegate.cli.common import PATH, REJECTED, fail, json_option, open_store, report, wants_json


@click.command()
@click.argument("name", required=False)
@click.option("--role", type=click.Choice(["admin", "viewer"]), default="viewer", show_default=True)
@click.option("--remove", is_flag=True)
@json_option
def account(name: str | None, role: str, remove: bool) -> None:
    """Make an account for the web page, or set its password. Without NAME, list them."""
    accounts = open_store().accounts
    if name and remove:
        accounts.remove(name)
    elif name:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
        accounts.set(name, role, password)
    roles = {one.name: one.role for one in accounts.all().values()}
    lines = "\n".join(f"{role:<8}{name}" for name, role in roles.items())
    report({"accounts": roles}, lines or "there are no accounts")


@click.command()
@click.argument("file", type=PATH)
@json_option
def backup(file: Path) -> None:
    """Write an encrypted copy of the database. Keep a copy of keys/ too, somewhere else."""
    from pulsegate.store.backup import back_up

    counts = back_up(open_store(), file)
    report(counts, f"wrote {file}: {counts['people']} people and {counts['devices']} devices")


@click.command()
@click.argument("file", type=PATH)
@json_option
def restore(file: Path) -> None:
    """Put back what the database lacks. Nobody erased and no revoked device comes back."""
    from pulsegate.store import backup

    counts = backup.restore(open_store(), file)
    report(counts, f"put back {counts['people']} people and {counts['devices']} devices")


@click.command()
@click.option("--new-secret-file", type=PATH, help="Seal the new master key under this secret.")
@json_option
def rotate_key(new_secret_file: Path | None) -> None:
    """Replace the master key. If it is interrupted, nothing is lost; run it again."""
    from pulsegate.store.keystore import read_secret

    store = open_store()
    count = store.keys.rotate(read_secret(new_secret_file) if new_secret_file else None)
    store.audit.record("rotate_key")
    advice = "; give the gateway the new secret, and restart it" * bool(new_secret_file)
    report({"keys": count}, f"sealed {count} keys under a new master key{advice}")


@click.command()
@click.option("--verify", is_flag=True, help="Check that no entry was changed or removed.")
@click.option("--last", type=click.IntRange(min=1), help="Only so many entries.")
@json_option
def audit(verify: bool, last: int | None) -> None:
    """Print the audit log as CSV, newest first."""
    from pulsegate.store.audit import BrokenChain
    from pulsegate.store.audit_export import as_csv

    log = open_store().audit
    if verify:
        try:
            length = log.verify()
        except BrokenChain as error:
            fail(REJECTED, str(error))
        report({"entries": length}, f"the audit log is whole, with {length} entries")
    elif wants_json():
        click.echo(json.dumps({"entries": list(log.read(limit=last))}))
    else:
        for line in as_csv(log.read(limit=last)):
            click.echo(line, nl=False)
