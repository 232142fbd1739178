"""Progress of long work: a bar on a terminal, or calls to whoever is listening."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

Listener = Callable[[str, int, int], None]  # the stage, how many are done, and of how many
_Item = TypeVar("_Item")

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tracked(items: Sequence[_Item], stage: str) -> Iterator[_Item]:
    tell = listener.get()
    for done, item in enumerate(tqdm(items, stage, disable=True if tell else None, leave=False)):
        if tell:
            tell(stage, done, len(items))
        yield item
