"""Spreadsheets. A sheet is read as the text table that it would be saved as."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.names import signal_named
from pulsegate_models.recordings.table import Table, readable, spans
from pulsegate_models.recordings.text import text_table

_LARGEST_UNPACKED = 2**30


def open_workbook(path: Path) -> Table:
    """Of the sheets that hold a table, the longest that names a signal, or else the longest."""
    from python_calamine import CalamineWorkbook

    with readable("workbook"):
        if _unpacked_size(path) > _LARGEST_UNPACKED:
            raise BadInput(f"it unpacks to over {_LARGEST_UNPACKED // 2**30} GiB; save it as CSV")
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            ]
    tables, refusals = {}, []
    for sheet in sorted(sheets, key=lambda sheet: -sheet.height):
        try:
            tables[sheet.name] = text_table(partial(_text, sheet))
        except BadInput as refusal:
            refusals.append(refusal)
    if not tables:
        raise refusals[0] if refusals else BadInput("it has no sheets")
    name = max(tables, key=lambda name: any(map(signal_named, tables[name].names)))
    table = tables[name]
    others = [f"only sheet {name!r} is read, of {len(tables)} with numbers"] * (len(tables) > 1)
    return replace(table, warnings=lambda: others + table.warnings())


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(entry.file_size for entry in archive.infolist())


def _text(sheet: Any) -> Iterator[str]:
    rows = sheet.iter_rows(preserve_errors=True)
    for start, stop in spans(sheet.end[0] + 1 if sheet.end else 0, sheet.width + 1):
        yield "\n".join("\t".join(map(_field, row)) for row in islice(rows, stop - start))


def _field(cell: Any) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return " ".join(str(getattr(cell, "value", cell)).split())  # an error has its text as a value
