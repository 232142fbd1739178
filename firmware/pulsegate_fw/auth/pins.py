"""Each person's PIN: the way in when their heartbeat is refused."""

from binascii import hexlify
from hashlib import sha256

from pulsegate_fw.auth.events import LOCKED_OUT, Denied
from pulsegate_fw.auth.lockout import Lockout
from pulsegate_fw.flash import Flash

# Records, each followed by a person's id. A name may pass to someone else; an id does not.
PIN_RECORD = "pin-"
GUESSES_RECORD = "guesses-"

_SHORTEST = 4
_LONGEST = 64


class Pins:
    """A wrong PIN counts against the board, and against that person's PIN.

    Only the second delays PINs: an owner whose heartbeat keeps failing must still get in, and one
    person's successes must not buy guesses at another's PIN.
    """

    def __init__(self, flash: Flash, board_lockout: Lockout) -> None:
        self._flash = flash
        self._board_lockout = board_lockout
        self._guesses: dict[str, Lockout] = {}

    def is_set(self, person_id: str) -> bool:
        return bool(self._flash.read(PIN_RECORD + person_id))

    def set(self, person_id: str, pin: str) -> None:
        if not (isinstance(pin, str) and _SHORTEST <= len(pin) <= _LONGEST):
            raise ValueError(f"a PIN is text of {_SHORTEST} to {_LONGEST} characters")
        self._flash.write(PIN_RECORD + person_id, {"digest": _digest(person_id, pin)})
        self._lockout(person_id).refund()

    def check(self, person_id: str, pin: str, now_ms: int) -> None:
        """Raises Denied unless the PIN is right."""
        digest = self._flash.read(PIN_RECORD + person_id).get("digest")
        if digest is None:
            raise Denied("no_pin")
        lockouts = (self._lockout(person_id), self._board_lockout)
        if now_ms < lockouts[0].until_ms:
            raise Denied(LOCKED_OUT)
        for lockout in lockouts:
            lockout.charge()
            lockout.start_delay(now_ms)
        if _digest(person_id, pin) != digest:
            raise Denied("wrong_pin")
        for lockout in lockouts:
            lockout.refund()

    def _lockout(self, person_id: str) -> Lockout:
        if person_id not in self._guesses:
            self._guesses[person_id] = Lockout(self._flash, GUESSES_RECORD + person_id)
        return self._guesses[person_id]


def _digest(person_id: str, pin: str) -> str:
    """Hides a PIN from a glance. No hash could hide so short a secret from a copy of the flash."""
    return hexlify(sha256(f"{person_id}:{pin}".encode()).digest()).decode()
