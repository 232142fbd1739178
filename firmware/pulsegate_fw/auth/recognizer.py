"""Decides what matches.

A distance is one less the cosine, divided by the tolerance of whatever is matched against. So each
template has a threshold of its own, and a front end on which strangers look alike a stricter one.
"""

from array import array

from micropython import const

from pulsegate_fw.auth import events
from pulsegate_fw.auth.embedder import Embedder
from pulsegate_fw.auth.network import FULL_TOLERANCE, Network
from pulsegate_fw.vectors import PERFECT_MATCH, dot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.auth.embedder import References

    Templates = dict[str, References]  # by name

MOST_PEOPLE = const(5)
DEFAULT_POLICY = "standard"
WHOLE_SHARE = const(256)


def distance_of(similarity: int, tolerance: int) -> int:
    return (PERFECT_MATCH - similarity) * FULL_TOLERANCE // max(tolerance, 1)


class Recognizer(Embedder):
    """An embedder, and the thresholds that its files carry."""

    def __init__(self, networks: list[Network], policy: str = DEFAULT_POLICY) -> None:
        super().__init__(networks)
        self._settings = networks[0].settings
        self.follow(policy)

    def follow(self, policy: str) -> None:
        by_policy = self._settings["opening"]
        if policy not in by_policy:
            raise ValueError("the policy must be " + " or ".join(sorted(by_policy)))
        self._opening: list[int] = by_policy[policy]

    def similarity(self, first: "array[int]", second: "array[int]") -> int:
        """The cosine between two embeddings, times PERFECT_MATCH."""
        if not len(first) == len(second) == self.size + 1:
            raise ValueError("an embedding is of another model")
        return dot(first, second, self.size)

    def distance(self, embedding: "array[int]", references: "References") -> int:
        """To the nearest of them."""
        return min(distance_of(self.similarity(embedding, one), one[-1]) for one in references)

    def opening_threshold(self, people: int, references: int) -> int:
        """Each further person, and each further day, is one more chance for an impostor."""
        return self._among(self._opening[people - 1], references)

    def opens(self, embedding: "array[int]", template: "References", people: int) -> bool:
        """Whether a look may open a session, on a board where `people` are enrolled."""
        return people <= MOST_PEOPLE and (
            self.distance(embedding, template) < self.opening_threshold(people, len(template))
        )

    def identify(self, embedding: "array[int]", templates: "Templates") -> str | None:
        """The nearest of the people whose session this look may open."""
        opened = [
            (self.distance(embedding, template), name)
            for name, template in templates.items()
            if self.opens(embedding, template, len(templates))
        ]
        return min(opened)[1] if opened else None

    def resembles(self, day: "array[int]", template: "References") -> bool:
        """Whether a day is nearer to the template than nearly all strangers come."""
        threshold = self._among(self._settings["resembling"], len(template))
        return self.distance(day, template) < threshold

    def objection(
        self, day: "array[int]", person: str, templates: "Templates", force: bool = False
    ) -> tuple[str, str] | None:
        """Why this day must not be enrolled for that person, and whose it seems to be instead."""
        nearest = self.identify(day, templates)
        if nearest not in (None, person):
            return events.ALREADY_ENROLLED, nearest
        if person in templates and not (force or self.resembles(day, templates[person])):
            return events.UNLIKE, ""
        return None

    def agrees(self, embedding: "array[int]", earlier: "array[int]") -> bool:
        """Whether a look may join the same day as the earlier ones."""
        return bool(self.distance(embedding, [earlier]) < self._settings["agreeing"])

    def holds(
        self, embedding: "array[int]", opening: "array[int]", recent: "array[int] | None" = None
    ) -> bool:
        """Whether a look renews the session that `opening` began.

        Being very near a `recent` look will also do, as long as it has not strayed far.
        """
        near_opening, near_recent, farthest = self._settings["holding"]
        distance = self.distance(embedding, [opening])
        if distance < near_opening or recent is None:
            return bool(distance < near_opening)
        return bool(distance < farthest and self.distance(embedding, [recent]) < near_recent)

    def _among(self, threshold: int, references: int) -> int:
        share: int = self._settings["among"][references - 1]
        return threshold * share // WHOLE_SHARE
