"""An operator's view of a gateway, over MQTT."""

import json
import queue
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import MQTTMessage

from pulsegate.gateway.board import CONFIRMED
from pulsegate.gateway.mqtt import Connection
from pulsegate.gateway.requests import OPERATOR_KEY, Refused, sign_request
from pulsegate.gateway.topics import Topics
from pulsegate.store import Store
from pulsegate_fw.auth import events

SUCCESSES = (events.ENROLLED, events.EXTENDED, CONFIRMED)
_FAILURES = (events.NOT_ENROLLED, events.NOT_CONFIRMED)
_RESPONSE_TIMEOUT_S = 5


@dataclass(frozen=True)
class Delivery:
    topic: str
    payload: bytes

    def json(self) -> dict[str, Any]:
        """Empty unless the payload is a JSON object. Anyone on the broker may have sent it."""
        try:
            fields = json.loads(self.payload)
        except ValueError:
            return {}
        return fields if isinstance(fields, dict) else {}


class Operator:
    """Signs with the operator key in `store`, and hears everything that the gateway publishes."""

    def __init__(self, store: Store, broker_url: str) -> None:
        self.topics = Topics(store.gateway_id)
        self._key = store.keys.signing_key(OPERATOR_KEY)
        self._deliveries: queue.SimpleQueue[Delivery] = queue.SimpleQueue()
        self._responses: queue.SimpleQueue[Delivery] = queue.SimpleQueue()
        self.connection = Connection(broker_url, [self.topics.everything], self._on_message)

    def request(self, action: str, **arguments: str) -> dict[str, Any]:
        """The response's data. Raises Refused with the gateway's code."""
        transaction, token = sign_request(self._key, self.topics.gateway_id, action, **arguments)
        self.connection.publish(self.topics.request, token)
        for delivery in _drain(self._responses, _RESPONSE_TIMEOUT_S):
            answer = delivery.json()
            if answer.get("transaction") == transaction:
                if answer["status"] != "ok":
                    raise Refused(answer["error"]["code"], answer["error"]["message"])
                return dict(answer["data"])
        raise Refused("no_response", "the gateway did not respond; is it running?")

    def follow(self, action: str, person: str, device_id: str) -> Iterator[dict[str, Any]]:
        """Open a window to enroll, extend or confirm, and yield its events. The last ends it."""
        window = self.request(action, person=person, device=device_id)
        for delivery in self.deliveries(window["window_s"] + 2 * _RESPONSE_TIMEOUT_S):
            event = delivery.json()
            ours = delivery.topic == self.topics.event(device_id)
            if ours and event.get("person") == window["person"]:
                yield event
                if event["event"] in SUCCESSES + _FAILURES:
                    return
        raise Refused("no_response", "the gateway stopped reporting")

    def deliveries(self, within_s: float) -> Iterator[Delivery]:
        """Each message not yet seen, as it arrives, until the time is up."""
        return _drain(self._deliveries, within_s)

    def close(self) -> None:
        self.connection.close()

    def _on_message(self, message: MQTTMessage) -> None:
        delivery = Delivery(message.topic, bytes(message.payload))
        self._deliveries.put(delivery)
        if message.topic == self.topics.response:
            self._responses.put(delivery)


def _drain(source: queue.SimpleQueue[Delivery], within_s: float) -> Iterator[Delivery]:
    deadline = time.monotonic() + within_s
    while (left_s := deadline - time.monotonic()) > 0:
        try:
            yield source.get(timeout=left_s)
        except queue.Empty:
            return
