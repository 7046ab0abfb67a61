"""How the inputs of a target are named, so that a solver's answer can be given to a real run."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple


class Chunk(NamedTuple):
    """Names a variable: up to eight bytes of the `number`th input that the harness asks for."""

    number: int
    role: str
    size: int
    offset: int


CLASS = Chunk(0, "class", 1, 0)


def chunks(size: int) -> Iterator[tuple[int, int]]:
    """Offsets and lengths."""
    return ((offset, min(8, size - offset)) for offset in range(0, size, 8))


class Request(NamedTuple):
    """The `number`th input that the harness asks for, and the bytes that are there now."""

    number: int
    role: str
    name: str
    present: bytes

    def answered(self, values: Mapping[Hashable, int], otherwise: bytes) -> bytes:
        """The bytes that the variables' values give it, and `otherwise` where they give none."""
        data, size = bytearray(otherwise), len(self.present)
        for offset, length in chunks(size if values else 0):
            if (value := values.get(Chunk(self.number, self.role, size, offset))) is not None:
                data[offset : offset + length] = value.to_bytes(length, "little")
        return bytes(data)


Supplier = Callable[[Request], bytes]
