"""Just enough of the FlatBuffers format to read a model, a few bytes at a time."""

from struct import calcsize, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO


class Reader:
    """A file, which need not fit in the heap."""

    def __init__(self, file: "BinaryIO") -> None:
        self.file = file
        self._size = file.seek(0, 2)

    def read(self, position: int, size: int) -> bytes:
        self.require_inside(position, size)
        self.file.seek(position)
        return self.file.read(size)

    def number(self, position: int, code: str) -> int:
        value: int = unpack("<" + code, self.read(position, calcsize("<" + code)))[0]
        return value

    def follow(self, position: int) -> int:
        return position + self.number(position, "I")

    def require_inside(self, position: int, size: int) -> None:
        if position < 0 or position + size > self._size:
            raise IndexError("an offset points outside the file")


class Table:
    """Fields are named by their number in the schema. An absent one reads as its default."""

    def __init__(self, reader: Reader, offset_at: int = 0) -> None:
        self.reader = reader
        self._position = reader.follow(offset_at)

    def number(self, field: int, code: str, default: int = 0) -> int:
        """A scalar, of the type that `struct` calls `code`."""
        position = self._find(field)
        return self.reader.number(position, code) if position else default

    def table(self, field: int) -> "Table | None":
        position = self._find(field)
        return Table(self.reader, position) if position else None

    def tables(self, field: int) -> "list[Table]":
        start, size = self.extent(field, 4)
        return [Table(self.reader, position) for position in range(start, start + size, 4)]

    def numbers(self, field: int, code: str) -> tuple[int, ...]:
        item_size = calcsize("<" + code)
        start, size = self.extent(field, item_size)
        return unpack(f"<{size // item_size}{code}", self.reader.read(start, size))

    def raw(self, field: int) -> bytes:
        """A vector of bytes, or a string."""
        return self.reader.read(*self.extent(field))

    def extent(self, field: int, item_size: int = 1) -> tuple[int, int]:
        """Where a vector's items start in the file, and how many bytes they take."""
        position = self._find(field)
        if not position:
            return 0, 0
        position = self.reader.follow(position)
        size = item_size * self.reader.number(position, "I")
        self.reader.require_inside(position + 4, size)
        return position + 4, size

    def _find(self, field: int) -> int:
        vtable = self._position - self.reader.number(self._position, "i")
        entry = 4 + 2 * field
        if entry >= self.reader.number(vtable, "H"):
            return 0
        offset = self.reader.number(vtable + entry, "H")
        return self._position + offset if offset else 0
