"""Look at the inputs that may have changed. This is all that planning reads of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tagmill.pipelines.ingest.absences import Absence, find_absences, mount_point
from tagmill.pipelines.sources.formats import FORMAT_NAMED
from tagmill.pipelines.sources.formats.delimited import BROKEN_QUOTING
from tagmill.pipelines.sources.inputs import Inputs
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.sources.records import SourceDocument
from tagmill.pipelines.storage import each_of, store_for
from tagmill.pipelines.storage.names import split_url
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.snapshot import Extent, Input, Snapshot
from tagmill.pipelines.work.fingerprints import HashedRange
from tagmill.pipelines.work.planning import Inspection, Problem, inspect_files
from tagmill.pipelines.work.reading import BadPieceError, PieceRead, read_pieces
from tagmill.pipelines.work.shards import Piece


@dataclass(frozen=True, kw_only=True)
class Prefix:
    """The bytes that an earlier run read, found unchanged at the start of a file."""

    lines: int  # the line ends before the last closed extent stops
    ends_with_a_row: bool  # In a table, that line end may lie within quotation marks.


@dataclass(frozen=True, kw_only=True)
class Survey:
    inputs: Inputs  # of a preview, only those within its limit
    findings: dict[str, Inspection | Problem] = field(default_factory=dict)  # of those that may have changed
    prefixes: dict[str, Prefix] = field(default_factory=dict)
    absences: dict[str, Absence] = field(default_factory=dict)
    mounts: dict[str, str] = field(default_factory=dict)  # by folder
    excerpt: Piece | None = None  # where a preview's limit falls within a file


def current_inputs(snapshot: Snapshot) -> dict[str, int]:
    """Return the number of the input that last had each name."""
    return {each.name: number for number, each in snapshot.inputs.items() if each.state != "superseded"}


def reader_versions(formats: Sequence[str]) -> dict[str, int]:
    """An archive has no version of its own."""
    return {name: FORMAT_NAMED[name].version if name in FORMAT_NAMED else 0 for name in formats}


def is_read_alike(stored: Input, options: ReadOptions) -> bool:
    is_known = bool(stored.readers) and stored.readers == reader_versions(list(stored.readers))
    return is_known and stored.options == options.given


def is_unchanged(stored: Input, file: StoredFile) -> bool:
    """Tell without reading the file."""
    return stored.file == file and stored.file.touched in (0, file.touched)


def survey(
    snapshot: Snapshot, inputs: Inputs, options: ReadOptions, *, prune: bool, limit: int | None
) -> Survey:
    stored = {name: snapshot.inputs[number] for name, number in current_inputs(snapshot).items()}

    def is_up_to_date(name: str) -> bool:
        known, file = stored.get(name), inputs.files[name]
        if not (known and known.state == "present" and is_unchanged(known, file)):
            return False
        is_whole = not known.is_excerpt and (not known.extents or known.extents[-1].hashed_stop == file.size)
        return is_whole and is_read_alike(known, options) and not (prune and known.has_copies)

    names = [name for name in inputs.files if not is_up_to_date(name)]
    if limit:
        found = _preview(inputs, {name: stored[name] for name in inputs.files.keys() - names}, options, limit)
    else:
        found = Survey(inputs=inputs, findings=inspect_files(inputs, names, options))
    stores = {_store_of(name) for name in inputs.files}
    unlisted = [each for each in snapshot.inputs.values() if each.name not in inputs.files]
    sought = (e for e in unlisted if prune or (e.state == "present" and _store_of(e.name) in stores))
    known = {
        name: each for name, each in found.findings.items() if name in stored and isinstance(each, Inspection)
    }
    prefixes = each_of(
        lambda name: find_prefix(inputs.files[name], stored[name].extents, known[name].layout.newline),
        list(known),
    )
    return replace(
        found,
        prefixes={name: prefix for name, prefix in zip(known, prefixes, strict=True) if prefix},
        absences=find_absences(sought, inputs.roots),
        mounts={folder: mount_point(folder) for folder in inputs.folders},
    )


def find_prefix(file: StoredFile, extents: Sequence[Extent], newline: str = "\n") -> Prefix | None:
    """Return None unless the file has the bytes that some extents were read from."""
    if not extents or extents[-1].hashed_stop > file.size or not all(extent.content for extent in extents):
        return None
    closed, lines, quotes = [extent for extent in extents if not extent.is_open], 0, 0
    try:
        with store_for(file.name).open(file.name) as opened:
            for extent in extents:
                stop = extent.hashed_stop
                hashed = HashedRange(opened, extent.start, stop, stop, f'{newline}"'.encode())
                if hashed.finish() != extent.content:
                    return None
                if not extent.is_open:  # The line end at which it stops is the next extent's.
                    lines += hashed.counts[ord(newline)] - extent.at_line_end
                    quotes += hashed.counts[ord('"')]
    except OSError:  # A worker will name the error.
        return None
    is_balanced = quotes % 2 == 0 and not any(BROKEN_QUOTING in extent.counts.rejected for extent in closed)
    return Prefix(lines=lines, ends_with_a_row=is_balanced)


def _store_of(name: str) -> tuple[str, ...]:
    return split_url(name)[:2] if "://" in name else ()


def _preview(inputs: Inputs, up_to_date: Mapping[str, Input], options: ReadOptions, limit: int) -> Survey:
    """Go through the files in the order of their names, until they have given so many documents."""
    reached, findings, excerpt = {}, {}, None
    for name, file in inputs.files.items():
        reached[name] = file
        if name in up_to_date:
            limit -= up_to_date[name].counts.written
        else:
            findings[name] = found = inspect_files(inputs, [name], options)[name]
            if isinstance(found, Inspection):
                documents, excerpt = _count_up_to(
                    Piece(file, found.layout, 0, file.size, found.head), options, limit
                )
                limit -= documents
        if limit <= 0:
            break
    return Survey(inputs=replace(inputs, files=reached), findings=findings, excerpt=excerpt)


def _count_up_to(piece: Piece, options: ReadOptions, limit: int) -> tuple[int, Piece | None]:
    """An excerpt is counted in records, because a compressed file cannot be cut at a byte."""
    read, documents = PieceRead(piece), 0
    try:
        for _, item, share_read in read_pieces([read], options):
            documents += isinstance(item, SourceDocument)
            if documents == limit:
                return limit, replace(
                    piece, stop=max(round(share_read() * piece.stop), 1), records=read.counts.read
                )
    except BadPieceError:  # A worker will name the damage, and write nothing.
        return 0, None
    return documents, None
