"""Just enough of the FlatBuffers format to read a model in place."""

from struct import calcsize, unpack_from


class Table:
    """Fields are named by their number in the schema. An absent one reads as its default."""

    def __init__(self, data: memoryview, position: int) -> None:
        self._data = data
        self._position = position

    @classmethod
    def root(cls, data: memoryview) -> "Table":
        return cls(data, _follow(data, 0))

    def number(self, field: int, code: str, default: int = 0) -> int:
        """A scalar, of the type that `struct` calls `code`."""
        position = self._find(field)
        return _read(self._data, position, code) if position else default

    def table(self, field: int) -> "Table | None":
        position = self._find(field)
        return Table(self._data, _follow(self._data, position)) if position else None

    def tables(self, field: int) -> "list[Table]":
        start, count = self._vector(field, 4)
        return [Table(self._data, _follow(self._data, start + 4 * i)) for i in range(count)]

    def numbers(self, field: int, code: str) -> tuple[int, ...]:
        start, count = self._vector(field, calcsize("<" + code))
        return unpack_from(f"<{count}{code}", self._data, start)

    def raw(self, field: int) -> memoryview:
        """A vector of bytes or a string, without copying it."""
        start, count = self._vector(field, 1)
        return self._data[start : start + count]

    def _find(self, field: int) -> int:
        vtable = self._position - _read(self._data, self._position, "i")
        entry = 4 + 2 * field
        if entry >= _read(self._data, vtable, "H"):
            return 0
        offset = _read(self._data, vtable + entry, "H")
        return self._position + offset if offset else 0

    def _vector(self, field: int, item_size: int) -> tuple[int, int]:
        position = self._find(field)
        if not position:
            return 0, 0
        position = _follow(self._data, position)
        count = _read(self._data, position, "I")
        _require_inside(self._data, position + 4, count * item_size)
        return position + 4, count


def _follow(data: memoryview, position: int) -> int:
    return position + _read(data, position, "I")


def _read(data: memoryview, position: int, code: str) -> int:
    _require_inside(data, position, calcsize("<" + code))
    value: int = unpack_from("<" + code, data, position)[0]
    return value


def _require_inside(data: memoryview, position: int, size: int) -> None:
    if position < 0 or position + size > len(data):
        raise IndexError("an offset points outside the file")
