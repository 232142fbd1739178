"""The commands that fit a gateway into its surroundings."""

import getpass
import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli.common import PATH, REJECTED, json_option, open_store, report
from pulsegate.cli.gateway.common import broker_option, configuration

if TYPE_CHECKING:
    from pulsegate.gateway.topics import Topics


def _topics() -> "Topics":
    from pulsegate.gateway.topics import Topics

    return Topics(open_store().gateway_id, configuration().broker.prefix)


@click.command()
def acl() -> None:
    """Print the lines to add to the acl_file of a Mosquitto that you already run."""
    from pulsegate.gateway import mosquitto

    click.echo(mosquitto.acl(_topics(), configuration()))


@click.command()
@click.argument("folder", type=PATH)
@click.option("--host", required=True, help="The name or address by which boards reach it.")
@click.option("--port", type=click.IntRange(1, 65535), default=8883, show_default=True)
@click.option("--bind", default="", help="The address to listen on [default: all].")
def mosquitto(folder: Path, host: str, port: int, bind: str) -> None:
    """Write a whole Mosquitto configuration, with TLS and a user for each role, into FOLDER."""
    from pulsegate.config import config_path
    from pulsegate.gateway.mosquitto import write_configuration

    write_configuration(folder, host, port, bind, _topics(), configuration())
    click.echo(
        f"Start it:    mosquitto -c {shlex.quote(str(folder / 'mosquitto.conf'))}\n"
        f"The gateway: add {folder / 'gateway.toml'} to {config_path()}\n"
        f"The others:  their URLs are in {folder / 'urls.txt'}, and --ca is {folder / 'ca.pem'}"
    )


@click.command()
@broker_option
@json_option
def doctor() -> None:
    """Check the store, the ports, and what the broker lets the gateway do."""
    from pulsegate.gateway.doctor import examine

    findings = list(examine(open_store(), configuration()))
    problems = {one.subject: one.problem for one in findings if one.problem}
    lines = [
        f"{'FAIL' if one.problem else 'ok':<5}{one.subject}: {one.problem}" for one in findings
    ]
    if any("denied" in problem for problem in problems.values()):
        lines.append("`pulsegate gateway acl` prints what the broker needs.")
    report({"problems": problems}, "\n".join(line.removesuffix(": ") for line in lines))
    if problems:
        raise click.exceptions.Exit(REJECTED)


@click.command()
def systemd() -> None:
    """Print a unit that runs this installation as this user."""
    from pulsegate.home import home

    def quoted(text: object) -> str:
        return json.dumps(str(text), ensure_ascii=False).replace("%", "%%")

    click.echo(f"""\
[Unit]
Description=Pulsegate gateway
Wants=network-online.target
After=network-online.target time-sync.target mosquitto.service postgresql.service

[Service]
User={getpass.getuser()}
SupplementaryGroups=dialout
Environment={quoted(f"PULSEGATE_HOME={home().resolve()}")}
ExecStart={quoted(sys.executable)} -m pulsegate gateway
Restart=always
RestartSec=2
UMask=0077
NoNewPrivileges=true
PrivateTmp=true
ProtectSystem=full

[Install]
WantedBy=multi-user.target""")


@click.command()
def asyncapi() -> None:
    """Print the MQTT API as an AsyncAPI document."""
    from pulsegate.gateway.asyncapi import document

    click.echo(json.dumps(document(), indent=1))
