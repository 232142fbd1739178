"""What the lines above a text table state: its rate, and sometimes its columns."""

import json
import re
from contextlib import suppress

from pulsegate_models.recordings.names import signal_named

_RATE = r"(?P<rate>\d{1,3}(?:[., ]000)\b|\d+(?:[.,]\d+)?)\s*(?P<after>k?)"
_HERTZ = r"hertz|hertsi|herc|герц|χερτζ|הרץ|هرتز|हर्ट्ज|เฮิรตซ์|ヘルツ|赫|헤르츠"
_SAMPLING = (
    r"sampl|abtast|messrate|chantillon|muestre|amostra|campiona|bemonster|próbk|vzork|örnekle"
    r"|дискретиз|采样|取樣|採樣|サンプ|샘플"
)
_NO_FILTER = r"(?!.*(?:filt|notch|pass|band|cut|[hl]pf?\b|clock))"
_STATED_RATES = [
    re.compile(
        r"(?:sampl(?:e|ing)[ _-]?(?:rate|freq\w*)|\b(?:fs|srate|rate(?=\W+[\d.,]+\s*k?hz)))"
        rf"(?P<before>(?:[\W_]+k?hz)?\W+){_RATE}"
    ),
    # In other languages it is known by its unit, beside a word for sampling or else spelt out.
    re.compile(rf"(?:{_SAMPLING})(?P<before>)[^\d\n]{{0,40}}{_RATE}(?:hz|гц|{_HERTZ})"),
    re.compile(rf"(?m)^(?P<before>){_NO_FILTER}[^\d\n]{{1,60}}{_RATE}(?:{_HERTZ})"),
    # Or it is above any that an ECG's filters have.
    re.compile(
        rf"(?m)^(?P<before>){_NO_FILTER}[^\d\n]{{1,60}}(?=[3-9]\d\d){_RATE}(?<!k)(?:hz|гц)\W*$"
    ),
]
_START_AND_RATE = re.compile(
    r"(?P<start>[1-3]\d{9}(\.\d+)?|\d{4}-\d\d-\d\d[ T][\d:.]+)(, ?(?P=start))*\n"
    r"(?P<rate>[1-9]\d{0,3}(\.\d+)?)(, ?(?P=rate))*"
)


def stated_rate(preamble: list[str]) -> float | None:
    text = "\n".join(preamble).lower()
    stated = next(filter(None, (pattern.search(text) for pattern in _STATED_RATES)), None)
    if stated is None:
        return None
    in_khz = "k" in stated["before"] + stated["after"]
    digits = stated["rate"].replace(",", ".")
    # 1.000 Hz is a thousand, but 250.000 Hz is 250.
    is_grouped = not in_khz and re.fullmatch(r"\d[. ]000", digits)
    return float(digits[0] + "000" if is_grouped else digits.split()[0]) * (1000 if in_khz else 1)


def rate_below_start(first_lines: list[str]) -> float | None:
    """Empatica's files have each column's start time on one line, and its rate on the next."""
    stated = _START_AND_RATE.fullmatch("\n".join(map(str.strip, first_lines)))
    return float(stated["rate"]) if stated else None


def stated_columns(preamble: list[str]) -> list[str]:
    """The sensors' names, from a line of JSON that describes each device, as OpenSignals writes."""
    for line in preamble:
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            names = []
            for device in json.loads(line).values():
                sensors = dict(zip(device["label"], device["sensor"], strict=False))
                names += [_port_name(port, sensors.get(port)) for port in device["column"]]
            return names
    return []


def _port_name(label: str, sensor: str | None) -> str:
    """Whichever of the two names a signal comes first, since the other then reads as a unit."""
    if sensor is None:
        return ""
    return f"{label} ({sensor})" if signal_named(label) else f"{sensor} ({label})"
