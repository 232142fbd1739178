"""How large something has been lately."""

from micropython import const

_BLOCKS = const(12)


class Level:
    """One value of each of the blocks of the last 6 s."""

    def __init__(self) -> None:
        self._recent: list[int] = []
        self._ascending: list[int] = []

    def add(self, value: int) -> None:
        if len(self._recent) == _BLOCKS:
            self._ascending.remove(self._recent.pop(0))
        self._recent.append(value)
        place = len(self._ascending)
        while place and self._ascending[place - 1] > value:
            place -= 1
        self._ascending.insert(place, value)

    def median(self) -> int:
        return self._ascending[len(self._ascending) // 2]

    def typical_peak(self) -> int:
        """As the beat detector picks its level. That has its own loop: a kernel makes no calls."""
        return self._ascending[-1 - len(self._ascending) // 5]
