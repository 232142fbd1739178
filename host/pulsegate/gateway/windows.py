"""An operator's permission for one enrollment, extension or confirmation."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from pulsegate_fw.auth import events
from pulsegate_fw.auth.authenticator import CONFIRMATION_MS
from pulsegate_fw.link.orders import CONFIRM, ENROLL, EXTEND

WINDOW_S = {ENROLL: 120, EXTEND: 120, CONFIRM: CONFIRMATION_MS // 1000}

_GRACE_S = 5  # for a report that the board sent in time


@dataclass
class Window:
    action: str
    person: str
    actor: str
    force: bool = False  # add a day even if it is nothing like the person
    opened_on: float = field(default_factory=time.time)
    opened_at: float = field(default_factory=time.monotonic)
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def failure(self) -> str:
        return events.NOT_CONFIRMED if self.action == CONFIRM else events.NOT_ENROLLED

    @property
    def left_s(self) -> float:
        return self.opened_at + WINDOW_S[self.action] - time.monotonic()

    @property
    def has_expired(self) -> bool:
        return self.left_s < -_GRACE_S

    def orders(self) -> dict[str, object]:
        about = {"id": self.id, "action": self.action, "person": self.person}
        return about | {"within_ms": int(1000 * self.left_s), "force": self.force}

    def is_answered_by(self, report: dict[str, Any], action: str) -> bool:
        return (self.action, self.person, self.id) == (action, report["person"], report["window"])
