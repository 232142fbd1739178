"""The running gateway. One thread does all the work, in the order in which it arrived."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any, Self

from pulsegate.gateway.board import WINDOW_S, Board
from pulsegate.gateway.link import Link
from pulsegate.gateway.mqtt import Connection
from pulsegate.gateway.ports import Port
from pulsegate.gateway.requests import OPERATOR_KEY, Refused, Request, open_request, response
from pulsegate.gateway.topics import Topics
from pulsegate.lease import key_purpose
from pulsegate.store import Store
from pulsegate.store.devices import Device
from pulsegate.store.people import checked_name
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_models.errors import BadInput
from pulsegate_models.model import Model

_UNDO = "undo"
_TICK_S = 1.0
_LONGEST_BACKLOG = 10_000

log = logging.getLogger(__name__)


class Gateway:
    """Serves from `with` to the end of its block."""

    def __init__(self, store: Store, model: Model, broker_url: str, ports: Iterable[str]) -> None:
        self._store = store
        self._model = model
        self._broker_url = broker_url
        self._port_paths = list(ports)
        self._topics = Topics(store.gateway_id)
        self._operator_key = store.keys.public_key(OPERATOR_KEY)
        store.keys.signing_key(key_purpose(test=False))  # so that lease.pub is there to hand out
        self._links: dict[str, Link] = {}  # by serial port, or by uplink topic
        self._boards: dict[str, Board] = {}  # by device id
        self._work: queue.Queue[Callable[[], None] | None] = queue.Queue(_LONGEST_BACKLOG)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._mqtt = Connection(
                self._broker_url,
                [self._topics.request, self._topics.uplink("+")],
                lambda message: self._submit(self._on_message, message.topic, message.payload),
                self._topics.status,
            )
            stack.enter_context(closing(self._mqtt))
            for path in self._port_paths:
                port = Port(path, partial(self._submit, self._on_line, path))
                stack.enter_context(closing(port))
                self._links[path] = Link(self._store.devices, port.write_line)
            worker = threading.Thread(target=self._serve, name="gateway", daemon=True)
            worker.start()
            stack.callback(worker.join)
            stack.callback(self._work.put, None)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def _submit(self, handler: Callable[..., None], *arguments: object) -> None:
        with suppress(queue.Full):
            self._work.put_nowait(partial(handler, *arguments))

    def _serve(self) -> None:
        next_tick = time.monotonic()
        while True:
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + _TICK_S
                for link in self._links.values():
                    _survive(partial(self._tend, link))
                _survive(self._tend_boards)
            with suppress(queue.Empty):
                work = self._work.get(timeout=max(0, next_tick - time.monotonic()))
                if work is None:
                    return
                _survive(work)

    def _tend(self, link: Link) -> None:
        if link.alive:
            self._send_orders(link)
        else:
            link.call()

    def _tend_boards(self) -> None:
        for device_id, board in self._boards.items():
            board.expire_window()
            if self._link_to(device_id) is None:
                board.set_online(False)

    def _on_message(self, topic: str, payload: bytes) -> None:
        if topic == self._topics.request:
            self._on_request(payload)
            return
        device_id = topic.split("/")[-2]
        if topic not in self._links and self._store.devices.find(device_id):
            write = partial(self._mqtt.publish, self._topics.downlink(device_id), perishable=True)
            self._links[topic] = Link(self._store.devices, write)
        if topic in self._links:
            self._on_line(topic, payload)

    def _on_line(self, path: str, line: bytes) -> None:
        link = self._links[path]
        try:
            message = link.receive(line)
        except BadFrame as error:
            log.debug("%s: ignored a line: %s", path, error)
            return
        if message is None or self._board(message.device).receive(message):
            self._send_orders(link)

    def _send_orders(self, link: Link) -> None:
        # A board has one live channel, so a second way to it must wait until the first fails.
        if link.device and self._link_to(link.device.id) in (None, link):
            link.send(self._board(link.device).orders())

    def _on_request(self, token: bytes) -> None:
        try:
            request = open_request(token, self._operator_key, self._store.gateway_id)
        except Refused as refusal:
            self._mqtt.publish(self._topics.response, response(None, refusal))
            return
        answer = self._store.responses.find(request.transaction)
        if answer is None:
            try:
                answer = response(request.transaction, self._perform(request))
            except Refused as refusal:
                answer = response(request.transaction, refusal)
            self._store.responses.keep(request.transaction, answer, request.expires_at)
        self._mqtt.publish(self._topics.response, answer)

    def _perform(self, request: Request) -> dict[str, Any]:
        action = request.action
        if action not in (*WINDOW_S, _UNDO):
            raise Refused("unknown_action", f"there is no action {action!r}")
        try:
            person = checked_name(request.text("person"))
            if action == _UNDO:
                return {"person": person, "sittings": len(self._store.people.undo(person).sittings)}
        except BadInput as error:
            raise Refused("bad_request", str(error)) from error
        device_id = request.text("device")
        link = self._link_to(device_id)
        if link is None:
            raise Refused("device_offline", f"no device {device_id} is attached")
        self._boards[device_id].open_window(action, person)
        self._send_orders(link)
        return {"person": person, "device": device_id, "window_s": WINDOW_S[action]}

    def _link_to(self, device_id: str) -> Link | None:
        alive = (link for link in self._links.values() if link.alive)
        return next((link for link in alive if link.device and link.device.id == device_id), None)

    def _board(self, device: Device) -> Board:
        if device.id not in self._boards:
            publish = partial(self._mqtt.publish, perishable=True)
            self._boards[device.id] = Board(device, self._store, self._model, publish)
        return self._boards[device.id]


def _survive(work: Callable[[], None]) -> None:
    """One board's bad report, or one failed write, must not stop the other boards' leases."""
    try:
        work()
    except Exception:
        log.exception("the gateway could not handle a message")
