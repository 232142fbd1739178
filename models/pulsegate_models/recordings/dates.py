"""Time stamps as text. Only the time of day is read, so the order of day and month is no matter."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pulsegate_models.recordings.recording import Samples

STAMP_TEXT = "U64"  # the type of an array of them

_STAMP = re.compile(
    r"(?<![0-9:])(?:(?P<hour>[0-9]{1,3}):)?(?P<minute>[0-9]{1,2}):(?P<second>[0-9]{2})"
    r"(?:[.,:](?P<fraction>[0-9]+))?(?![0-9:])\s*(?:(?P<half>[AP])\.?M\.?\s*)?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2}))?",
    re.IGNORECASE,
)
_HOUR_S, _DAY_S = 3600, 86400


def is_stamp(field: str) -> bool:
    return ":" in field and bool(_STAMP.search(field)) and len(re.findall(r"[^\W\d_]", field)) <= 16


class Stamps:
    """Turns one column's stamps into seconds that go on rising past midnight."""

    def __init__(self) -> None:
        self._last = np.nan
        self._period_s = _HOUR_S  # a spreadsheet may show only minutes and seconds

    def seconds(self, fields: ArrayLike) -> Samples:
        texts = np.asarray(fields, STAMP_TEXT)
        texts = texts.astype(f"U{np.strings.str_len(texts).max(initial=1)}")
        codes = texts.view(np.uint32).reshape(len(texts), texts.itemsize // 4)
        digits = codes - ord("0")
        # Stamps that differ only in their digits have one form, and are read together.
        zeroed = (codes - digits * (digits < 10)).view(texts.dtype)[:, 0]
        forms, kinds, counts = np.unique(zeroed, return_inverse=True, return_counts=True)
        times = np.full(1 + len(texts), self._last)
        for form, rows in zip(forms, np.split(kinds.argsort(), counts.cumsum()), strict=False):
            times[1 + rows] = self._times_of_day(form, digits[rows])
        present = np.isfinite(times)
        if present.any():
            times[present] = np.unwrap(times[present], period=self._period_s)
            self._last = times[present][-1]
        return times[1:]

    def _times_of_day(self, form: str, digits: NDArray[np.uint32]) -> Samples | float:
        if not (stamp := _STAMP.search(form)):
            return np.nan

        def number(part: str) -> Samples:
            places = digits[:, slice(*stamp.span(part))]
            return (places * 10.0 ** np.arange(places.shape[1])[::-1]).sum(axis=1)

        fraction = number("fraction") / 10.0 ** len(stamp["fraction"] or "")
        seconds = 60 * number("minute") + number("second") + fraction
        if not stamp["hour"]:
            return seconds
        self._period_s = _DAY_S
        hours = number("hour")
        if stamp["half"]:
            hours = hours % 12 + 12 * (stamp["half"] in "Pp")
        if stamp["sign"]:
            hours -= int(f"{stamp['sign']}1") * (number("zone_hour") + number("zone_minute") / 60)
        return _HOUR_S * hours + seconds
