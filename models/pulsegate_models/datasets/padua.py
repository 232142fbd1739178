"""Lists the records of the one data set that has both ECG and PPG on several days."""

import csv
from functools import partial
from pathlib import Path

from pulsegate_models.datasets.catalog import folder
from pulsegate_models.datasets.record import Record
from pulsegate_models.recordings import read


def padua(root: Path, signal: str, activity: str) -> list[Record]:
    """One signal's records at "rest" or on a "walk", oldest first. A visit is a date."""
    base = folder(root, "padua")
    with (base / "index.csv").open(encoding="utf-8") as index:
        rows = sorted(csv.DictReader(index), key=lambda row: row["record"])
    return [
        Record(
            path.parent.name,
            path.name[:8],
            path,
            partial(read, rate_hz=float(row[f"{signal}_measured_hz"]), signal=signal),
        )
        for row in rows
        if row["record"].endswith(activity)
        if (path := base / f"{row['record']}_{signal}.csv").exists()
    ]
