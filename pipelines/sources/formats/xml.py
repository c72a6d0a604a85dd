"""One record's XML. It is parsed without the file's DTD, so no entity is fetched or expanded."""

import re
from xml.etree import ElementTree

from tagmill.pipelines.sources.records import Place, Reject, reject
from tagmill.pipelines.sources.streams.encodings import BAD_ENCODING, decode

_PROLOG_BYTES = 8192


def has_root(tag: re.Pattern[bytes], head: bytes) -> bool:
    return head.lstrip().startswith(b"<") and tag.search(head, 0, _PROLOG_BYTES) is not None


def parse_element(record: bytes, place: Place, encoding: str) -> ElementTree.Element | Reject:
    """Parse a record that starts with its opening tag, after which no DTD may follow."""
    if (text := decode(record, encoding)) is None:
        return reject(place, BAD_ENCODING, record)
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError:
        return reject(place, "broken XML", text)
