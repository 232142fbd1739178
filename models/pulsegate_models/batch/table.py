"""An experiment's figures as a table, for the terminal and the report alike."""

from collections.abc import Iterator, Mapping
from typing import Any

COLUMNS = ("the paper", "ours, its protocol", "ours, kept apart")

_PROTOCOLS = ("paper", "as_paper", "kept_apart")
_LABELS = {
    "accuracy": "accuracy",
    "always_refuse": "refusing everyone",
    "balanced_accuracy": "balanced accuracy",
    "eer": "EER",
    "tar": "TAR",
    "far": "FAR",
    "worst_far": "FAR, the worst person's",
    "itr_bits": "ITR, bits a decision",
    "recording_rank_1": "rank-1, whole recordings",
    "recording_eer": "EER, whole recordings",
}


def title_of(experiment: Mapping[str, Any]) -> str:
    title = "{recipe} on {data}, {people} people".format_map(experiment)
    by_time = experiment["kept_apart_by"] == "time"
    return title + ("; each has one recording, so its end is kept apart" if by_time else "")


def rows_of(experiment: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    for name, label in _LABELS.items():
        form = "{:.2f}" if name.endswith("_bits") else "{:.1%}"
        values = [experiment[protocol].get(name) for protocol in _PROTOCOLS]
        if any(value is not None for value in values):
            yield label, *("" if value is None else form.format(value) for value in values)
