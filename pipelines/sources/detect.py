"""Find out how to read a file, from its first bytes."""

import codecs
import gzip
import io
import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import BinaryIO, cast

from tagmill.model.base.errors import InputError
from tagmill.model.base.text_files import windows_1252
from tagmill.pipelines.sources.fields import NoTextFieldError, field_names
from tagmill.pipelines.sources.formats import FORMAT_NAMED, FORMATS
from tagmill.pipelines.sources.formats.format import Format
from tagmill.pipelines.sources.formats.header import find_header
from tagmill.pipelines.sources.formats.json_documents import ends_in_first_object, wraps_records
from tagmill.pipelines.sources.formats.text import BLANK_LINE
from tagmill.pipelines.sources.layout import DamagedFileError, Layout, NotACorpusError, ReadOptions
from tagmill.pipelines.sources.records import MAX_RECORD_BYTES
from tagmill.pipelines.sources.streams.archives import seekable_copy, zip_obstacle
from tagmill.pipelines.sources.streams.compression import compression_of, decompressed, reporting_damage
from tagmill.pipelines.sources.streams.encodings import decode, encoding_of, is_binary, is_western, is_wide
from tagmill.pipelines.sources.streams.segments import Source

_HEAD_BYTES = 1 << 18
_LONGER_HEADS = 1 << 21, MAX_RECORD_BYTES + _HEAD_BYTES  # for JSON whose first object is longer
UNKNOWN_FORMAT, EMPTY_FILE = "unknown format", "empty file"
_READS = f"tagmill reads {', '.join(dict.fromkeys(f.description for f in FORMATS if f.is_choice))}."

_MARKUP = re.compile(r"\s*<(?:[?!]|html\b|[\w:.-]+(?:\s[^<>]*)?>[^\0]{0,2000}</)", re.IGNORECASE)
_JSON = re.compile(r"""\s*(?:\[\s*[\[{"]|\{\s*")""")
_ALMOST_JSON = re.compile(r"\s*(?:/[/*]|#|```|[\[{])")
_WIKI_INDEX = re.compile(r"(?:\d+:\d+:[^\n]*(?:\n|\Z)){2}")
_ABOUT_THE_CORPUS = re.compile(
    r"(?:readme|licen[cs]e|copying|notice|changelog|citation|sources|(?:.*[-_])?(?:md5|sha\d+)sums?"
    r"|all-\w+-strings|cat-descriptions\w*|\w+_codes)(?:[.][\w.]*)?|.*[.](?:dtd|md5|sha\d+|crc)",
    re.IGNORECASE,
)
_TABLE_SUFFIXES, _JSON_LINES_SUFFIXES = (".csv", ".tsv"), (".jsonl", ".ndjson")
_COMPRESSED_SUFFIX = re.compile(r"\.(?:gz|bz2|xz|zst)$")


def detect(name: str, file: BinaryIO, size: int, options: ReadOptions, *, named: bool) -> Layout:
    """Return a file's layout. `named` is False for one that came with a folder or an archive."""
    file.seek(0)
    layout = Layout(format=options.format or "", compression=compression_of(file.read(10)))
    if layout.compression not in (None, "bzip2"):
        layout = replace(layout, indivisible=layout.compression)
    head = _read_head(file, layout, _HEAD_BYTES)
    try:
        if head[257:262] == b"ustar":
            return replace(layout, format="tar", indivisible="tar")
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            if any(mark in head for mark in (b"[Content_Types].xml", b"xl/work", b"mimetypeappl")):
                raise NotACorpusError(UNKNOWN_FORMAT, "Save an office document as CSV or plain text.")
            return replace(layout, format="zip", indivisible=layout.compression or zip_obstacle(file, size))
        for binary in (each for each in FORMATS if each.is_binary):
            if binary.matches(head) or options.format == binary.name:
                return _inspect_binary(binary, Source(name, file, size, layout, options, 0, size))
        layout = replace(layout, encoding=encoding_of(head, options.encoding))
        head, is_whole = _text_head(file, head, layout)
        layout = _inspect_text(name, head, is_whole, layout, options, named)
    except InputError as error:
        is_placed = re.match(r"(?:line|byte|row) \d|schema:", str(error))
        raise InputError(f"{name}{',' if is_placed else ':'} {error}") from None

    if layout.format == "text" and not options.format and _is_too_long(file, layout):
        has_paragraphs = BLANK_LINE.search(head.replace(b"\0", b""))
        layout = replace(layout, format="paragraphs" if has_paragraphs else "lines")
    found = FORMAT_NAMED[layout.format]
    whole = None if found.splittable else found.description
    wide = (
        layout.encoding.upper().removesuffix("-LE").removesuffix("-BE") if is_wide(layout.encoding) else None
    )
    return replace(layout, indivisible=layout.indivisible or whole or wide)


def _read_head(file: BinaryIO, layout: Layout, size: int) -> bytes:
    """Read the first bytes of the content. Damage further in is for the worker to report."""
    file.seek(0)
    # zlib-ng reads on into the next member, and would lose what lies before damage there.
    content = gzip.GzipFile(fileobj=file, mode="rb") if layout.compression == "gzip" else None
    stream = cast(io.BufferedIOBase, content or decompressed(file, layout.compression))
    parts, total = list[bytes](), 0
    try:
        with reporting_damage():
            while total < size and (part := stream.read1(min(size - total, 1 << 16))):
                parts.append(part)
                total += len(part)
    except DamagedFileError:
        if not parts:
            raise
    return b"".join(parts)


def _is_too_long(file: BinaryIO, layout: Layout) -> bool:
    if layout.compression is None:
        return file.seek(0, io.SEEK_END) > MAX_RECORD_BYTES
    return len(_read_head(file, layout, MAX_RECORD_BYTES + 1)) > MAX_RECORD_BYTES


def _inspect_binary(binary: Format, source: Source) -> Layout:
    """The layout's format is still the one that the user named, if any."""
    compression = source.layout.compression
    if compression and binary.needs_seeking:
        source.file.seek(0)
        with seekable_copy(decompressed(source.file, compression)) as copy:
            layout = replace(binary.inspect(replace(source, file=copy), True), indivisible=compression)
    else:
        layout = binary.inspect(source, True)
    whole = None if binary.splittable else binary.description
    return replace(layout, format=layout.format or binary.name, indivisible=layout.indivisible or whole)


def _text_head(file: BinaryIO, head: bytes, layout: Layout) -> tuple[bytes, bool]:
    """Return the first bytes as readers see them, and whether they are all."""

    def as_read(raw: bytes) -> bytes:
        recoded = raw.decode(layout.encoding, "replace").encode() if is_wide(layout.encoding) else raw
        return recoded.removeprefix(codecs.BOM_UTF8)

    is_whole, head = len(head) < _HEAD_BYTES, as_read(head)
    for size in _LONGER_HEADS:
        if not is_whole and ends_in_first_object(head):
            raw = _read_head(file, layout, size)
            is_whole, head = len(raw) < size, as_read(raw)
    return head, is_whole


def _inspect_text(
    name: str, head: bytes, is_whole: bool, layout: Layout, options: ReadOptions, named: bool
) -> Layout:
    base = _COMPRESSED_SUFFIX.sub("", PurePosixPath(name).name.lower())
    encoding = "utf-8" if is_wide(layout.encoding) else layout.encoding
    if is_binary(head):
        raise NotACorpusError(UNKNOWN_FORMAT, _READS)
    if not head.strip() and is_whole:
        raise NotACorpusError(EMPTY_FILE)
    newline = "\r" if b"\r" in head and b"\n" not in head else "\n"
    whole_lines = head if is_whole else head[: head.rfind(newline.encode()) + 1] or head
    if is_western(encoding):
        text = decode(whole_lines, encoding) or windows_1252(whole_lines)
    else:
        text = whole_lines.decode(encoding, "replace")
    layout = _recognise(base, text, replace(layout, newline=newline), options, named)

    def sample(format_name: str) -> Source:
        data = head if format_name == "json" else whole_lines
        plain = replace(layout, format=format_name, compression=None, encoding=encoding)
        return Source(name, io.BytesIO(data), len(data), plain, options, 0, len(data))

    if layout.format == "jsonl" and not options.format and wraps_records(sample("json")):
        layout = replace(layout, format="json")
    try:
        found = FORMAT_NAMED[layout.format].inspect(sample(layout.format), is_whole)
    except NoTextFieldError:
        if named or options.format or layout.format != "json" or base.endswith(_JSON_LINES_SUFFIXES):
            raise
        # Settings and descriptions often lie beside a corpus.
        raise NotACorpusError(f'JSON without "{field_names(options)["text"]}" (see --text-field)') from None
    return replace(found, compression=layout.compression, encoding=layout.encoding)


def _recognise(base: str, head: str, layout: Layout, options: ReadOptions, named: bool) -> Layout:
    """Name the format. A file's name only breaks ties."""
    encoded = head.encode()
    evident = next((each.name for each in FORMATS if not each.is_binary and each.matches(encoded)), "")
    if _WIKI_INDEX.match(head) and "index" in base:
        raise NotACorpusError("index file", "Name the dump itself; it is split without an index.")
    if not (named or evident or base.endswith(_TABLE_SUFFIXES)) and _ABOUT_THE_CORPUS.fullmatch(base):
        raise NotACorpusError("about the corpus")
    if options.format in ("csv", "tsv"):
        return find_header(head, layout, options, expected=True) or layout
    if options.format or evident:
        return replace(layout, format=options.format or evident)
    if _JSON.match(head):
        raise NotACorpusError(UNKNOWN_FORMAT, "It is JSON, but not objects or an array of objects.")
    if base.endswith(_JSON_LINES_SUFFIXES):
        return replace(layout, format="jsonl")
    if base.endswith(".json") and _ALMOST_JSON.match(head):
        advice = "JSON begins with [ or {, and has no comments or single quotes. Mend its first lines."
        raise NotACorpusError(UNKNOWN_FORMAT, advice)
    if _MARKUP.match(head):
        raise NotACorpusError(UNKNOWN_FORMAT, f"It is another kind of XML. {_READS}")
    return find_header(head, layout, options, base.endswith(_TABLE_SUFFIXES)) or replace(
        layout, format="text"
    )
