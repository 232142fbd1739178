"""A connection to a broker, which comes back by itself."""

import logging
import queue
import socket
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from pulsegate.gateway.network_loop import NetworkLoop
from pulsegate_models.errors import BadInput

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_CONNECT_TIMEOUT_S = 10
_KEEP_ALIVE_S = 15
_MOST_UNSENT = 1000  # of what is not perishable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    tls: bool
    user: str
    password: str = field(repr=False)
    authority: Path | None = None  # in place of the system's

    @classmethod
    def of(cls, url: str, authority: Path | None = None) -> Self:
        try:
            parts = urlsplit(url)
            usual_port, port = _PORTS[parts.scheme], parts.port
            if not parts.hostname:
                raise ValueError
        except (KeyError, ValueError):
            raise BadInput("a broker's URL is mqtt[s]://[USER:PASSWORD@]HOST[:PORT]") from None
        tls = parts.scheme == "mqtts"
        if authority and not tls:
            raise BadInput("a certificate authority is given, so the broker's URL must be mqtts://")
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(parts.hostname, port or usual_port, tls, user, password, authority)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def client(self, protocol: MQTTProtocolVersion = MQTTProtocolVersion.MQTTv311) -> Client:
        """Not yet connected."""
        client = Client(CallbackAPIVersion.VERSION2, protocol=protocol)
        client.on_socket_open = lambda _, __, opened: _send_at_once(opened)
        if self.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=self.authority))
            except OSError as error:
                raise BadInput(f"{self.authority} holds no certificate: {error}") from None
        if self.user:
            client.username_pw_set(self.user, self.password)
        return client


class Connection:
    def __init__(self, broker: BrokerAddress, status_topic: str | None = None) -> None:
        self.on_reconnect: Callable[[], None] = lambda: None
        self._broker = broker
        self._status_topic = status_topic
        self._subscriptions: list[tuple[str, int]] = []
        self._outcomes: queue.SimpleQueue[ReasonCode] | None = queue.SimpleQueue()
        self._client = client = broker.client()
        client.on_connect = lambda _, __, ___, outcome, ____: self._on_connect(outcome)
        client.on_subscribe = lambda _, __, ___, outcomes, ____: self._on_subscribe(outcomes)
        client.on_disconnect = lambda _, __, ___, reason, ____: self._on_disconnect(reason)
        self._loop = NetworkLoop(client)
        client.max_queued_messages_set(_MOST_UNSENT)
        if status_topic:
            client.will_set(status_topic, "offline", qos=1, retain=True)

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected()

    def open(
        self,
        topics: Sequence[str],
        on_message: Callable[[str, bytes], None],
        patient: bool = False,
    ) -> Self:
        """Returns once it is subscribed. A `patient` one waits in the background for its broker."""
        self._subscriptions = [(topic, 1) for topic in topics]

        def pass_on(_: Client, __: object, message: MQTTMessage) -> None:
            self._loop.has_read = True
            on_message(message.topic, bytes(message.payload))

        self._client.on_message = pass_on
        outcomes = self._outcomes
        try:
            self._client.connect(self._broker.host, self._broker.port, _KEEP_ALIVE_S)
        except OSError as error:
            if not patient or isinstance(error, ssl.SSLError):
                self.close()
                raise BadInput(f"cannot reach a broker at {self._broker}: {error}") from error
            log.warning("waiting for the broker", extra={"broker": str(self._broker)})
            outcomes = self._outcomes = None
        self._loop.start()
        try:
            outcome = outcomes and outcomes.get(timeout=_CONNECT_TIMEOUT_S)
            problem = f"refused: {outcome}" if outcome and outcome.is_failure else None
        except queue.Empty:
            problem = "did not answer"
        self._outcomes = None
        if problem:
            self.close()
            raise BadInput(f"the broker at {self._broker} {problem}")
        return self

    def publish(
        self, topic: str, payload: str | bytes, *, perishable: bool = False, retain: bool = False
    ) -> None:
        """A perishable message is dropped while the broker is away, rather than sent late."""
        self._client.publish(topic, payload, 0 if perishable else 1, retain)
        self._loop.wake()

    def close(self) -> None:
        if self._status_topic and self.is_connected:
            self.publish(self._status_topic, "offline", perishable=True, retain=True)
        self._loop.stop()

    def _on_connect(self, outcome: ReasonCode) -> None:
        if outcome.is_failure:
            self._report(outcome)
        else:
            self._client.subscribe(self._subscriptions)

    def _on_subscribe(self, outcomes: list[ReasonCode]) -> None:
        if self._status_topic:
            self._client.publish(self._status_topic, "online", qos=1, retain=True)
        self.on_reconnect()
        self._report(max(outcomes, key=lambda outcome: outcome.is_failure))

    def _on_disconnect(self, reason: ReasonCode) -> None:
        if reason.is_failure and self._status_topic:
            log.warning("lost the broker", extra={"broker": str(self._broker)})

    def _report(self, outcome: ReasonCode) -> None:
        if self._outcomes:
            self._outcomes.put(outcome)
        elif outcome.is_failure:
            log.error("the broker refused", extra={"problem": str(outcome)})


def _send_at_once(opened: object) -> None:
    # With Nagle's algorithm, small messages wait on each other's acknowledgements.
    if isinstance(opened, socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
