"""Turns summary beats into embeddings, and decides what matches."""

import json
from array import array
from binascii import hexlify
from hashlib import sha256

from micropython import const

from pulsegate_fw.inference.engine import Engine
from pulsegate_fw.inference.graph import require
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import (
    HALF_BIAS,
    WORD_BIAS,
    blank,
    mean_direction,
    normalize,
    similarity,
    words,
)

MOST_PEOPLE = const(5)
DEFAULT_POLICY = "standard"
THRESHOLDS_KEY = b"pulsegate_thresholds"  # in the model file's metadata
INPUT_STEP = const(4)  # of a summary beat, per int8 step; R reaches about 450


class Embedder:
    """A model file, as a map from summary beats to embeddings."""

    def __init__(self, model: bytes) -> None:
        self.id = hexlify(sha256(model).digest()[:8]).decode()
        self._engine = Engine(model)
        self.size = len(self._engine.output)
        require(
            len(self._engine.input) == BEAT_SAMPLES and self.size <= 256,
            f"the model must map {BEAT_SAMPLES} samples to at most 256 values",
        )
        self._outputs = words(self.size)

    def embed(self, beat: "array[int]") -> "array[int]":
        engine = self._engine
        for i in range(BEAT_SAMPLES):
            steps = (beat[i] - HALF_BIAS + INPUT_STEP // 2) // INPUT_STEP
            engine.input[i] = min(max(steps + 128, 0), 255)
        engine.invoke()
        for i in range(self.size):
            self._outputs[i] = engine.output[i] - engine.output_zero + WORD_BIAS
        embedding = blank(self.size)
        normalize(self._outputs, embedding, self.size)
        return embedding

    def template(self, beats: "list[array[int]]") -> "array[int]":
        return mean_direction([self.embed(beat) for beat in beats])


class Recognizer(Embedder):
    """An embedder, and the thresholds that its file carries."""

    def __init__(self, model: bytes, policy: str = DEFAULT_POLICY) -> None:
        super().__init__(model)
        require(THRESHOLDS_KEY in self._engine.metadata, "the model carries no thresholds")
        thresholds = json.loads(bytes(self._engine.metadata[THRESHOLDS_KEY]))
        if policy not in thresholds["opening"]:
            raise ValueError("the policy must be " + " or ".join(sorted(thresholds["opening"])))
        # Each further person is one more chance for an impostor, and raises the threshold.
        self._opening: list[int] = thresholds["opening"][policy]
        self._holding: int = thresholds["holding"]

    def opens(self, embedding: "array[int]", template: "array[int]", people: int) -> bool:
        """Whether a look may open a session, on a board where `people` are enrolled."""
        return people <= MOST_PEOPLE and (
            similarity(embedding, template) >= self._opening[people - 1]
        )

    def identify(self, embedding: "array[int]", templates: "dict[str, array[int]]") -> str | None:
        """The nearest person, if they are near enough to open a session."""
        _, name = max((similarity(embedding, templates[name]), name) for name in templates)
        return name if self.opens(embedding, templates[name], len(templates)) else None

    def holds(self, embedding: "array[int]", opening: "array[int]") -> bool:
        """Whether a look renews the session that `opening` began."""
        return similarity(embedding, opening) >= self._holding
