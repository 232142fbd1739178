"""The gateway repeats a board's comparisons before it vouches for them."""

import time
from array import array
from typing import Any

from pulsegate.store.devices import Devices
from pulsegate_fw.auth import events
from pulsegate_fw.auth.lockout import delay_ms
from pulsegate_fw.auth.network import FULL_TOLERANCE
from pulsegate_fw.auth.recognizer import Recognizer
from pulsegate_fw.signal.summary import BEAT_SAMPLES, looks_from_text
from pulsegate_fw.vectors import PERFECT_MATCH, from_text, similarity
from pulsegate_models.front_end import Beats
from pulsegate_models.model import NORM_TOLERANCE, References

_MOST_LOOKS = 6
_CONFIRMATIONS = (events.PIN, events.OPERATOR)


class NotBelieved(Exception):
    """The message is a stable code for what was wrong with a report."""


def checked_looks(report: dict[str, Any], recognizer: Recognizer) -> list[Beats]:
    looks = looks_from_text(report["looks"])
    signals = list(recognizer.signals)
    if not 0 < len(looks) <= _MOST_LOOKS or any(sorted(beats) != signals for beats in looks):
        raise NotBelieved("bad_vector")
    for beats in looks:
        for beat in beats.values():
            _require_unit(beat[:-1], BEAT_SAMPLES)
    return looks


def _require_unit(vector: "array[int]", size: int) -> "array[int]":
    """A longer vector would score higher against anyone."""
    if len(vector) != size or abs(similarity(vector, vector) - PERFECT_MATCH) > NORM_TOLERANCE:
        raise NotBelieved("bad_vector")
    return vector


def _checked_embedding(text: str, recognizer: Recognizer) -> "array[int]":
    embedding = from_text(text)
    _require_unit(embedding[:-1], recognizer.size)
    if embedding[-1] > FULL_TOLERANCE:
        raise NotBelieved("bad_vector")
    return embedding


class Wearings:
    """The opening rule once for each wearing of a board, and the holding rule after that.

    Every report carries the opening embedding, and any recent one that the board held by, so a
    gateway that restarts picks the wearing up.
    Refused openings count toward a lockout of the gateway's own, whatever the board's count says.
    """

    def __init__(self, devices: Devices, device_id: str) -> None:
        self._devices = devices
        self._device_id = device_id
        self._failures, self._failed_at = devices.failures(device_id)
        self._judged: tuple[object, ...] = ()  # the last wearing, and all behind its verdict
        self._opening: array[int] | None = None  # if it passed

    def vet(
        self, report: dict[str, Any], recognizer: Recognizer, templates: dict[str, References]
    ) -> None:
        """Raises NotBelieved unless the report earns a lease. Only the board can check a PIN."""
        method, texts = report["method"], report["embeddings"]
        if method in _CONFIRMATIONS and not texts and report["kind"] == events.OPENED:
            return  # in touch mode, where nothing is held
        if len(texts) not in (2, 3) or method not in (events.HEARTBEAT, *_CONFIRMATIONS):
            raise NotBelieved("bad_vector")
        template = templates.get(report["person"])
        wearing = (report["wearing"], texts[0], method, template, len(templates), recognizer)
        if wearing != self._judged:
            opening = _checked_embedding(texts[0], recognizer)
            if method == events.HEARTBEAT and self._is_locked_out():
                raise NotBelieved(events.LOCKED_OUT)
            passes = method != events.HEARTBEAT or bool(
                template and recognizer.opens(opening, template, len(templates))
            )
            is_new = wearing[:2] != self._judged[:2]  # and not judged again under new rules
            self._judged, self._opening = wearing, opening if passes else None
            if method == events.HEARTBEAT and is_new:
                self._count(0 if passes else self._failures + 1)
        if self._opening is None:
            raise NotBelieved("opening_mismatch")
        current, *recent = (_checked_embedding(text, recognizer) for text in texts[1:])
        if not recognizer.holds(current, self._opening, *recent):
            raise NotBelieved("holding_mismatch")

    def forgive(self) -> None:
        self._count(0)

    def _is_locked_out(self) -> bool:
        return time.time() < self._failed_at + delay_ms(self._failures) / 1000

    def _count(self, failures: int) -> None:
        if failures != self._failures:
            self._failures, self._failed_at = failures, time.time() * bool(failures)
            self._devices.set_failures(self._device_id, failures, self._failed_at)
