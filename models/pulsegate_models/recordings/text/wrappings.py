"""What a program may print around its numbers, as in `b'512\\r\\n'`, `(4, 512)` or `512mV`."""

import re

from pulsegate_models.recordings.text.fields import Style

_COLOUR_CODE = r"\x1b\[[\d;]{0,20}m"
_PYTHON_STRING = r"(?<!\w)b?'|(?:\\[rn]){0,4}'(?!\w)"
_BRACKET = r"^[\[(<{$](?=[-+\d'])|,?[\])>}]$"
_UNIT = r"(?<=\d) ?[mµμun]?[Vs]\b"
_WRAPPING = re.compile(f"(?m){_COLOUR_CODE}|{_PYTHON_STRING}|{_BRACKET}|{_UNIT}")
_JUDGED_LINES = 10


def has_wrappings(lines: list[str], style: Style) -> bool:
    """Whether most of the last lines have a number that shows only when it is unwrapped."""

    def hides_number(line: str) -> bool:
        bare = without_wrappings(line)
        return bare != line and ("\x1b" in line or count(bare) > count(line))

    def count(line: str) -> int:
        return len(style.shape(style.split(line)))

    last = lines[-_JUDGED_LINES:]
    return 2 * sum(map(hides_number, last)) > len(last)


def without_wrappings(text: str) -> str:
    return _WRAPPING.sub("", text)
