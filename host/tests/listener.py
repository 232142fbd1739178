"""An operator, and everything that a gateway says."""

import json
import queue
from contextlib import ExitStack, closing
from typing import NamedTuple

import pytest

from pulsegate.gateway.client import Operator
from pulsegate.gateway.mqtt import Connection
from pulsegate.gateway.topics import Topics


class Heard(NamedTuple):
    topic: str
    payload: bytes

    @property
    def fields(self):
        return json.loads(self.payload)

    @property
    def what(self):
        """An event's kind, or else the topic's branch."""
        branch = self.topic.split("/")[2]
        return self.fields["event"] if branch == "event" else branch


class Listener(ExitStack):
    def __init__(self, store, broker):
        super().__init__()
        self.topics, self.heard, self._queue = Topics(store.gateway_id), [], queue.SimpleQueue()
        key = store.keys.signing_key("operator")
        self.operator = self.enter_context(Operator(broker, self.topics, key))
        self.mqtt = self.enter_context(closing(Connection(broker)))
        everything = [self.topics.everything, "homeassistant/binary_sensor/#"]
        self.mqtt.open(everything, lambda *message: self._queue.put(Heard(*message)))

    def until(self, wanted):
        try:
            while True:
                self.heard.append(heard := self._queue.get(timeout=25))
                if heard.what == wanted:
                    return heard
                assert len(self.heard) < 50_000
        except queue.Empty:
            return pytest.fail(f"no {wanted} after {self.heard[-5:]}")
