"""The people enrolled on a board, kept in flash."""

from array import array

from pulsegate_fw.auth.recognizer import Embedder
from pulsegate_fw.flash import Flash
from pulsegate_fw.vectors import from_text, to_text


class Roster:
    """A stand-alone board keeps summary beats, which outlive any model, and derives templates.

    A gateway keeps the beats itself, and hands its boards templates for their current model.
    """

    def __init__(self, flash: Flash, embedder: Embedder) -> None:
        self._flash = flash
        self._embedder = embedder
        self.templates: "dict[str, array[int]]" = {}
        self.revision = ""  # the gateway's name for the templates that it last gave
        stored = flash.read("people")
        for name, beats in stored.get("beats", {}).items():
            self.templates[name] = embedder.template([from_text(beat) for beat in beats])
        if stored.get("model") == embedder.id:
            self._adopt(stored["templates"], stored["revision"])

    def enroll_first(self, name: str, beats: "list[array[int]]") -> None:
        if self.templates:
            raise ValueError("someone is already enrolled")
        self._flash.write("people", {"beats": {name: [to_text(beat) for beat in beats]}})
        self.templates[name] = self._embedder.template(beats)

    def assign(self, templates: dict[str, str], revision: str) -> None:
        """Replace everyone with the gateway's people."""
        record = {"model": self._embedder.id, "templates": templates, "revision": revision}
        self._flash.write("people", record)
        self._adopt(templates, revision)

    def _adopt(self, templates: dict[str, str], revision: str) -> None:
        self.templates = {name: from_text(text) for name, text in templates.items()}
        self.revision = revision
