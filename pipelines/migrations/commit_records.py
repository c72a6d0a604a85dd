"""Format 2's record of a shard, which tells the bytes that its rows were read from, in today's terms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from tagmill.pipelines.ingest.ledger import run_number
from tagmill.pipelines.migrations.hashed_options import hashed_options
from tagmill.pipelines.migrations.indexing import Indexing, Span, input_number
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.snapshot import (
    UNKNOWN_TOKENIZER,
    Extent,
    Input,
    StoredShard,
    TableFile,
    published_name,
)
from tagmill.pipelines.work.counts import Counts, total

RECORDED_TABLES = {"documents": "written", "rejects": "rejects", "sentences": "sentences"}  # and their counts


@dataclass(frozen=True, kw_only=True)
class _Piece:
    input: str
    key_prefix: str  # It stood for the input, through any change of name.
    size: int
    version: str
    start: int
    stop: int
    counts: Counts
    origins: list[str]  # if the input was another output folder
    touched: int = 0
    format: str = ""
    readers: dict[str, int] = field(default_factory=dict)
    content: str = ""
    at_line_end: bool = False
    is_open: bool = False
    is_left_behind: bool = False
    lost: list[str] = field(default_factory=list)  # tables whose rows were lost to damage
    first_record: int | None = None  # of a preview's excerpt

    def rows(self, table: str) -> int:
        return 0 if table in self.lost else int(getattr(self.counts, RECORDED_TABLES[table]))


@dataclass(frozen=True, kw_only=True)
class Commit:
    settings: str
    pieces: list[_Piece]  # in the order of the rows
    seconds: dict[str, float]
    device: str
    language: str | None = None
    run: str = ""
    checksums: dict[str, dict[str, int]] = field(default_factory=dict)


def as_recorded(
    found: StoredShard, commit: Commit, rows: Mapping[str, int], versions: Mapping[str, str]
) -> StoredShard:
    """Describe the files as they should be, so that a run finds and repairs damage as it always does."""

    def expected(table: str) -> TableFile:
        if rows.get(table) != sum(piece.rows(table) for piece in commit.pieces):
            return TableFile(stem=found.name, size=-1, schema="", version="damaged")
        file = found.files[table]
        if not (checksum := commit.checksums.get(table)):  # A run was rewriting it in place: do that again.
            return replace(file, schema="")
        version = file.version and versions.get(published_name(table, file.stem), file.version)
        return replace(file, size=checksum["size"], crc32=checksum["crc32"], version=version)

    return replace(
        found,
        files={table: expected(table) for table in RECORDED_TABLES},
        stamp=found.stamp | {"language": commit.language},
        run=commit.run or found.name,
        device=commit.device,
        seconds=commit.seconds,
    )


def inputs_of(shards: Iterable[tuple[StoredShard, Commit]]) -> dict[int, Input]:
    by_prefix, options = defaultdict(list), dict[str, dict[str, str]]()
    for shard, commit in shards:
        hashed = hashed_options(commit.settings, shard.stamp)
        for piece in commit.pieces:
            by_prefix[piece.key_prefix].append(piece)
            options[piece.key_prefix] = hashed or options.get(piece.key_prefix, {})
    inputs, latest = dict[int, Input](), dict[str, int]()
    for prefix in sorted(by_prefix, key=lambda prefix: max(piece.touched for piece in by_prefix[prefix])):
        new = _input(sorted(by_prefix[prefix], key=lambda piece: (piece.start, piece.first_record or 0)))
        if new.name in latest:  # A run was killed between a log's rotation and its successor.
            inputs[latest[new.name]] = replace(inputs[latest[new.name]], state="superseded", extents=[])
        latest[new.name] = input_number(prefix)
        inputs[latest[new.name]] = replace(new, options=options[prefix])
    return inputs


def _input(pieces: list[_Piece]) -> Input:
    last, has_gaps = pieces[-1], [p.start for p in pieces] != [0, *(p.stop for p in pieces[:-1])]
    is_whole = not has_gaps and all(piece.content and not piece.lost for piece in pieces)
    extents = [
        Extent(
            start=piece.start,
            stop=piece.stop,
            counts=replace(piece.counts, sentences=0, tokens=0, languages={}),
            content=piece.content if piece.first_record is None else "",
            at_line_end=piece.at_line_end,
            is_open=piece.is_open,
        )
        for piece in pieces
    ]
    return Input(
        file=StoredFile(last.input, last.size, last.version, last.touched),
        extents=extents,
        format="tagmill" if last.origins else last.format,
        readers={name: n for piece in pieces for name, n in piece.readers.items()} if is_whole else {},
        may_grow=last.at_line_end or last.is_open,
        most_documents=sum(piece.counts.written for piece in pieces),
        is_excerpt=any(piece.first_record is not None for piece in pieces),
        has_copies=True,
        is_left_behind=last.is_left_behind,
    )


def indexing_of(shard: StoredShard, commit: Commit, inputs: Mapping[int, Input]) -> Indexing:
    run = run_number(datetime.fromisoformat(commit.run)) if commit.run else 0
    spans, counts = [], defaultdict[int, Counts](Counts)
    for piece in commit.pieces:
        number, sizes = input_number(piece.key_prefix), (piece.rows("documents"), piece.rows("rejects"))
        is_held = inputs[number].state == "present"
        spans.append(Span(number, piece.start, piece.first_record or 0, run, is_held, *sizes))
        counts[number] = total([counts[number], piece.counts])
        if {"documents", "sentences"} & set(piece.lost):
            shard = replace(shard, stamp=shard.stamp | UNKNOWN_TOKENIZER)
    return Indexing(replace(shard, counts=dict(counts)), spans)
