"""A connection to a broker, which comes back by itself."""

import queue
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from pulsegate_models.errors import BadInput

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    tls: bool
    user: str
    password: str = field(repr=False)

    @classmethod
    def of(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            usual_port, port = _PORTS[parts.scheme], parts.port
            if not parts.hostname:
                raise ValueError
        except (KeyError, ValueError):
            raise BadInput("a broker's URL is mqtt[s]://[USER:PASSWORD@]HOST[:PORT]") from None
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(parts.hostname, port or usual_port, parts.scheme == "mqtts", user, password)


class Connection:
    """Subscribed to its topic filters by the time that it is constructed."""

    def __init__(
        self,
        url: str,
        topic_filters: list[str],
        on_message: Callable[[MQTTMessage], None],
        status_topic: str | None = None,
    ) -> None:
        self._topic_filters = topic_filters
        self._status_topic = status_topic
        self._outcomes: queue.SimpleQueue[ReasonCode] = queue.SimpleQueue()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_socket_open = lambda _, __, opened: _send_at_once(opened)
        client.on_connect = lambda _, __, ___, outcome, ____: self._on_connect(outcome)
        client.on_subscribe = lambda _, __, ___, outcomes, ____: self._outcomes.put(outcomes[0])
        client.on_message = lambda _, __, message: on_message(message)
        client.reconnect_delay_set(max_delay=5)
        if status_topic:
            client.will_set(status_topic, "offline", qos=1, retain=True)
        self._connect(url)

    def publish(self, topic: str, payload: str | bytes, *, perishable: bool = False) -> None:
        """A perishable message is dropped while the broker is away, rather than sent late."""
        self._client.publish(topic, payload, qos=0 if perishable else 1)

    def close(self) -> None:
        if self._status_topic and self._client.is_connected():
            self._client.publish(self._status_topic, "offline", 1, retain=True).wait_for_publish(1)
        self._client.disconnect()
        self._client.loop_stop()

    def _connect(self, url: str) -> None:
        address = BrokerAddress.of(url)
        host, port = address.host, address.port
        if address.tls:
            self._client.tls_set()
        if address.user:
            self._client.username_pw_set(address.user, address.password)
        try:
            self._client.connect(host, port)
        except OSError as error:
            raise BadInput(f"cannot reach a broker at {host}:{port}: {error}") from error
        self._client.loop_start()
        try:
            outcome = self._outcomes.get(timeout=_CONNECT_TIMEOUT_S)
            problem = f"refused: {outcome}" if outcome.is_failure else None
        except queue.Empty:
            problem = "did not answer"
        if problem:
            self.close()
            raise BadInput(f"the broker at {host}:{port} {problem}")

    def _on_connect(self, outcome: ReasonCode) -> None:
        if outcome.is_failure:
            self._outcomes.put(outcome)
            return
        self._client.subscribe([(topic, 1) for topic in self._topic_filters])
        if self._status_topic:
            self._client.publish(self._status_topic, "online", qos=1, retain=True)


def _send_at_once(opened: object) -> None:
    # With Nagle's algorithm, small messages wait on each other's acknowledgements.
    if isinstance(opened, socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
