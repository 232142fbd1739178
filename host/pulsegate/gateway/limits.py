"""Rate limits."""

import time


class Bucket:
    """Allows `burst` at once, and `per_s` a second in the long run."""

    __slots__ = ("_burst_s", "_due", "_interval_s")

    def __init__(self, per_s: float, burst: float) -> None:
        self._interval_s = 1 / per_s
        self._burst_s = (burst - 1) / per_s
        self._due = -float("inf")

    def allows(self) -> bool:
        now = time.monotonic()
        if now < self._due - self._burst_s:
            return False
        self._due = max(self._due, now) + self._interval_s
        return True
