"""Reaching the gateway, for the commands under `gateway`."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pulsegate.config import Config
    from pulsegate.gateway.client import Operator

_BROKER = "pulsegate.broker"

broker_option = click.option(
    "--broker",
    metavar="URL",
    expose_value=False,
    callback=lambda context, _, url: url and context.meta.update({_BROKER: url}),
    help="mqtt[s]://[USER:PASSWORD@]HOST[:PORT], in place of broker.url or $PULSEGATE_BROKER.",
)


def configuration() -> "Config":
    from pulsegate.config import load_config

    config = load_config()
    config.broker.url = click.get_current_context().meta.get(_BROKER, config.broker.url)
    return config


def operator() -> "Operator":
    from pulsegate.gateway.client import Operator

    return click.get_current_context().with_resource(Operator.connect(configuration()))
