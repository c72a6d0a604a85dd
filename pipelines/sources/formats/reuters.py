"""Reuters-21578 SGML and RCV1 NewsML. A story's text is its headline, then its paragraphs."""

import html
import re
from collections.abc import Iterable, Iterator
from functools import partial
from xml.etree.ElementTree import Element

from tagmill.model.base.text_files import windows_1252
from tagmill.pipelines.sources.dates import parse_date
from tagmill.pipelines.sources.formats.format import Format
from tagmill.pipelines.sources.formats.xml import has_root, parse_element
from tagmill.pipelines.sources.records import (
    CUT_SHORT,
    TOO_LARGE,
    Item,
    Place,
    Reject,
    SourceDocument,
    reject,
)
from tagmill.pipelines.sources.streams.encodings import decode
from tagmill.pipelines.sources.streams.segments import Source, segments

_STORY = re.compile(rb"<(?:REUTERS|reuters)[\s>]")
_NEWSITEM = re.compile(rb"<newsitem[\s>]")
_ATTRIBUTE = re.compile(r"""\b(\w{1,20})\s*=\s*["']?([^"'\s>]*)""")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-z]{2,8});")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_NEW_PARAGRAPH = re.compile(r"\n(?=[ \t\n])")
_DATE = re.compile(r"(\d\d?)-([A-Za-z]{3})-(\d{4})\s*(\d\d?:\d\d:\d\d(?:\.\d\d)?)?")
_LISTS = ("places", "people", "orgs", "exchanges", "companies")
# Only the DTD's own elements: anything else is text, such as a ticker that was not escaped.
_TAG = re.compile(
    rf"<(/?)(reuters|date|mknote|topics|unknown|text|author|dateline|title|body|d|{'|'.join(_LISTS)})"
    r"(?:\s[^<>]*)?>",
    re.IGNORECASE,
)


def read_reuters21578(source: Source) -> Iterator[Item]:
    for record, place in _records(source, _STORY, b"</reuters>"):
        if isinstance(record, Reject):
            yield record
        else:
            yield _read_story(decode(record, source.layout.encoding) or windows_1252(record), place)


def read_rcv1(source: Source) -> Iterator[Item]:
    for record, place in _records(source, _NEWSITEM, b"</newsitem>"):
        item = record if isinstance(record, Reject) else parse_element(record, place, source.layout.encoding)
        yield item if isinstance(item, Reject) else _read_newsitem(item, place)


def _records(
    source: Source, opening: re.Pattern[bytes], closing: bytes
) -> Iterator[tuple[bytes | Reject, Place]]:
    for segment in segments(source, opening):
        if segment.separator:
            record = segment.separator + segment.data
            end = record.lower().find(closing)
            if segment.too_large or end < 0:
                yield (
                    reject(segment.place, TOO_LARGE if segment.too_large else CUT_SHORT, record),
                    segment.place,
                )
            else:
                yield record[: end + len(closing)], segment.place


def _read_story(sgml: str, place: Place) -> SourceDocument:
    sgml = sgml.replace("\r\n", "\n").replace("\r", "\n")
    attributes = {name.lower(): value for name, value in _ATTRIBUTE.findall(sgml[: sgml.find(">")])}
    parts = _contents(sgml)

    def line(tag: str) -> str:
        return " ".join("".join(parts.get(tag, ())).split())

    # An UNPROC story has its words directly in <TEXT>. A BRIEF one has only filler there.
    body = "".join(parts.get("body") or (() if "title" in parts else parts.get("text", ())))
    paragraphs = [text for part in _NEW_PARAGRAPH.split(body) if (text := " ".join(part.split()))]
    if len(paragraphs) > 1 and paragraphs[-1].lower() in ("reuter", "reuters"):
        paragraphs.pop()  # the sign-off
    date = _DATE.search(line("date"))
    metadata = {
        **{name: attributes.get(name, "") for name in ("oldid", "lewissplit", "cgisplit")},
        **{tag: line(tag).rstrip(" -") for tag in ("author", "dateline")},
        **{tag: ",".join(parts.get(f"{tag}/d", ())) for tag in _LISTS},
    }
    return SourceDocument(
        place=place,
        source="reuters21578",
        text=_story_text(line("title"), paragraphs),
        doc_id=attributes.get("newid"),
        title=line("title") or None,
        published=parse_date(date[0]) if date else None,
        topics=parts.get("topics/d", []),
        metadata={name: value for name, value in metadata.items() if value},
    )


def _contents(sgml: str) -> dict[str, list[str]]:
    """Return the runs of text directly inside each element. A list's items are under `list/d`."""
    contents: dict[str, list[str]] = {}
    path, end = [""], 0
    for tag in _TAG.finditer(sgml):
        if run := sgml[end : tag.start()]:
            run = _CONTROL.sub("", _ENTITY.sub(lambda entity: html.unescape(entity[0]), run))
            contents.setdefault(path[-1], []).append(run)
        name, end = tag[2].lower(), tag.end()
        if name == "d" and not tag[1]:
            path.append(f"{path[-1].partition('/')[0]}/d")
        elif not tag[1]:
            path.append(name)
        elif len(path) > 1:
            path.pop()
    return contents


def _read_newsitem(item: Element, place: Place) -> SourceDocument:
    def line(element: Element | None) -> str:
        return "" if element is None else " ".join("".join(element.itertext()).split())

    codes = {
        kind.split(":")[1]: [code.get("code", "") for code in element.iter("code")]
        for element in item.iterfind("metadata/codes")
        if ":" in (kind := element.get("class", ""))
    }
    headline = line(item.find("headline")) or line(item.find("title"))
    paragraphs = item.findall("text/p") or item.findall("text")
    topics = codes.pop("topics", [])
    metadata = {
        **{tag: line(item.find(tag)) for tag in ("byline", "dateline")},
        **{kind: ",".join(values) for kind, values in codes.items()},
    }
    return SourceDocument(
        place=place,
        source="rcv1",
        text=_story_text(headline, map(line, paragraphs)),
        doc_id=item.get("itemid"),
        title=headline or None,
        published=parse_date(item.get("date", "")),
        topics=topics,
        metadata={name: value for name, value in metadata.items() if value},
    )


def _story_text(headline: str, paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [headline, *paragraphs]))


REUTERS_21578 = Format(
    name="reuters21578",
    description="Reuters",
    version=1,
    matches=partial(has_root, re.compile(rb"<reuters[\s>]", re.IGNORECASE)),
    read=read_reuters21578,
)
RCV1 = Format(
    name="rcv1", description="Reuters", version=1, matches=partial(has_root, _NEWSITEM), read=read_rcv1
)
