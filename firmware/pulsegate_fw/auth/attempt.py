"""One unbroken wearing's try at opening a session."""

from micropython import const

from pulsegate_fw.auth.lockout import Lockout

MOST_LOOKS = const(21)  # three minutes of them; the thresholds are calibrated for no more


class Attempt:
    """It is charged before its first comparison, so cutting it short gains nothing."""

    def __init__(self, lockout: Lockout) -> None:
        self._lockout = lockout
        self._looks = 0
        self._refused = False

    @property
    def is_spent(self) -> bool:
        return self._looks >= MOST_LOOKS

    def count_look(self) -> None:
        if not self._looks:
            self._lockout.charge()
        self._looks += 1

    def refuse(self) -> bool:
        """Whether the wearer has yet to be told that nothing matched. Looking may still go on."""
        is_news = bool(self._looks) and not self._refused
        self._refused = bool(self._looks)
        return is_news

    def fail(self, now_ms: int) -> None:
        if self._looks:
            self._lockout.start_delay(now_ms)
