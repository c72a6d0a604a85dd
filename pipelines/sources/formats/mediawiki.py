"""MediaWiki XML exports, from schema 0.3 on."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from xml.etree.ElementTree import Element

from tagmill.pipelines.sources.dates import parse_date
from tagmill.pipelines.sources.formats.format import Format
from tagmill.pipelines.sources.formats.xml import has_root, parse_element
from tagmill.pipelines.sources.layout import Layout
from tagmill.pipelines.sources.records import (
    CUT_SHORT,
    TOO_DEEP,
    TOO_LARGE,
    Item,
    Notice,
    Place,
    Reject,
    Skip,
    SourceDocument,
    reject,
)
from tagmill.pipelines.sources.streams.encodings import decode
from tagmill.pipelines.sources.streams.segments import Segment, Source, segments
from tagmill.pipelines.sources.wikitext.clean import clean_wikitext
from tagmill.pipelines.sources.wikitext.titles import Namespaces

# A page's history can be gigabytes, so each revision is a segment of its own.
_SEPARATOR = re.compile(rb"<(?:page|(?P<inner>revision))[\s>]")
_ROOT = re.compile(rb"<mediawiki[\s>]|\A\s*<page>\s*<title>")
_NAMESPACE = re.compile(r"""<namespace\s[^<>]{0,99}?key\s*=\s*["'](-?\d{1,9})["'][^<>]{0,99}>([^<>]+)</""")
_TIMESTAMP = re.compile(rb"<timestamp>\s*([^<\s]*)")
_PAGE_ID = re.compile(rb"<id>\s*(\d+)")
# Old schemas have no <redirect>, and the keyword is in the wiki's language.
_REDIRECT = re.compile(r"\s*#\s*redirect\b|\s*#[^\W\d]{4,30}\s?:?\s?\[\[[^\n\]]*\]\]\s*$", re.I)
_FIRST_TARGET = re.compile(r"\[\[([^\[\]|\n]*)")


@dataclass
class _Page:
    header: Segment
    newest: Segment | None = None
    last: Segment | None = None


def inspect_mediawiki(head: Source, _is_whole: bool) -> Layout:
    header = decode(next(segments(head, _SEPARATOR)).data, head.layout.encoding) or ""
    found = ((int(key), html.unescape(name).strip()) for key, name in _NAMESPACE.findall(header))
    return replace(head.layout, namespaces=tuple((key, name) for key, name in found if name))


def read_mediawiki(source: Source) -> Iterator[Item]:
    namespaces = Namespaces(source.layout.namespaces)
    page: _Page | None = None
    for segment in segments(source, _SEPARATOR):
        if segment.separator.startswith(b"<page"):
            if page:
                yield _read_page(page, source, namespaces)
            page = _Page(segment)
        elif page:
            if page.newest is None or _timestamp(segment) >= _timestamp(page.newest):
                page.newest = segment
            page.last = segment
        if segment.ends_file and not segment.too_large and b"</mediawiki" not in segment.data:
            yield Notice("the file ends early, with no </mediawiki>")
    if page:
        yield _read_page(page, source, namespaces)


def _timestamp(revision: Segment) -> bytes:
    match = _TIMESTAMP.search(revision.data, 0, 1024)
    return match[1] if match else b""


def _read_page(page: _Page, source: Source, namespaces: Namespaces) -> Item:
    header, newest, last = page.header, page.newest, page.last or page.header
    record = header.separator + header.data.partition(b"</page>")[0]
    if header.too_large or (newest and newest.too_large):
        result: Element | Reject = reject(header.place, TOO_LARGE, record)
    elif not last.too_large and b"</page>" not in last.data:
        result = reject(header.place, CUT_SHORT, record)
    else:
        if newest:
            record += newest.separator + newest.data.partition(b"</revision>")[0] + b"</revision>"
        result = parse_element(record + b"</page>", header.place, source.layout.encoding)
    if isinstance(result, Reject):
        page_id = _PAGE_ID.search(header.data)
        return replace(result, doc_id=page_id[1].decode() if page_id else None)
    return _read_article(result, header.place, namespaces, bool(source.options.wikitext))


def _read_article(page: Element, place: Place, namespaces: Namespaces, keeps_markup: bool) -> Item:
    def field(path: str) -> str:
        return page.findtext(path, "").strip()

    title, wikitext = field("title"), page.findtext("revision/text", "")
    if field("ns") != "0" if field("ns") else namespaces.is_outside_articles(title):
        return Skip("not an article")
    is_redirect = page.find("redirect") is not None or _REDIRECT.match(wikitext)
    if keeps_markup:
        metadata = {"redirect": _redirect_target(page, wikitext)} if is_redirect else {}
        return SourceDocument(place=place, source="mediawiki", text=wikitext, title=title, metadata=metadata)
    if is_redirect:
        return Skip("redirect")
    if field("revision/model") not in ("", "wikitext"):
        return Skip("not wikitext")
    if not wikitext or wikitext.isspace():
        return Skip("empty")
    try:
        article = clean_wikitext(wikitext, namespaces, title)
    except RecursionError:
        return reject(place, TOO_DEEP, wikitext, field("id") or None)
    return SourceDocument(
        place=place,
        source="mediawiki",
        text=article.text,
        doc_id=field("id") or None,
        title=title or None,
        published=parse_date(field("revision/timestamp")),
        topics=article.categories,
        metadata={"revision_id": field("revision/id")} if field("revision/id") else {},
        sections=article.sections,
        links=article.links,
        blocks=article.blocks,
    )


def _redirect_target(page: Element, wikitext: str) -> str:
    stated, link = page.find("redirect[@title]"), _FIRST_TARGET.search(wikitext)
    return stated.attrib["title"] if stated is not None else link[1] if link else ""


MEDIAWIKI = Format(
    name="mediawiki",
    description="MediaWiki XML",
    version=2,
    matches=partial(has_root, _ROOT),
    inspect=inspect_mediawiki,
    read=read_mediawiki,
    is_dated_by_revision=True,
)
