"""Shares work among the processor's cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from os import cpu_count
from typing import TypeVar

from tqdm import tqdm

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")
_FEWEST_WORKERS = 3  # so that a run and its two rehearsals end together


def in_parallel(
    work: Callable[[_Task], _Result], tasks: Sequence[_Task], label: str = ""
) -> list[_Result]:
    """The results are in the tasks' order, and do not depend on how many cores there are."""
    if len(tasks) == 1:
        return [work(tasks[0])]
    workers = min(len(tasks), max(cpu_count() or 1, _FEWEST_WORKERS))
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        hidden = None if label else True
        return list(tqdm(pool.map(work, tasks), label, len(tasks), leave=False, disable=hidden))
