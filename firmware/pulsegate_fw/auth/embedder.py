"""Turns summary beats into embeddings, and a person's days into a template.

An embedding is a unit vector followed by its tolerance. A template is an embedding for each
enrolled day and, if there are several, one more for their mean.
"""

from array import array

import micropython
from micropython import const

from pulsegate_fw.auth.network import FULL_TOLERANCE, IF_RIVALLED, IF_STEADY, Network
from pulsegate_fw.inference.errors import require
from pulsegate_fw.signal import ECG, PPG, quality
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import INTERVAL
from pulsegate_fw.vectors import blank, normalize, words, write_mean_direction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable

    from pulsegate_fw.signal.summary import Beats

    References = list[array[int]]  # a template's embeddings

# In fusing. Cosines count as the squares of these, about 3 to 1.
_ECG_WEIGHT = const(7)
_PPG_WEIGHT = const(4)
_STEADY = const(16)  # a day is steady if its rate changes by at most one part in so many


class Embedder:
    """One network, or one for each signal.

    Two embeddings are weighted and joined, so that their cosine is a weighted mean of two cosines,
    and nothing downstream need know that there were two.
    """

    def __init__(self, networks: list[Network]) -> None:
        self.signals = tuple(network.signal for network in networks)
        require(len(networks) == 1 or self.signals == (ECG, PPG), "only ECG and PPG can be fused")
        self.id = "+".join(network.id for network in networks)
        self.size = sum(network.size for network in networks)  # of the vector
        self.engine = "+".join(sorted({network.engine.name for network in networks}))
        self.networks = networks
        self._sums = words(self.size)
        self._pulse = (blank(0), blank(0))  # the last summary beat, and its embedding

    def embed(self, beats: "Beats", limit: str = "") -> "array[int]":
        """Raises UnusableSignal if a beat is no heart's, or tells too little to be safe."""
        first = self.networks[0].embed(beats[self.signals[0]], limit)
        if len(self.networks) == 1:
            return first
        if self._pulse[0] is not beats[PPG]:
            self.prepare(beats[PPG])
        pulse = self._pulse[1]
        embedding = first[:-1] + pulse
        _weigh(embedding, self._sums, len(first) - 1, self.size)
        normalize(self._sums, embedding, self.size)
        embedding[-1] = self._fused_tolerance(first[-1], pulse[-1])
        return embedding

    def prepare(self, pulse: "array[int]") -> None:
        """Do the pulse's part of a fused embedding ahead of time."""
        self._pulse = (pulse, self.networks[1].embed(pulse))

    def mean(self, embeddings: "list[array[int]]") -> "array[int]":
        mean = blank(self.size + 1)
        write_mean_direction(embeddings, self._sums, mean)
        mean[-1] = sum(embedding[-1] for embedding in embeddings) // len(embeddings)
        return mean

    def day(self, looks: "list[Beats]", rivalled: "Container[Beats]" = ()) -> "array[int]":
        """The mean embedding of one sitting. Raises UnusableSignal unless most looks are usable.

        `rivalled` holds the looks in which a second rhythm was seen.
        """
        looks = [beats for beats in looks if all(signal in beats for signal in self.signals)]
        intervals = [beats[self.signals[0]][INTERVAL] for beats in looks]
        steady = bool(looks) and _STEADY * (max(intervals) - min(intervals)) <= min(intervals)
        usable, reasons = [], []
        for beats in looks:
            limit = IF_RIVALLED if beats in rivalled else IF_STEADY if steady else ""
            try:
                usable.append(self.embed(beats, limit))
            except UnusableSignal as error:
                reasons.append(error.reason)
        if len(usable) <= len(reasons):
            raise UnusableSignal(max(reasons, key=reasons.count) if reasons else quality.MISSING)
        return self.mean(usable)

    def template(self, sittings: "Iterable[list[Beats]]") -> "References":
        """Leaves out days that are unusable. Raises UnusableSignal if all of them are."""
        days, reason = [], quality.MISSING
        for looks in sittings:
            try:
                days.append(self.day(looks))
            except UnusableSignal as error:
                reason = reason if error.reason == quality.MISSING else error.reason
        if not days:
            raise UnusableSignal(reason)
        return self.with_mean(days)

    def with_mean(self, days: "list[array[int]]") -> "References":
        return days + [self.mean(days)] if len(days) > 1 else days

    def _fused_tolerance(self, ecg: int, ppg: int) -> int:
        """The ECG must come as near as it would alone, unless the pulse is unusually near."""
        first, second = self.networks
        ppg = ppg * second.settings["fusing"] // first.settings["opening"]["standard"][0]
        ecg_share, ppg_share = _ECG_WEIGHT**2, _PPG_WEIGHT**2
        return min((ecg_share * ecg + ppg_share * ppg) // (ecg_share + ppg_share), FULL_TOLERANCE)


@micropython.viper
def _weigh(joined: ptr16, values: ptr32, ecg_count: int, count: int) -> int:
    for i in range(count):
        values[i] = (joined[i] - 0x8000) * (_ECG_WEIGHT if i < ecg_count else _PPG_WEIGHT) + (
            1 << 29
        )
    return 0
