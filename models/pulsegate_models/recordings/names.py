"""What a column's name says that it holds."""

import re

_SIGNALS = {
    "ecg": re.compile(r"e[ck]g|^(lead.?)?(i{1,3}|mlii|av[rlf]|v[1-6])$|^lead.?[12]$"),
    "ppg": re.compile(r"ppg|pleth|pulse|bvp|^(raw.?)?(ir|infrared|red|green)(.?raw|.?value)?$"),
    "eog": re.compile(r"eog"),
}
_TIME = re.compile(
    r"^(t|ts|ms|us|ns|s|secs?|seconds|millis|micros)\b|^t_|time|elapsed|\bdate|epoch|^unix"
)


def signal_named(name: str) -> str | None:
    bare = without_unit(name)
    return next((kind for kind, pattern in _SIGNALS.items() if pattern.search(bare)), None)


def is_time_name(name: str) -> bool:
    return bool(_TIME.search(name.lower()))


def without_unit(name: str) -> str:
    return re.sub(r"[(\[].*", "", name).strip().casefold()
