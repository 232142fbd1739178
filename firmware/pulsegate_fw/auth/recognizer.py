"""Decides what matches."""

from array import array

from micropython import const

from pulsegate_fw.auth.embedder import Embedder, Network
from pulsegate_fw.vectors import similarity

MOST_PEOPLE = const(5)
DEFAULT_POLICY = "standard"


class Recognizer(Embedder):
    """An embedder, and the thresholds that its files carry."""

    def __init__(self, networks: list[Network], policy: str = DEFAULT_POLICY) -> None:
        super().__init__(networks)
        self.follow(policy)

    def follow(self, policy: str) -> None:
        networks = self._networks
        settings = networks[0].settings
        if policy not in settings["opening"]:
            raise ValueError("the policy must be " + " or ".join(sorted(settings["opening"])))
        # Each further person is one more chance for an impostor, and raises the threshold.
        thresholds: list[int] = settings["opening"][policy] + [settings["holding"]]
        if len(networks) == 2:
            # The ECG must reach its own threshold, unless the pulse is closer than a stranger's.
            thresholds = [self.fuse(ecg, networks[1].settings["fusing"]) for ecg in thresholds]
        self._opening, self._holding = thresholds[:-1], thresholds[-1]

    def opens(self, embedding: "array[int]", template: "array[int]", people: int) -> bool:
        """Whether a look may open a session, on a board where `people` are enrolled."""
        return people <= MOST_PEOPLE and (
            similarity(embedding, template) >= self.opening_threshold(people)
        )

    def opening_threshold(self, people: int) -> int:
        return self._opening[people - 1]

    def identify(self, embedding: "array[int]", templates: "dict[str, array[int]]") -> str | None:
        """The nearest person, if they are near enough to open a session."""
        _, name = max((similarity(embedding, templates[name]), name) for name in templates)
        return name if self.opens(embedding, templates[name], len(templates)) else None

    def holds(self, embedding: "array[int]", opening: "array[int]") -> bool:
        """Whether a look renews the session that `opening` began."""
        return similarity(embedding, opening) >= self._holding
