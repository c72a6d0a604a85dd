"""The records of a shard's pieces, with proof that their files held still or only grew."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tagmill.model.base.errors import InputError, TagmillError, cause_of
from tagmill.pipelines.sources.formats import may_grow
from tagmill.pipelines.sources.layout import DamagedFileError, ReadOptions
from tagmill.pipelines.sources.read import read
from tagmill.pipelines.sources.records import Item, Record, SourceDocument
from tagmill.pipelines.sources.streams.segments import Source
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.work.counts import Counts
from tagmill.pipelines.work.fingerprints import HashedRange, head_hash, range_hash
from tagmill.pipelines.work.shards import OnProgress, Piece, Shard

_TEXT_OVERHEAD = 10  # characters, so that empty texts fill a batch too


class BadPieceError(Exception):
    """A piece cannot be read, and trying again will not help."""


@dataclass
class PieceRead:
    """What came of reading a piece."""

    piece: Piece  # A last line that is still being written is cut off it.
    counts: Counts = field(default_factory=Counts)
    formats: set[str] = field(default_factory=set)  # of its documents
    content: str = ""  # the hash of its bytes
    was_growing: bool = False
    last_record: Record | None = None
    last_line: int = 0  # the number of the line in which it stops, if that is known


def read_pieces(
    reads: Sequence[PieceRead], options: ReadOptions
) -> Iterator[tuple[PieceRead, Item, Callable[[], float]]]:
    """Yield each record with its piece, and a function that tells what share of all is read."""
    whole, passed = sum(each.piece.stop - each.piece.start for each in reads), 0

    def share_read() -> float:
        return (passed + min(position(), current.piece.stop) - current.piece.start) / whole

    for previous, current in zip([None, *reads], reads, strict=False):
        if previous and (previous.piece.file, previous.piece.stop) == (
            current.piece.file,
            current.piece.start,
        ):
            current.piece = replace(current.piece, first_line=previous.last_line)
        for item, position in _read_piece(current, options):  # noqa: B007
            current.counts.count_read(item)
            if isinstance(item, Record):
                current.last_record = item
            yield current, item, share_read
        passed += current.piece.stop - current.piece.start


def text_batches(
    shard: Shard, options: ReadOptions, characters: int, records: Counts, report: OnProgress | None = None
) -> Iterator[list[str]]:
    """Yield a shard's texts, about so many characters at a time, and count its records."""
    texts, size = list[str](), 0
    for _, item, share_read in read_pieces([PieceRead(piece, records) for piece in shard.pieces], options):
        if isinstance(item, SourceDocument):
            records.written += 1
            texts.append(item.text)
            size += len(item.text) + _TEXT_OVERHEAD
        if size >= characters:
            yield texts
            texts, size = [], 0
            if report:
                report(shard.name, share_read())
    yield texts


def _read_piece(result: PieceRead, options: ReadOptions) -> Iterator[tuple[Item, Callable[[], int]]]:
    name = result.piece.file.name
    try:
        if (open_from := result.piece.open_from) is not None and _has_grown(result.piece):
            result.piece = replace(result.piece, stop=open_from, at_line_end=open_from > 0, open_from=None)
        try:
            yield from _read_range(result, options)
        except (DamagedFileError, InputError):
            _has_grown(result.piece)  # A file that was being overwritten only looks damaged.
            raise
        result.was_growing = _has_grown(result.piece)
        if result.was_growing:
            _check_only_grew(result)
    except DamagedFileError as error:
        raise BadPieceError(f"{name}: {error}.") from None
    except InputError as error:  # from a member of an archive, which planning did not see
        raise BadPieceError(str(error)) from None
    except FileNotFoundError:
        raise _changed(result.piece) from None
    except PermissionError as error:
        raise BadPieceError(f"{name}: {cause_of(error)}.") from None
    except OSError as error:  # It may be transient.
        raise TagmillError(f"{name}: {cause_of(error)}.") from error


def _read_range(result: PieceRead, options: ReadOptions) -> Iterator[tuple[Item, Callable[[], int]]]:
    piece = result.piece
    first_line = piece.first_line or int(piece.start == 0)
    newline = piece.layout.newline.encode() if piece.at_line_end and first_line else b""
    limit = piece.hashed_stop if piece.at_line_end else piece.file.size
    with store_for(piece.file.name).open(piece.file.name) as file:
        hashed = HashedRange(file, piece.start, piece.hashed_stop, limit, newline)
        source = Source(
            piece.file.name,
            io.BufferedReader(hashed),
            limit,
            piece.layout,
            options,
            piece.start,
            limit if piece.records else piece.stop,
            piece.first_line,
        )
        items = read(source) if piece.start < piece.stop else iter(())
        for item in _first(items, piece.records) if piece.records else items:
            if isinstance(item, SourceDocument):
                result.formats.add(item.source)
            yield item, file.tell
        result.content = "" if piece.records else hashed.finish()
    if newline:
        result.last_line = first_line + hashed.counts[newline[0]] - 1


def _first(items: Iterator[Item], records: int) -> Iterator[Item]:
    """Yield some records, each with the notices before it, and read no further."""
    for item in items:
        yield item
        records -= isinstance(item, Record)
        if not records:
            return


def _has_grown(piece: Piece) -> bool:
    """Raise if the file has changed in a way that growing does not explain."""
    now = store_for(piece.file.name).stat(piece.file.name)
    if now == piece.file:
        return False
    if now and now.size > piece.file.size and may_grow(piece.layout):
        return True
    raise _changed(piece)


def _check_only_grew(result: PieceRead) -> None:
    piece = result.piece
    with store_for(piece.file.name).open(piece.file.name) as file:
        if head_hash(file, piece.file.size) != piece.head or (
            result.content and range_hash(file, piece.start, piece.hashed_stop) != result.content
        ):
            raise _changed(piece)
        file.seek(piece.stop)
        if piece.at_line_end and file.read(1) != piece.layout.newline.encode():
            raise _changed(piece)


def _changed(piece: Piece) -> BadPieceError:
    return BadPieceError(changed_during_run(piece.file.name))


def changed_during_run(name: str) -> str:
    return f"{name} changed or vanished during the run."
