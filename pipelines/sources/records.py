"""What readers yield, and the limits that they apply."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

MAX_RECORD_BYTES = 16 << 20
MAX_ID_CHARACTERS = 2048  # An id is repeated in every sentence's row.
MAX_NESTING = 100
TOO_LARGE, TOO_DEEP, CUT_SHORT = "too large", "nested too deeply", "cut short"
_EXCERPT = 200


@dataclass(frozen=True, slots=True)
class Place:
    """Where a record lies in its file."""

    key: str  # the same however the file is sharded
    location: str  # for people
    is_unended: bool = False  # It is a last line, with no line end.


@dataclass(frozen=True, slots=True)
class Origin:
    """What a document was called when tagmill first read it."""

    doc_key: str
    input_file: str


class Section(NamedTuple):
    title: str
    level: int
    start: int
    stop: int


class Block(NamedTuple):
    """A stretch of a text that is not prose. No sentence runs on past either end."""

    kind: Literal["heading", "list", "reference"]
    start: int
    stop: int


class Link(NamedTuple):
    target: str
    start: int
    stop: int


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceDocument:
    place: Place
    source: str
    text: str
    doc_id: str | None = None
    title: str | None = None
    published: datetime | None = None
    topics: Sequence[str] = ()
    metadata: dict[str, str] = field(default_factory=dict)
    sections: Sequence[Section] | None = None
    links: Sequence[Link] | None = None
    blocks: Sequence[Block] | None = None  # in order; None if the source does not mark them
    origin: Origin | None = None


@dataclass(frozen=True, slots=True)
class Reject:
    """A record that cannot be used. It becomes a row of `rejects/`."""

    location: str
    reason: str
    excerpt: str
    doc_id: str | None = None
    input_file: str | None = None  # given only if an earlier run rejected it
    is_unended: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Skip:
    """A sound record that is not a document, such as a redirect."""

    reason: str


@dataclass(frozen=True, slots=True)
class SkippedFile:
    reason: str


@dataclass(frozen=True, slots=True)
class Notice:
    """Something about the file that the run's summary must say."""

    message: str


Record = SourceDocument | Reject | Skip
Item = Record | SkippedFile | Notice


def reject(place: Place, reason: str, record: bytes | str, doc_id: str | None = None) -> Reject:
    start = record[: 4 * _EXCERPT]
    text = start if isinstance(start, str) else start.decode(errors="backslashreplace")
    return Reject(place.location, reason, text.strip()[:_EXCERPT], doc_id, is_unended=place.is_unended)
