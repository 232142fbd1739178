"""A board's own decisions about a recording, with its events and their times."""

import tempfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager

from pulsegate_fw.auth import events
from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.session import CONFIRM
from pulsegate_fw.flash import Flash
from pulsegate_models.model import Model

Stream = list["list[array[int]]"]  # a block of each signal at a time
Table = dict[str, dict[str, float]]  # by condition, then by figure
_PERSON = "wearer"


class Bench:
    def __init__(self, model: Model, flash: Flash) -> None:
        self._log: list[tuple[float, str]] = []
        self._board = Authenticator(model.recognizer, flash, self._note, CONFIRM)
        self._board.roster.assign({_PERSON: {"id": "1", "template": []}}, "")

    def wear(self, blocks: Stream, reopen: bool) -> list[tuple[float, str]]:
        """An operator vouches for the wearer at the start, and with `reopen` after every end."""
        self._restart()
        self._board.confirm(_PERSON, events.OPERATOR)
        for block in blocks:
            seen = len(self._log)
            self._board.feed(block)
            kinds = [kind for _, kind in self._log[seen:]]
            if reopen and (events.ENDED in kinds or events.NOT_CONFIRMED in kinds):
                self._board.confirm(_PERSON, events.OPERATOR)
        return list(self._log)

    def enrolls(self, blocks: Stream) -> bool:
        self._restart()
        self._board.start_enrollment(_PERSON, extending=False)
        for block in blocks:
            self._board.feed(block)
            if self._log[-1][1] == events.CHANGE_POSTURE:
                return True  # all that follows is optional
        return False

    def _restart(self) -> None:
        self._board.feed(None)
        self._board.cancel(events.SUPERSEDED)
        self._board.now_ms = 0
        self._log.clear()

    def _note(self, event: events.Event) -> None:
        self._log.append((self._board.now_ms / 1000, event.kind))


@contextmanager
def bench_for(model: Model) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder:
        yield Bench(model, Flash(folder))
