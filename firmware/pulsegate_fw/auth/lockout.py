"""Slows down whoever keeps failing."""

from pulsegate_fw.flash import Flash

_FREE_FAILURES = 5
_FIRST_DELAY_MS = 30_000
_LONGEST_DELAY_MS = 3_600_000


def delay_ms(failures: int) -> int:
    doublings = failures - _FREE_FAILURES
    return 0 if doublings < 0 else min(_FIRST_DELAY_MS << min(doublings, 7), _LONGEST_DELAY_MS)


class Lockout:
    """Runs on uptime, so a delay starts again in full at boot."""

    def __init__(self, flash: Flash, record: str = "lockout") -> None:
        self._flash = flash
        self._record = record
        self._failures: int = flash.read(record).get("failures", 0)
        self.until_ms = delay_ms(self._failures)

    def charge(self) -> None:
        """Count an attempt as failed before it is judged, so cutting it short gains nothing."""
        self._write(self._failures + 1)

    def refund(self) -> None:
        if self._failures:
            self._write(0)
        self.until_ms = 0

    def start_delay(self, now_ms: int) -> None:
        self.until_ms = now_ms + delay_ms(self._failures)

    def _write(self, failures: int) -> None:
        self._flash.write(self._record, {"failures": failures})
        self._failures = failures
