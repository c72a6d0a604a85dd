"""Cut what is to be read into shards, but for what an unfinished run has staged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from tagmill.pipelines.ingest.plan import Read
from tagmill.pipelines.tables.schema import SCHEMA_IDS
from tagmill.pipelines.tables.snapshot import Extent, StoredShard, settings_of
from tagmill.pipelines.work.planning import fair_share, grouped, unsplit_warnings
from tagmill.pipelines.work.shards import Job, Piece, Shard, shard_of


@dataclass(frozen=True, slots=True)
class InputShard(Shard):
    reads: dict[str, tuple[int, int]]  # each input's `Read.number` and `Read.identity`, by name


@dataclass(frozen=True, kw_only=True, slots=True)
class StagedExtent:
    name: str
    number: int
    identity: int
    extent: Extent
    formats: list[str]  # of its documents
    was_growing: bool


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """What a unit of work leaves among the pending files, once all of those are there."""

    shard: StoredShard
    extents: list[StagedExtent]


@dataclass(frozen=True, kw_only=True)
class Sharding:
    shards: Sequence[InputShard] = ()
    staged: Sequence[Receipt] = ()
    warnings: Sequence[str] = ()


def cut_into_shards(
    reads: Mapping[str, Read], receipts: Iterable[Receipt], job: Job, workers: int, shard_bytes: int | None
) -> Sharding:
    staged, done, settings = [], defaultdict[str, list[Extent]](list), settings_of(job.stamp)

    def is_wanted(found: StagedExtent) -> bool:
        read, extent = reads.get(found.name), found.extent
        overlaps = (other.start < extent.stop and extent.start < other.stop for other in done[found.name])
        return bool(read and (read.number, read.identity) == (found.number, found.identity)) and not any(
            overlaps
        )

    for receipt in receipts:
        files = receipt.shard.files.items()
        is_alike = receipt.shard.settings == settings and all(
            SCHEMA_IDS.get(t, f.schema) == f.schema for t, f in files
        )
        if is_alike and receipt.extents and all(map(is_wanted, receipt.extents)):
            staged.append(receipt)
            for found in receipt.extents:
                done[found.name].append(found.extent)
    pieces = [piece for name, read in reads.items() for piece in _missing_pieces(read, done[name])]
    size = shard_bytes or fair_share(pieces, workers)
    shards = [
        # No two runs give a shard one name, so a new one is never taken for an old one.
        InputShard(
            shard_of(group, job.run).name,
            group,
            {p.file.name: (reads[p.file.name].number, reads[p.file.name].identity) for p in group},
        )
        for group in grouped(pieces, size)
    ]
    shards.sort(key=lambda shard: -shard.size)
    return Sharding(shards=shards, staged=staged, warnings=unsplit_warnings(pieces, size))


def _missing_pieces(read: Read, done: Sequence[Extent]) -> Iterator[Piece]:
    """Yield the ranges that `done` does not cover, so that `--shard-bytes` may change between runs."""
    if read.excerpt or not read.inspection:
        yield from [read.excerpt] if read.excerpt and not done else []
        return
    file, (layout, head, line_end) = read.input.file, read.inspection
    stop = line_end if line_end == file.size - 1 and line_end else file.size
    ranges = [(0, read.start), *sorted((extent.start, extent.stop) for extent in done), (stop, stop)]
    for (_, start), (end, _) in pairwise(ranges):
        if start < min(end, stop):
            first_line = read.first_line if start == read.start else 0
            piece = Piece(file, layout, start, min(end, stop), head, first_line=first_line)
            yield from [piece] if line_end is None or piece.stop < line_end else _at_the_end(piece, line_end)


def _at_the_end(piece: Piece, line_end: int) -> Iterator[Piece]:
    """Part an open last line from the rest, where the format allows that."""
    if piece.stop == line_end:
        yield replace(piece, at_line_end=True)
    elif piece.stop < piece.file.size:
        yield piece
    elif piece.layout.indivisible or piece.start >= line_end:
        yield replace(piece, open_from=max(line_end, piece.start))
    else:
        yield replace(piece, stop=line_end, at_line_end=True)
        yield replace(piece, start=line_end, open_from=line_end, first_line=0)
