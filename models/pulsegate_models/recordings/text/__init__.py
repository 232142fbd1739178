"""Text: a table with a row for each sample, lines of labelled values, or packets of samples."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import START_ROWS, Table, check_size
from pulsegate_models.recordings.text.fields import Style
from pulsegate_models.recordings.text.labels import labelled_table
from pulsegate_models.recordings.text.layout import (
    JUDGED_ROWS,
    Layout,
    Line,
    find_layout,
    is_remark,
    telling_lines,
)
from pulsegate_models.recordings.text.lines import START_LINES, Text, from_line, text_of
from pulsegate_models.recordings.text.marks import find_separator
from pulsegate_models.recordings.text.packets import find_packets
from pulsegate_models.recordings.text.remarks import Remarks
from pulsegate_models.recordings.text.rows import Rows
from pulsegate_models.recordings.text.tags import find_tags
from pulsegate_models.recordings.text.wrappings import has_wrappings, without_wrappings

_LARGEST_BYTES = 8 * 2**30
_MOST_HEAD_PARTS = 8


def open_text(path: Path) -> Table:
    size = path.stat().st_size
    if size > _LARGEST_BYTES:
        raise BadInput(f"a text file may hold at most {_LARGEST_BYTES // 2**30} GiB; split it")
    return text_table(text_of(path), size)


def text_table(text: Text, size: int = 0) -> Table:
    lines, content = _head(text)
    line_size = max(1, sum(map(len, lines)) / max(1, len(lines)))
    check_size(size / line_size / 2)  # roughly, to refuse at once
    texts = [line for _, line in content]
    style = Style(find_separator(texts))
    found = find_packets(lines, content, style)
    if not found and (rewrite := _rewriting(texts, style)):
        text = partial(_rewritten, text, rewrite)
        lines, content = _head(text)
        style = Style(find_separator([line for _, line in content]))
    if found:
        packets, layout = found

        def rows() -> Iterator[str]:
            return map(packets.unwrapped, from_line(text(), layout.first_line))

        opening = next(rows()).split("\n", START_ROWS)[:START_ROWS]
        return _table(layout, opening, rows, Remarks("sample"))
    if table := labelled_table(lines, content, text):
        return table
    layout = find_layout(lines, content, style)
    # The columns are told apart by their samples, so any that were lost at first are left out.
    whole = (i for i, line in content if i >= layout.first_line and not is_remark(line))
    start = next(whole, layout.first_line)
    opening = lines[start : start + START_LINES]
    return _table(layout, opening, lambda: from_line(text(), layout.first_line), Remarks())


def _rewriting(lines: list[str], style: Style) -> Callable[[str], str] | None:
    """What makes these lines a plain table or labelled values, line for line, if they need it."""
    return without_wrappings if has_wrappings(lines, style) else find_tags(lines, style)


def _rewritten(text: Text, rewrite: Callable[[str], str]) -> Iterator[str]:
    return map(rewrite, text())


def _head(text: Text) -> tuple[list[str], list[Line]]:
    """The first lines, and those among them that tell of the layout. Leads may be off for long."""
    lines: list[str] = []
    content: list[Line] = []
    for part in islice(text(), _MOST_HEAD_PARTS):
        lines += part.split("\n")
        if len(content := telling_lines(lines)) >= 2 * JUDGED_ROWS:
            break
    return lines, content


def _table(layout: Layout, opening: list[str], rows: Text, remarks: Remarks) -> Table:
    fields = list(layout.names)

    def blocks(columns: list[int]) -> Iterator[Samples]:
        wanted = [fields[column] for column in columns]
        remarks.doubts += [layout.doubts[field] for field in wanted if field in layout.doubts]
        return Rows(layout, wanted, remarks).blocks(rows())

    return Table(
        list(layout.names.values()),
        Rows(layout, fields, Remarks()).numbers("\n".join(opening)),
        blocks,
        [layout.rate_hz] * len(fields) if layout.rate_hz else None,
        dates=frozenset(fields.index(field) for field in layout.dates),
        warnings=remarks.warnings,
    )
