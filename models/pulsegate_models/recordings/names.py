"""What a column's name says that it holds."""

import re

_MONITOR_LEAD = r"^(lead.?)?(mcl[1-6]?|mli|mliii|mv[1-6]|c[cms][1-6])$"
_SIGNALS = {
    "ecg": re.compile(
        rf"e[ck]g|^(lead.?)?(i{{1,3}}|mlii|av[rlf]|v[1-6])$|^lead.?[12]$|{_MONITOR_LEAD}"
    ),
    "ppg": re.compile(r"ppg|pleth|pulse|bvp|^(raw.?)?(ir|infrared|red|green)(.?raw|.?value)?$"),
    "eog": re.compile(r"eog"),
}
_TIME = re.compile(
    r"^(t|ts|ms|us|ns|s|secs?|seconds|millis|micros)\b|^t_|time|elapsed|\bdate|epoch|^unix"
)
# A device may put its signal's name on every column, as in ECG_Status1 or ECG_Accel_X.
_BESIDE_THE_SIGNAL = re.compile(
    r"\b(status|state|flags?|quality|sqi|valid|saturated|leads? ?off|markers?|events?|peaks?"
    r"|timestamps?|counter|batt(ery)?|acc(el\w*)?|gyro\w*|temp(erature)?)\d*\b"
)
_DERIVED = re.compile(r"filt|smooth|clean|\b(avg|average|mean|baseline|thresh\w*|[bhl]pf|notch)\b")
_LAST_CHOICE = re.compile(rf"(?<![a-z])r(ed)?(?![a-z])|{_MONITOR_LEAD}")


def signal_named(name: str) -> str | None:
    bare = without_unit(name)
    kind = next((kind for kind, pattern in _SIGNALS.items() if pattern.search(bare)), None)
    return None if kind and is_beside_the_signal(name) else kind


def is_beside_the_signal(name: str) -> bool:
    """Whether it names a status, a mark or another sensor."""
    return bool(_BESIDE_THE_SIGNAL.search(words_of(name.partition("(")[0])))


def is_derived(name: str) -> bool:
    return bool(_DERIVED.search(words_of(name)))


def is_last_choice(name: str) -> bool:
    """Red light gives the weakest pulse, and a monitor's lead is least like a wearable's."""
    return bool(_LAST_CHOICE.search(name.strip().casefold()))


def words_of(name: str) -> str:
    """In lower case and with spaces between, however they were joined."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_time_name(name: str) -> bool:
    return bool(_TIME.search(name.lower()))


def without_unit(name: str) -> str:
    return re.sub(r"[(\[].*", "", name).strip().casefold()
