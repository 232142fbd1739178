"""The command that hands a board to a gateway."""

import time
from pathlib import Path

import click

from pulsegate.cli.board.common import pairs, port_option, running_board, stopped_board
from pulsegate.cli.common import PATH, json_option, open_store, report
from pulsegate_fw.link import orders
from pulsegate_models.errors import BadInput

_JOINING_S = 45


@click.command()
@port_option
@click.option("--wifi", metavar="SSID", help="Reach the gateway over this network, not over USB.")
@click.option(
    "--wifi-key", envvar="PULSEGATE_WIFI_KEY", show_envvar=True, help="Asked if not given."
)
@click.option(
    "--broker",
    metavar="URL",
    envvar="PULSEGATE_BROKER",
    show_envvar=True,
    help="With --wifi: mqtt[s]://[USER:PASSWORD@]HOST[:PORT], as the board sees it.",
)
@click.option("--ca", type=PATH, metavar="FILE", help="With mqtts: the broker's authority.")
@click.option(
    "--time-server",
    default="pool.ntp.org",
    show_default=True,
    help="Asked only after TLS has failed, in case the board's date is why.",
)
@click.option(
    "--rename",
    metavar="OLD=NEW",
    multiple=True,
    callback=pairs,
    help="What the gateway should call someone on the board, such as owner=ann.",
)
@json_option
def join(
    port: str | None,
    wifi: str | None,
    wifi_key: str | None,
    broker: str | None,
    ca: Path | None,
    time_server: str,
    rename: dict[str, str],
) -> None:
    """Hand the board, and everyone enrolled on it, to this computer's gateway."""
    from pulsegate.board import joining
    from pulsegate.config import load_config
    from pulsegate.gateway.mqtt import BrokerAddress
    from pulsegate.gateway.topics import Topics

    network = None
    if wifi:
        if not broker:
            raise BadInput("--wifi needs --broker, with an address that the board can reach")
        if wifi_key is None:
            wifi_key = click.prompt("Wi-Fi key", "", hide_input=True, show_default=False, err=True)
        network = joining.Network(wifi, wifi_key or "", BrokerAddress.of(broker, ca), time_server)
    with stopped_board(port) as repl:
        store = open_store()
        topics = Topics(store.gateway_id, load_config().broker.prefix)
        device, people = joining.join(repl, store, topics, network, rename)
        path = repl.wire.path
    if network:
        _await_network(path)
    attach = "--broker URL" if network else f"--port {path}"
    report(
        {"device": device.id, "people": people},
        f"joined as {device.id}{', with ' * bool(people)}{', '.join(people)}; "
        f"now run `pulsegate gateway {attach}`",
    )


def _await_network(port: str) -> None:
    deadline = time.monotonic() + _JOINING_S
    with running_board(port) as remote:
        for description in remote.follow():
            state = description.get("network", orders.CONNECTING)
            if state == orders.CONNECTED:
                return
            if state != orders.CONNECTING or time.monotonic() > deadline:
                raise BadInput(
                    f"the board has joined, but is not on the broker ({state}); "
                    "it keeps trying, or run `pulsegate board join` again with other settings"
                )
