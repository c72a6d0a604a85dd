"""A byte range of a file, cut into segments at a separator.

A segment belongs to the range in which the separator before it begins, and is read to its end. So
any division of a file into ranges gives each segment once.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO, NamedTuple

from tagmill.pipelines.sources.layout import Layout, ReadOptions
from tagmill.pipelines.sources.records import MAX_RECORD_BYTES, Place
from tagmill.pipelines.sources.streams.bzip2 import bzip2_blocks
from tagmill.pipelines.sources.streams.compression import decompressed, reporting_damage
from tagmill.pipelines.sources.streams.encodings import is_wide

_READ_BYTES = 1 << 18
_LONGEST_SEPARATOR = 16


@dataclass(frozen=True)
class Source:
    """An open file, and the range of its bytes to read. An indivisible file is read to its end."""

    name: str
    file: BinaryIO
    size: int
    layout: Layout
    options: ReadOptions
    start: int
    stop: int
    first_line: int = 0  # the number of the line in which `start` lies, if that is known


class Segment(NamedTuple):
    separator: bytes  # empty at the start of the file
    data: bytes  # only the first bytes, if it is too large
    place: Place
    too_large: bool
    ends_file: bool


class _Block(NamedTuple):
    data: bytes
    owned: bool
    offset: int  # in the content; or, for a block of bzip2, in the file


def segments(source: Source, separator: re.Pattern[bytes]) -> Iterator[Segment]:
    """Yield the range's segments. Matches of `separator` must be short and never overlap.

    A match of the group `inner` starts a segment that belongs with the one before it.
    """
    places = _Places(source)
    has_inner = "inner" in separator.groupindex
    opening, place = b"", places.first if source.start == 0 else None
    parts: list[bytes] = []
    size = 0

    def segment(ends_file: bool) -> Segment:
        assert place is not None
        too_large = size > MAX_RECORD_BYTES
        data = b"".join(parts)[:1024] if too_large else b"".join(parts)
        data = data if opening else data.removeprefix(codecs.BOM_UTF8)
        is_unended = ends_file and separator.pattern == source.layout.newline.encode()
        return Segment(
            opening, data, replace(place, is_unended=True) if is_unended else place, too_large, ends_file
        )

    done = 0  # How much of this block a separator in the last one has taken.
    for block, ahead in _with_lookahead(_blocks(source)):
        if place is None and not block.owned:
            return
        for match in separator.finditer(block.data + ahead, done):
            at = match.start()
            if at >= len(block.data):
                break
            is_inner = has_inner and match["inner"] is not None
            if place is not None:
                parts.append(block.data[done:at])
                size += at - done
                yield segment(False)
            if not (is_inner or block.owned):
                return
            if place is not None or not is_inner:
                opening, place, parts, size = match[0], places.at(block, at, match[0]), [], 0
            done = match.end()
        if place is not None and done < len(block.data):
            if size <= MAX_RECORD_BYTES:
                parts.append(block.data[done:])
            size += len(block.data) - done
        places.leave(block)
        done = max(done - len(block.data), 0)
    if place is not None:
        yield segment(True)


def lines(source: Source) -> Iterator[Segment]:
    return segments(source, re.compile(source.layout.newline.encode()))


def content(source: Source) -> Iterator[bytes]:
    """Yield the content from the range's start, decompressed. UTF-16 and UTF-32 become UTF-8."""
    return (block.data for block in _blocks(source))


def _blocks(source: Source) -> Iterator[_Block]:
    layout, offset = source.layout, source.start
    if _in_bzip2_blocks(layout):
        for offset, data in bzip2_blocks(source.file, source.start, source.stop):
            yield _Block(data, offset < source.stop, offset)
        return
    source.file.seek(offset)
    stream = decompressed(source.file, layout.compression)
    wide = codecs.getincrementaldecoder(layout.encoding)("replace") if is_wide(layout.encoding) else None
    with reporting_damage():
        while True:
            left = _READ_BYTES if layout.indivisible else source.stop - offset
            raw = stream.read(min(left, _READ_BYTES) if left > 0 else _READ_BYTES)
            data = wide.decode(raw, final=not raw).encode() if wide else raw
            if data:
                yield _Block(data, left > 0, offset)
            if not raw:
                return
            offset += len(data)


def _in_bzip2_blocks(layout: Layout) -> bool:
    return layout.compression == "bzip2" and not is_wide(layout.encoding)


def _with_lookahead(blocks: Iterator[_Block]) -> Iterator[tuple[_Block, bytes]]:
    """Pair each block with the bytes that follow it, so that a separator may straddle two."""
    waiting: list[_Block] = []
    for block in blocks:
        waiting.append(block)
        while len(ahead := _first_bytes(waiting[1:])) >= _LONGEST_SEPARATOR:
            yield waiting.pop(0), ahead
    while waiting:
        yield waiting.pop(0), _first_bytes(waiting)


def _first_bytes(blocks: list[_Block]) -> bytes:
    return b"".join(block.data[:_LONGEST_SEPARATOR] for block in blocks)


class _Places:
    """Names places. Lines and offsets into bzip2 content are known only from the file's start."""

    def __init__(self, source: Source) -> None:
        self._newline = source.layout.newline.encode()
        self._in_blocks = _in_bzip2_blocks(source.layout)
        self._has_offsets = not is_wide(source.layout.encoding)
        self._knows_line = source.start == 0 or source.first_line > 0
        self._line, self._passed = source.first_line or 1, source.start
        self._counted = 0
        self.first = Place("0", "byte 0, line 1" if self._has_offsets else "line 1")

    def at(self, block: _Block, at: int, separator: bytes) -> Place:
        """Name the segment after a separator. A tag is part of its record, and a line end is not."""
        skip = 0 if separator.startswith(b"<") else len(separator)
        key = f"{block.offset:x}.{at:x}" if self._in_blocks else f"{block.offset + at + skip:x}"
        if self._knows_line:
            self._line += block.data.count(self._newline, self._counted, at)
            self._counted = at
            line = f"line {self._line + separator.count(self._newline, 0, skip)}"
            return Place(key, f"byte {self._passed + at + skip}, {line}" if self._has_offsets else line)
        if self._in_blocks:
            return Place(key, f"byte {at + skip} of the bzip2 block at byte {block.offset}")
        return Place(key, f"byte {block.offset + at + skip}")

    def leave(self, block: _Block) -> None:
        if self._knows_line:
            self._line += block.data.count(self._newline, self._counted)
            self._counted, self._passed = 0, self._passed + len(block.data)
