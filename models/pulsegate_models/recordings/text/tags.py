"""Rows of several kinds that take turns, each with a word for its kind, as `ECG,4,512` has."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.names import signal_named
from pulsegate_models.recordings.text.fields import Style, forms_of

_TAG = re.compile(r"[A-Za-z]\w{0,20}")
_FEWEST_ROWS = 20  # of the signal


def find_tags(lines: list[str], style: Style) -> Callable[[str], str] | None:
    """What rewrites such rows as labelled values, `4,ECG:512`. None unless a tag names a signal."""
    forms = forms_of("\n".join(lines))
    tags = {form: _tag(form, style) for form in set(forms) if _TAG.search(form)}
    kinds = {tag for tag in tags.values() if tag}
    if len(kinds) < 2 or not (named := sorted(filter(signal_named, kinds))):
        return None
    rows = [
        [one for one in map(style.number, style.split(line)) if one is not None]
        for line, form in zip(lines, forms, strict=True)
        if tags.get(form) == named[0]
    ]
    if len(rows) < _FEWEST_ROWS:
        return None
    if any(len(row) > 1 for row in rows) and not _is_time_and_value(rows):
        raise BadInput(
            f"rows of {' and '.join(sorted(kinds)[:5])} take turns, and those of {named[0]} hold "
            "more than a time and a sample; save each kind as a file of its own"
        )
    mark = rf"{re.escape(style.separator)} ?"
    before, between = rf"(.{{0,40}}(?:{mark}|-> ))?", rf"(.{{0,40}}{mark})?"
    tagged = re.compile(rf"(?m)^{before}({_TAG.pattern}){mark}{between}(?=[-+.\d])")
    return partial(tagged.sub, r"\1\3\2:")


def _tag(line: str, style: Style) -> str | None:
    """Its only word, if that is the first or the second field and numbers follow."""
    fields = style.split(line.strip(style.separator))
    words = [i for i, field in enumerate(fields) if _TAG.fullmatch(field.strip())]
    is_tagged = words in ([0], [1]) and words[0] < len(fields) - 1 == len(style.shape(fields))
    return fields[words[0]].strip() if is_tagged else None


def _is_time_and_value(rows: list[list[float]]) -> bool:
    times = [row[0] for row in rows if len(row) == 2]
    rises = sum(later >= time for time, later in pairwise(times))
    return rises > 0.9 * len(rows) and times[-1] > times[0]
