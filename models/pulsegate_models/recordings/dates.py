"""Time stamps as text. Only the time of day is read, so the order of day and month is no matter."""

import re

import numpy as np

from pulsegate_models.recordings.recording import Samples

_STAMP = re.compile(
    r"(?<![\d:])(?:(\d{1,3}):)?(\d\d?):(\d\d)(?:[.,:](\d+))?(?![\d:])"
    r"\s*(?:([AP])\.?M\.?\s*)?(?:([+-]\d\d):?(\d\d))?",
    re.IGNORECASE,
)
_HOUR_S, _DAY_S = 3600, 86400


def is_stamp(field: str) -> bool:
    return bool(_STAMP.search(field)) and len(re.findall(r"[^\W\d_]", field)) <= 16


class Stamps:
    """Turns one column's stamps into seconds that go on rising past midnight."""

    def __init__(self) -> None:
        self._last = np.nan
        self._period_s = _HOUR_S  # a spreadsheet may show only minutes and seconds

    def seconds(self, fields: list[str]) -> Samples:
        times = np.array([self._last, *map(self._time_of_day, fields)])
        present = np.isfinite(times)
        if present.any():
            times[present] = np.unwrap(times[present], period=self._period_s)
            self._last = times[present][-1]
        return times[1:]

    def _time_of_day(self, field: str) -> float:
        if not (stamp := _STAMP.search(field)):
            return np.nan
        hour, minute, second, fraction, half, zone_hour, zone_minute = stamp.groups()
        seconds = 60 * int(minute) + float(f"{second}.{fraction or 0}")
        if hour is None:
            return seconds
        self._period_s = _DAY_S
        hours: float = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
        if zone_hour:
            hours -= int(zone_hour) + int(zone_hour[0] + zone_minute) / 60
        return _HOUR_S * hours + seconds
