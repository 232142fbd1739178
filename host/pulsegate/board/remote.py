"""Sealed commands to running firmware, from the computer that holds the board's key."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from pulsegate.gateway.link import Link, UnknownDevice
from pulsegate.store.devices import Device
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_fw.link.orders import DESCRIBE
from pulsegate_models.errors import BadInput

Report = dict[str, Any]
FindDevice = Callable[[str], Device | None]

BOOT_S = 20  # an ESP32 that resets as its port opens needs several
REPEAT_S = 0.5

_DENIALS = {
    "ask_the_gateway": "this board belongs to a gateway; use `pulsegate gateway` for that",
    "unknown_person": "{person} is not enrolled on this board, or it has no owner yet",
    "name_taken": "{person} is already enrolled; `pulsegate board extend` adds another day",
    "device_full": "a board holds at most five people",
    "nothing_to_undo": "nothing has been added to the enrollment of {person}",
    "others_enrolled": "the owner goes last; erase the others first",
    "other_wearer": "someone other than {person} is signed in",
}


class Carrier(Protocol):
    path: str

    def write(self, data: bytes, /) -> None: ...
    def read(self) -> bytes: ...


class Remote:
    def __init__(self, wire: Carrier, find_device: FindDevice) -> None:
        self.wire = wire
        self.unsealed = b""  # the latest of all that has arrived
        self._link = Link(find_device, self.wire.write)
        self._unfinished = b""
        self._events: deque[Report] = deque()

    @property
    def device(self) -> Device | None:
        return self._link.device

    def ask(self, action: str, **arguments: str | bool) -> Report:
        """Have the board do something, and return how it then describes itself."""
        command = {"id": secrets.token_hex(4), "action": action} | arguments
        deadline = time.monotonic() + BOOT_S
        while time.monotonic() < deadline:
            for report in self.repeat({"command": command}):
                if report["kind"] == "fault":
                    raise BadInput(f"the board's firmware cannot run: {report['reason']}")
                if report["kind"] != "done":
                    self._events.append(report)
                elif report["id"] == command["id"]:
                    if reason := report["reason"]:
                        advice = _DENIALS.get(reason)
                        raise BadInput(advice.format_map(arguments) if advice else reason)
                    return report
        raise BadInput(f"no Pulsegate answers on {self.wire.path}; run `pulsegate board setup`")

    def follow(self) -> Iterator[Report]:
        """Every event since the first command, and between them the board's description."""
        while True:
            description = self.ask(DESCRIBE)
            while self._events:
                yield self._events.popleft()
            yield description
            time.sleep(REPEAT_S / 5)

    def repeat(self, orders: dict[str, Any], until_seen: bytes | None = None) -> Iterator[Report]:
        """Send orders once, after a handshake if need be, and yield what comes back for a while."""
        if self._link.alive:
            self._link.send(orders)
        else:
            self._link.call()
        until = time.monotonic() + REPEAT_S
        while time.monotonic() < until and not (until_seen and until_seen in self.unsealed):
            if b"\n" not in self._unfinished:
                arrived = self.wire.read()
                self.unsealed = (self.unsealed + arrived)[-1024:]
                self._unfinished = (self._unfinished + arrived)[-4 * frames.LONGEST_LINE :]
                continue
            line, _, self._unfinished = self._unfinished.partition(b"\n")
            try:
                message = self._link.receive(line)
            except UnknownDevice:
                raise BadInput(
                    "another computer holds this board's key; use that one, or ground GPIO 22, "
                    "reset the board, and run `pulsegate board setup` again"
                ) from None
            except BadFrame:
                continue
            if message:
                yield message.fields
            else:
                self._link.send(orders)
