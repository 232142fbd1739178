"""The gateway repeats a board's comparisons before it vouches for them."""

from array import array
from typing import Any

from pulsegate_fw.auth.recognizer import Recognizer
from pulsegate_fw.vectors import HALF_BIAS, PERFECT_MATCH, from_text

_NORM_TOLERANCE = PERFECT_MATCH // 50  # rounding moves a squared length by under 1%


class NotBelieved(Exception):
    """The message is a stable code for what was wrong with a report."""


def unit_vectors(report: dict[str, Any], size: int) -> "list[array[int]]":
    """A report's vectors, checked: a longer one would score higher against anyone."""
    vectors = [from_text(text) for text in report["vectors"]]
    if not vectors or any(len(vector) != size for vector in vectors):
        raise NotBelieved("bad_vector")
    for vector in vectors:
        if abs(sum((x - HALF_BIAS) ** 2 for x in vector) - PERFECT_MATCH) > _NORM_TOLERANCE:
            raise NotBelieved("bad_vector")
    return vectors


class Wearings:
    """The opening rule once for each wearing of a board, and the holding rule after that.

    Every report carries the opening embedding, so a gateway that restarts picks the wearing up.
    """

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._opened: tuple[object, ...] = ()

    def vet(self, report: dict[str, Any], templates: "dict[str, array[int]]") -> None:
        """Raises NotBelieved unless the report earns a lease."""
        if report["model"] != self._recognizer.id:
            raise NotBelieved("other_model")
        opening, current = unit_vectors(report, self._recognizer.size)
        template = templates.get(report["person"])
        if template is None:
            raise NotBelieved("unknown_person")
        wearing = (report["wearing"], opening, template)
        if wearing != self._opened:
            if not self._recognizer.opens(opening, template, len(templates)):
                raise NotBelieved("opening_mismatch")
            self._opened = wearing
        if not self._recognizer.holds(current, opening):
            raise NotBelieved("holding_mismatch")
