"""The gateway repeats a board's comparisons before it vouches for them."""

from array import array
from typing import Any

from pulsegate_fw.auth import events
from pulsegate_fw.auth.recognizer import Recognizer
from pulsegate_fw.signal.summary import BEAT_SAMPLES, looks_from_text
from pulsegate_fw.vectors import HALF_BIAS, PERFECT_MATCH, from_text
from pulsegate_models.front_end import Beats

_NORM_TOLERANCE = PERFECT_MATCH // 50  # rounding moves a squared length by under 1%


class NotBelieved(Exception):
    """The message is a stable code for what was wrong with a report."""


def checked_looks(report: dict[str, Any], recognizer: Recognizer) -> list[Beats]:
    looks = looks_from_text(report["looks"])
    if not looks or any(sorted(beats) != list(recognizer.signals) for beats in looks):
        raise NotBelieved("bad_vector")
    for beats in looks:
        for beat in beats.values():
            _require_unit(beat[:-1], BEAT_SAMPLES)
    return looks


def _require_unit(vector: "array[int]", size: int) -> "array[int]":
    """A longer vector would score higher against anyone."""
    excess = sum((x - HALF_BIAS) ** 2 for x in vector) - PERFECT_MATCH
    if len(vector) != size or abs(excess) > _NORM_TOLERANCE:
        raise NotBelieved("bad_vector")
    return vector


class Wearings:
    """The opening rule once for each wearing of a board, and the holding rule after that.

    Every report carries the opening embedding, so a gateway that restarts picks the wearing up.
    """

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._opened: tuple[object, ...] = ()

    def vet(self, report: dict[str, Any], templates: "dict[str, array[int]]") -> None:
        """Raises NotBelieved unless the report earns a lease. Only the board can check a PIN."""
        by_heartbeat = report["method"] not in (events.PIN, events.OPERATOR)
        if not (by_heartbeat or report["embeddings"] or report["kind"] == events.HELD):
            return  # a confirmation in touch mode, where nothing is held
        if len(report["embeddings"]) != 2:
            raise NotBelieved("bad_vector")
        size = self._recognizer.size
        opening, current = (_require_unit(from_text(text), size) for text in report["embeddings"])
        template = templates.get(report["person"])
        wearing = (report["wearing"], opening, template)
        if by_heartbeat and wearing != self._opened:
            if not (template and self._recognizer.opens(opening, template, len(templates))):
                raise NotBelieved("opening_mismatch")
            self._opened = wearing
        if not self._recognizer.holds(current, opening):
            raise NotBelieved("holding_mismatch")
