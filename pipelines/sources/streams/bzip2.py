"""Any byte range of a bzip2 file, with no index.

A bzip2 block is independent of the others and begins with a 48-bit mark, at any bit. Each block
is cut out and wrapped as a stream of its own, so its checksum is still verified.
"""

import bz2
from collections.abc import Iterator
from typing import BinaryIO

from tagmill.pipelines.sources.layout import DamagedFileError

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CHECKSUM_BITS, _HEADER_BITS = 48, 32, 32
_READ_BYTES = 1 << 18
_MAX_BLOCK_BITS = 8 * 2_000_000  # Twice the worst case: 900 kB that does not compress.
_MAX_FALSE_MARKS = 4  # Compressed data spells a mark by chance once in 17 TB.

# For each mark and bit offset, the five whole bytes that follow the mark's first byte.
_PATTERNS = [
    (mark, shift, (mark << 8 - shift).to_bytes(7)[1:6]) for mark in (_BLOCK, _END) for shift in range(8)
]


def bzip2_blocks(file: BinaryIO, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
    """Yield the file offset and content of each block whose mark begins at or after `start`.

    If none begins before `stop`, yield nothing. Otherwise go on to the end of the file.
    """
    window = _Window(file, start)
    mark = window.next_mark(8 * start)
    if start == 0 and (mark is None or mark[0] != _HEADER_BITS):
        raise DamagedFileError("the bzip2 data is damaged or cut short at its start")
    in_step = start == 0  # Until a block has been read, a mark may be a chance one.
    while mark is not None:
        bit, kind = mark
        if not in_step and bit // 8 >= stop:
            return
        window.forget_before(bit)
        if kind == _END:
            mark = window.next_mark(bit + _MARK_BITS)
            if in_step:
                _check_stream_end(window, bit, mark)
            continue
        data, mark = _read_block(window, bit)
        if data is not None:
            in_step = True
            yield bit // 8, data
        elif in_step:  # Otherwise the range before this one reads on to here, and judges.
            problem = "cut short" if window.next_mark(bit + _MARK_BITS) is None else "damaged"
            raise DamagedFileError(f"the bzip2 data is {problem} at byte {bit // 8}")
        else:
            mark = window.next_mark(bit + _MARK_BITS)


def _read_block(window: "_Window", bit: int) -> tuple[bytes | None, tuple[int, int] | None]:
    """Return the content of the block at `bit`, if it is one, and the mark that follows it."""
    end = bit
    for _ in range(_MAX_FALSE_MARKS):
        if (mark := window.next_mark(end + _MARK_BITS)) is None:
            break
        end = mark[0]
        checksum = window.bits(bit + _MARK_BITS, bit + _MARK_BITS + _CHECKSUM_BITS)
        length = end - bit + _MARK_BITS + _CHECKSUM_BITS
        stream = (window.bits(bit, end) << _MARK_BITS | _END) << _CHECKSUM_BITS | checksum
        try:
            return bz2.decompress(b"BZh9" + (stream << -length % 8).to_bytes(-(-length // 8))), mark
        except (OSError, ValueError):
            continue
    return None, None


def _check_stream_end(window: "_Window", bit: int, following: tuple[int, int] | None) -> None:
    """A stream ends with its checksum. Another must follow at once, or only zeros."""
    end = -(-(bit + _MARK_BITS + _CHECKSUM_BITS) // 8) * 8
    if following is not None:
        is_sound = following[0] == end + _HEADER_BITS
    else:
        is_sound = window.end >= end and not window.bits(end, window.end)
    if not is_sound:
        raise DamagedFileError(f"the bzip2 data is damaged or cut short at byte {end // 8}")


class _Window:
    """The part of the file that is being cut up, addressed in bits from the file's start."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        file.seek(start)
        self._file, self._start, self._data = file, start, b""
        self._marks: list[tuple[int, int]] = []

    @property
    def end(self) -> int:
        return 8 * (self._start + len(self._data))

    def bits(self, low: int, high: int) -> int:
        data = self._data[low // 8 - self._start : -(-high // 8) - self._start]
        return int.from_bytes(data) >> -high % 8 & (1 << high - low) - 1

    def next_mark(self, bit: int) -> tuple[int, int] | None:
        """Return the place and kind of the first mark from `bit` on, if one is near."""
        while not (found := next((mark for mark in self._marks if mark[0] >= bit), None)):
            if self.end > bit + _MAX_BLOCK_BITS or not self._read_more():
                break
        return found

    def forget_before(self, bit: int) -> None:
        self._data, self._start = self._data[bit // 8 - self._start :], bit // 8
        self._marks = [mark for mark in self._marks if mark[0] >= bit]

    def _read_more(self) -> bool:
        searched, more = max(len(self._data) - 6, 1), self._file.read(_READ_BYTES)
        self._data += more
        found = set(self._marks)
        for mark, shift, pattern in _PATTERNS:
            at = searched - 1
            while (at := self._data.find(pattern, at + 1)) > 0:
                bit = 8 * (self._start + at - 1) + shift
                if bit + _MARK_BITS <= self.end and self.bits(bit, bit + _MARK_BITS) == mark:
                    found.add((bit, mark))
        self._marks = sorted(found)
        return bool(more)
