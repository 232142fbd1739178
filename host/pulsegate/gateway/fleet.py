"""Every attached board, and the link on which each is reached. Callers hold the gateway's lock."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from pulsegate.errors import Refused
from pulsegate.gateway.board import Audience, Board
from pulsegate.gateway.limits import Bucket
from pulsegate.gateway.link import Link, UnknownDevice
from pulsegate.store import Store
from pulsegate.store.audit import Entry
from pulsegate.store.devices import Device
from pulsegate_fw.auth import events
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_models.known import Models

WriteLine = Callable[[bytes], None]

FRAMES_PER_S = 20  # from one board over MQTT, which needs under three

_MQTT_QUIET_S = 5.5  # a worn board reports every 5 s unasked
_REPEAT_S = 0.9
_LINKS_EVERY_S = 0.3
_FORGOTTEN_AFTER_S = 10
_REFRESHING_S = 0.01  # in one go

log = logging.getLogger(__name__)


@dataclass
class _Route:
    link: Link
    frames: Bucket
    is_serial: bool
    knocked_at: float = field(default_factory=time.monotonic)
    stranger: str = ""  # the last unknown device that answered on it


class Fleet:
    def __init__(self, store: Store, models: Models, audience: Audience) -> None:
        self.boards: dict[str, Board] = {}  # by device id
        self.frames = Counter[str]()  # by outcome
        self._store = store
        self._models = models
        self._audience = audience
        self._routes: dict[str, _Route] = {}  # by port or by topic
        self._links: dict[str, Link] = {}  # by device id: the one that it last spoke on
        self._links_due_at = 0.0
        self._audit_length = store.audit.length()

    def attach_port(self, path: str, write: WriteLine) -> None:
        link = Link(self._store.devices.find, write)
        self._routes[path] = _Route(link, Bucket(10 * FRAMES_PER_S, 1000), is_serial=True)

    def knows(self, route: str) -> bool:
        return route in self._routes

    def attach_topic(self, topic: str, device: Device, write: WriteLine) -> None:
        """Only that device may speak on it."""
        link = Link({device.id: device}.get, write, _MQTT_QUIET_S)
        self._routes[topic] = _Route(link, Bucket(FRAMES_PER_S, 100), is_serial=False)

    def receive(self, name: str, line: bytes) -> None:
        route = self._routes[name]
        link, earlier = route.link, route.link.device
        if not route.frames.allows():
            self.frames["too_frequent"] += 1
            return
        try:
            message = link.receive(line)
        except BadFrame as error:
            self._on_bad_frame(name, route, error)
            return
        self.frames["accepted"] += 1
        device = link.device
        if earlier and earlier is not device:  # the port has had a new handshake
            self._lose(earlier.id)
        # A board has one live channel, so a second way to it must wait until the first fails.
        if device is None or (message is None and self._link_to(device.id) not in (None, link)):
            return
        board = self.boards.get(device.id) or self._admit(device)
        if message is None:
            link.send(board.orders(ask_status=True))
            return
        self._links[device.id] = link
        if board.receive(message):
            link.send(board.orders())

    def online_board(self, device_id: str) -> Board:
        self._store.devices.standing(device_id)
        if not self.has_online(device_id):
            raise Refused("device_offline", f"device {device_id} is not attached")
        return self.boards[device_id]

    def has_online(self, device_id: str) -> bool:
        return device_id in self.boards and self.boards[device_id].online

    def instruct(self, board: Board) -> None:
        if link := self._link_to(board.device.id):
            link.send(board.orders())

    def follow_store(self) -> list[Entry]:
        """Pick up what anyone has changed, another process included."""
        length, changes = self._store.audit.changes_after(self._audit_length)
        if changes:
            everyone = any(
                change.action in ("set_policy", "restore") and not change.device_id
                for change in changes
            )
            touched = {one for change in changes for one in (change.device_id, change.person_id)}
            for device_id, board in self.boards.items():
                members = board.roster.ids.values()
                board.is_stale |= (
                    everyone or device_id in touched or not touched.isdisjoint(members)
                )
        self._audit_length = length
        return changes

    def tend(self) -> None:
        now = time.monotonic()
        self._tend_boards(now)
        if now >= self._links_due_at:
            self._links_due_at = now + _LINKS_EVERY_S
            self._tend_links(now)

    def _tend_links(self, now: float) -> None:
        quiet = [
            (name, route, link)
            for name, route in self._routes.items()
            if now >= (link := route.link).heard_at + link.quiet_s
            and now >= link.sent_at + _REPEAT_S
        ]
        for name, route, link in quiet:
            if link.device and not link.alive:
                self._lose(link.device.id)
            if link.alive and link.device:
                if board := self.boards.get(link.device.id):
                    link.send(board.orders(ask_status=True))
            elif route.is_serial or now < route.knocked_at + _FORGOTTEN_AFTER_S:
                link.call()
            else:
                del self._routes[name]

    def _tend_boards(self, now: float) -> None:
        for board in [board for board in self.boards.values() if board.window or board.is_stale]:
            if board.window and board.window.has_expired:
                board.close_window(events.TIMED_OUT)
            # A board that waits is still vetted afresh, so a long list need not hold up reports.
            if board.is_stale and board.online and time.monotonic() < now + _REFRESHING_S:
                try:
                    board.refresh()
                    self.instruct(board)
                except Refused:  # it was wiped
                    del self.boards[board.device.id]

    def _on_bad_frame(self, name: str, route: _Route, error: BadFrame) -> None:
        """Anyone could have sent it, so it counts against nobody. It may be a board's knock."""
        self.frames["refused"] += 1
        if isinstance(error, UnknownDevice) and str(error) != route.stranger:
            route.stranger = str(error)
            log.warning("unknown device", extra={"device": route.stranger, "route": name})
        link, now = route.link, time.monotonic()
        if not link.alive:
            route.knocked_at = now
            if now >= link.sent_at + _REPEAT_S:
                link.call()

    def _lose(self, device_id: str) -> None:
        if device_id in self.boards and not self._link_to(device_id):
            self.boards[device_id].set_online(False)

    def _admit(self, device: Device) -> Board:
        self.boards[device.id] = Board(device, self._store, self._models, self._audience)
        return self.boards[device.id]

    def _link_to(self, device_id: str) -> Link | None:
        link = self._links.get(device_id)
        return link if link and link.alive and link.device and link.device.id == device_id else None
