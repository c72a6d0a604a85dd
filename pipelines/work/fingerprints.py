"""Hashes of an input's bytes, by which a run knows that it need not read them again."""

import hashlib
import io
from typing import Any, BinaryIO

_READ_BYTES = 1 << 20
_HEAD_BYTES = 1 << 16


class HashedRange(io.RawIOBase):
    """A file, cut off at `limit`. It hashes a range of the very bytes that a reader takes from it."""

    def __init__(self, file: BinaryIO, start: int, stop: int, limit: int, counted: bytes = b"") -> None:
        self._file, self._stop, self._limit = file, stop, limit
        self._hash, self._hashed = hashlib.sha256(), start
        self.counts = dict.fromkeys(counted, 0)  # how often each of those bytes occurs in the range
        file.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return (
            self._file.seek(self._limit + offset)
            if whence == io.SEEK_END
            else self._file.seek(offset, whence)
        )

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def finish(self) -> str:
        """Read what is left of the range, and return its hash."""
        if self._hashed < self._stop:
            self._file.seek(self._hashed)
        while self._hashed < self._stop and self._read(min(self._stop - self._hashed, _READ_BYTES)):
            pass
        return self._hash.hexdigest()[:32]

    def _read(self, size: int) -> bytes:
        place = self._file.tell()
        data = self._file.read(max(min(size, self._limit - place), 0))
        if place <= self._hashed < place + len(data):
            fresh = data[self._hashed - place : self._stop - place]
            self._hash.update(fresh)
            self._hashed += len(fresh)
            for byte in self.counts:
                self.counts[byte] += fresh.count(byte)
        return data


def range_hash(file: BinaryIO, start: int, stop: int) -> str:
    return HashedRange(file, start, stop, stop).finish()


def head_hash(file: BinaryIO, size: int) -> str:
    """Tell cheaply whether a file still begins as it did at some size."""
    return range_hash(file, 0, min(size, _HEAD_BYTES))
