"""Which broker to use: the configured one, or else the gateway's own."""

from collections.abc import Iterator
from contextlib import contextmanager

from pulsegate.config import BrokerSettings
from pulsegate.gateway.mqtt import BrokerAddress
from pulsegate.home import home
from pulsegate_models.errors import BadInput

OWN_BROKER_FILE = "broker.url"


def running_broker(settings: BrokerSettings) -> BrokerAddress:
    if settings.url:
        return BrokerAddress.of(settings.url, settings.ca)
    if not (home() / OWN_BROKER_FILE).exists():
        raise BadInput("start `pulsegate gateway` first, or give its --broker")
    return BrokerAddress.of((home() / OWN_BROKER_FILE).read_text().strip())


@contextmanager
def broker_to_serve_on(settings: BrokerSettings) -> Iterator[BrokerAddress]:
    if settings.url:
        yield running_broker(settings)
        return
    from pulsegate.gateway.own_broker import own_broker

    with own_broker(home() / OWN_BROKER_FILE) as url:
        yield BrokerAddress.of(url)
