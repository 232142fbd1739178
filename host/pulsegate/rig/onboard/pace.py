"""Makes time pass for a program that never sleeps, such as one that ends in `while True: pass`.

MicroPython runs one scheduled function at each jump in bytecode. One that schedules itself again
therefore counts the program's jumps, and charges for them the same way in every run.
"""

from micropython import schedule  # type: ignore[attr-defined]

from world import NEVER, SAMPLE_US, Reset, world

_JUMP_US = 5  # roughly what the statements between two jumps take on an RP2040
_JUMPS_AT_ONCE = 20
_GRACE_US = 50_000


class Pace:
    """Counts while it is entered. Without `may_wait`, code runs on while the clock stands still."""

    def __init__(self, may_wait: bool) -> None:
        self._may_wait = may_wait
        self._jumps = 0
        self._overdue_us = 0
        self._is_counting = False
        self._next = self._count  # bound once, and not at every jump

    def __enter__(self) -> None:
        self._is_counting = world.is_exact
        self._count(None)

    def __exit__(self, *exception: object) -> None:
        self._is_counting = False

    def _count(self, _: object) -> None:
        if not self._is_counting:
            return
        if not world.untimed.depth:
            self._jumps += 1
            if self._jumps == _JUMPS_AT_ONCE:
                self._jumps = 0
                self._charge(_JUMPS_AT_ONCE * _JUMP_US)
        schedule(self._next, None)

    def _charge(self, duration_us: int) -> None:
        """A scheduled function cannot raise into the program, so its next use of time does that."""
        if world.overdue:
            self._overdue_us += duration_us
            if self._overdue_us > _GRACE_US:
                _ask_for_a_restart(world.overdue)
            return
        try:
            world.idle(duration_us, self._may_wait)
        except (Reset, KeyboardInterrupt) as stop:
            world.overdue, self._overdue_us = stop, 0


def _ask_for_a_restart(stop: BaseException) -> None:
    """Only a new process gets out of a loop that never uses time. The rig starts one."""
    facts = {"resets": world.receipt["resets"], "interrupted": True}
    if isinstance(stop, Reset):
        facts = {"resets": world.receipt["resets"] + 1, "reset_cause": stop.args[0]}
    world.receipt["restart"] = facts
    world.stop_interrupts()
    world.is_masked, world.interrupt_character, world.watchdog_due_us = True, -1, NEVER
    while True:
        world.idle(SAMPLE_US)
