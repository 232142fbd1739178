"""The audit log for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

_COLUMNS = ("number", "time", "actor", "action", "person", "device_id", "detail")
_FORMULA_STARTS = ("=", "+", "-", "@", "\N{FULLWIDTH EQUALS SIGN}")


def as_csv(entries: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield _line(_COLUMNS)
    for entry in entries:
        time = datetime.fromtimestamp(entry["at_ms"] / 1000, UTC).isoformat(timespec="seconds")
        yield _line(str((entry | {"time": time})[column]) for column in _COLUMNS)


def _line(cells: Iterable[str]) -> str:
    """All quoted, so that no spreadsheet splits a name at a semicolon."""
    line = io.StringIO()
    as_text = ("'" * cell.startswith(_FORMULA_STARTS) + cell for cell in cells)
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(as_text)
    return line.getvalue()
