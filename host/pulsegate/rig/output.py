"""What a board has printed, searched in order as pexpect searches it."""

import re
from collections.abc import Sequence

from pulsegate.rig.line import Line
from pulsegate_fw.link import injection
from pulsegate_models.errors import BadInput

Pattern = str | bytes | re.Pattern[str] | re.Pattern[bytes]

_SETTLED_S = 0.03


def compiled(pattern: Pattern) -> re.Pattern[bytes]:
    text = pattern.pattern if isinstance(pattern, re.Pattern) else pattern
    flags = pattern.flags & ~re.UNICODE if isinstance(pattern, re.Pattern) else re.NOFLAG
    try:
        return re.compile(text.encode() if isinstance(text, str) else text, flags)
    except re.error as error:
        raise BadInput(f"{text!r} is not a regular expression: {error}") from None


class Output:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._lines = 0  # that have been added to the text
        self._text = b""
        self._passed = 0  # bytes of the text, and perhaps of a line that has yet to end
        self._unfinished = (b"", 0.0)  # and since when it has been so

    def find(self, patterns: Pattern | Sequence[Pattern]) -> re.Match[bytes] | None:
        """Returns the earliest match, and passes over all up to its end."""
        several = [patterns] if isinstance(patterns, str | bytes | re.Pattern) else patterns
        text = (self._whole_lines() + self._prompt())[self._passed :]
        matches = filter(None, (compiled(pattern).search(text) for pattern in several))
        match = min(matches, key=re.Match.start, default=None)
        self._passed += match.end() if match else 0
        return match

    def skip(self) -> None:
        """Passes over all that has been printed so far."""
        self._line.catch_up()
        self._passed = len(self._whole_lines()) + len(self._line.unfinished)

    def _whole_lines(self) -> bytes:
        new = self._line.printed[self._lines :]
        self._lines += len(new)
        self._text += b"".join(line for _, line in new)
        return self._text

    def _prompt(self) -> bytes:
        """A line with no end counts once it has stopped growing, so that 72 is not taken for 7."""
        text, now_s = self._line.unfinished.partition(injection.MARK)[0], self._line.now_s
        if text != self._unfinished[0]:
            self._unfinished = (text, now_s)
        return text if now_s - self._unfinished[1] > _SETTLED_S else b""
