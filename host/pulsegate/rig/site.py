"""A gateway and a broker for the board under test, with a store that lasts as long as they do."""

import json
import queue
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from pulsegate.gateway.client import Operator
from pulsegate.gateway.mqtt import BrokerAddress, Connection
from pulsegate.gateway.own_broker import own_broker
from pulsegate.gateway.requests import OPERATOR_KEY, parse
from pulsegate.gateway.service import Gateway
from pulsegate.lease import key_purpose, verify_lease
from pulsegate.rig.line import Line
from pulsegate.rig.vocabulary import LEASE, check_announcement
from pulsegate.store import Store
from pulsegate.store.devices import Device
from pulsegate_fw.auth import events
from pulsegate_fw.link.orders import CONFIRM

_PATIENCE_S = 20
_QUIET_S = 0.5


class Site(ExitStack):
    def __init__(self, device: Device, line: Line) -> None:
        super().__init__()
        self._device = device
        self._heard: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        store = self.enter_context(closing(Store(self._folder)))
        store.devices.adopt(device, "")
        self._lease_key = store.keys.public_key(key_purpose(test=True))
        self._broker = self.enter_context(ExitStack())
        address = BrokerAddress.of(self._broker.enter_context(own_broker(self._folder / "url")))
        self.gateway = self.enter_context(Gateway(store, address))
        topics = self.gateway.topics
        self._listener = self.enter_context(closing(Connection(address)))
        self._listener.open([topics.event(device.id), topics.lease(device.id, True)], self._hear)
        self.operator = self.enter_context(
            Operator(address, topics, store.keys.signing_key(OPERATOR_KEY))
        )
        line.on_frame = self.gateway.attach(line.path, line.write)
        self.callback(setattr, line, "on_frame", None)

    def ask(self, action: str, person: str) -> None:
        self.operator.call(
            parse(action, {"person": person, "device": self._device.id}), _PATIENCE_S
        )
        self.expect(events.CONFIRMING if action == CONFIRM else events.ENROLLING)

    def expect(self, kind: str) -> dict[str, Any]:
        """The next event of that kind on MQTT, or the next lease, verified."""
        heard = self._listen(kind, _PATIENCE_S)
        if not heard or heard[-1]["event"] != kind:
            raise AssertionError(f"expected {kind} over MQTT, but heard {heard[-12:]}")
        return heard[-1]

    def expect_no(self, kind: str) -> None:
        if any(message["event"] == kind for message in self._listen(kind, _QUIET_S)):
            raise AssertionError(f"expected no {kind} over MQTT")

    def set_broker(self, running: bool) -> None:
        self._broker.close()
        if running:
            self._broker.enter_context(own_broker(self._folder / "url"))
        deadline = time.monotonic() + _PATIENCE_S
        while {self.gateway.mqtt.is_connected, self._listener.is_connected} != {running}:
            assert time.monotonic() < deadline, "the clients did not follow the broker"
            time.sleep(0.02)

    def _listen(self, until: str, within_s: float) -> list[dict[str, Any]]:
        check_announcement(until)
        heard: list[dict[str, Any]] = []
        deadline = time.monotonic() + within_s
        with suppress(queue.Empty):
            while not (heard and heard[-1]["event"] == until):
                heard.append(self._heard.get(timeout=max(deadline - time.monotonic(), 0)))
        return heard

    def _hear(self, topic: str, payload: bytes) -> None:
        if topic == self.gateway.topics.event(self._device.id):
            self._heard.put(json.loads(payload))
        else:
            self._heard.put(
                {"event": LEASE} | vars(verify_lease(payload, self._lease_key, test=True))
            )
