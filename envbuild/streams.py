"""Reading an iterator of byte strings as a file."""

import io
from collections.abc import Iterator
from typing import Any


class Chunks(io.RawIOBase):
    """A stream that reads from an iterator of byte strings."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._left = chunks, memoryview(b"")

    def readable(self) -> bool:
        """Return True, as every raw stream that can be read must."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer from the next chunk that is not empty, and return how many bytes that was."""
        self._left = self._left or memoryview(next(filter(None, self._chunks), b""))
        count = min(len(buffer), len(self._left))
        buffer[:count], self._left = self._left[:count], self._left[count:]
        return count
