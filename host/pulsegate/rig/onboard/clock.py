"""A simulated board's `time`."""

import time as _real

from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TICKS = 1 << 30
_READING_US = 5  # so that a loop which watches the clock sees it move

_unix: "Any" = _real
_calendar_us = 0  # what `machine.RTC` has added to the time since boot


def _uptime_us() -> int:
    if world.is_exact:
        world.idle(_READING_US)
    return world.now_us - world.booted_us


def ticks_us() -> int:
    return (_uptime_us() if world.is_exact else world.now_us) % _TICKS  # a Gate's hottest call


ticks_cpu = ticks_us


def ticks_ms() -> int:
    return _uptime_us() // 1000 % _TICKS


def ticks_add(ticks: int, delta: int) -> int:
    return (ticks + delta) % _TICKS


def ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + _TICKS // 2) % _TICKS - _TICKS // 2


def sleep(seconds: float) -> None:
    sleep_ms(int(1000 * seconds))


def sleep_ms(duration: int) -> None:
    world.sleep_us(1000 * _whole(duration))


def sleep_us(duration: int) -> None:
    if _whole(duration) >= 1000 or world.is_exact:  # a Gate's shortest nap is a whole sample
        world.sleep_us(duration)


def _whole(duration: int) -> int:
    if isinstance(duration, float):
        raise TypeError("can't convert float to int")
    return duration


def time_ns() -> int:
    return 1000 * (_uptime_us() + _calendar_us)


def time() -> int:
    return time_ns() // 1_000_000_000


def gmtime(seconds: int | None = None) -> tuple[int, ...]:
    return tuple(_unix.gmtime(time() if seconds is None else seconds))[:8]


localtime = gmtime  # a board has no time zone


def mktime(moment: tuple[int, ...]) -> int:
    return int(_unix.mktime(tuple(moment[:8]) + (0,)))


class RTC:
    """This is `machine.RTC`, which sets the calendar that `time` reads."""

    def datetime(self, moment: tuple[int, ...] | None = None) -> tuple[int, ...] | None:
        global _calendar_us
        if moment is None:
            now = gmtime()
            return now[:3] + now[6:7] + now[3:6] + (0,)
        world.receipt["date"] = moment[:3]
        seconds = mktime(tuple(moment[:3]) + tuple(moment[4:7]) + (0, 0))
        _calendar_us = 1_000_000 * seconds - _uptime_us()
        return None
