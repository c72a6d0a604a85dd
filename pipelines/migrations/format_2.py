"""Format 2 had no snapshot. Each shard had a record in `_commits/`, which told the bytes that it was read from.

A folder whose snapshot has been lost opens here too, as one whose records have all been lost.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from itertools import combinations
from typing import Any

import msgspec
import pyarrow.parquet as pq

from tagmill.model.base.digests import digest
from tagmill.model.base.errors import InputError
from tagmill.pipelines.ingest.ledger import run_number
from tagmill.pipelines.ingest.options import UNKNOWN
from tagmill.pipelines.migrations.format_1 import as_format_2
from tagmill.pipelines.migrations.indexing import Indexing, Opened, Span, adopt, input_number
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.storage import each_of
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.folder import PENDING, OutputFolder, pending_name
from tagmill.pipelines.tables.reading import footer_of, stamp_of
from tagmill.pipelines.tables.schema import TABLES, schema_id
from tagmill.pipelines.tables.snapshot import (
    FORMAT_VERSION,
    UNKNOWN_TOKENIZER,
    Extent,
    Input,
    Snapshot,
    StoredShard,
    TableFile,
    published_name,
)
from tagmill.pipelines.work.counts import Counts, total

_COMMITS, _JOURNAL, _LISTING = "_commits", f"{PENDING}/swap.json", "_tables.json"
_NOTICE = f"{'0' * 16}-{'0' * 16}"  # the record that makes earlier releases refuse a migrated folder
_STAMPED = ("reader_version", "tokenizer_version", "models", "stages", "language", "precision")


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


@dataclass(frozen=True, kw_only=True)
class _Commit:
    settings: str
    pieces: list[_Piece]  # in the order of the rows
    seconds: dict[str, float]
    device: str
    language: str | None = None
    run: str = ""
    checksums: dict[str, dict[str, int]] = field(default_factory=dict)


def open_folder(folder: OutputFolder) -> Opened:
    listed, (swapped_in, swapped_out) = folder.table_files(), _unfinished_swap(folder)
    stems = {
        name.partition("/")[2].removesuffix(".parquet") for name in listed if name.startswith("documents/")
    }
    recorded = (folder.names(_COMMITS, ".json") | swapped_in) - swapped_out - {_NOTICE}
    places = [f"{folder}/{stem}" for stem in sorted((stems | recorded) - swapped_out)]
    found = list(each_of(lambda place: _shard(folder, place.rpartition("/")[2], listed), places))
    pieces = defaultdict(list)
    for shard, commit, _ in found:
        for piece in commit.pieces if commit else ():
            pieces[piece.key_prefix].append((piece, _sealed_options(shard, commit), shard is not None))
    inputs = _inputs(pieces)
    indexings = [
        _indexing(shard, commit, inputs) if commit and is_counted else adopt(folder, shard, inputs)
        for shard, commit, is_counted in found
        if shard
    ]
    indexings.sort(
        key=lambda each: [
            (inputs[span.input].name, span.piece, span.first_position) for span in each.spans[:1]
        ]
    )
    retired = [published_name(table, stem) for stem in sorted(swapped_out) for table in TABLES]
    snapshot = Snapshot(inputs=inputs, shards=[each.shard for each in indexings], retired=retired)
    damaged = {published_name(table, shard.name) for shard in snapshot.shards for table in TABLES}
    if unpaired := sorted(listed.keys() - snapshot.files.keys() - {*retired, *damaged}):
        stem = unpaired[0].partition("/")[2].removesuffix(".parquet")
        raise InputError(
            f"{folder}/documents/{stem}.parquet is missing or damaged. Restore it, or delete the files named "
            f"{stem}.parquet to have their inputs read again."
        )
    retired += sorted(damaged & listed.keys() - snapshot.files.keys())
    adopted = sum(bool(shard) and not (commit and is_counted) for shard, commit, is_counted in found)
    warnings = (
        [f"{folder}: restored the records of {adopted:,} shard(s) from their tables"] if adopted else []
    )
    return Opened(replace(snapshot, unreported=_unreported(folder, snapshot)), indexings, warnings)


def _shard(
    folder: OutputFolder, stem: str, listed: Mapping[str, StoredFile]
) -> tuple[StoredShard | None, _Commit | None, bool]:
    """Also tell whether the record counts the rows that the files hold."""

    def place(table: str, stem: str) -> str:
        return name if (name := published_name(table, stem)) in listed else pending_name(table, stem)

    commit = _commit(folder, f"{_COMMITS}/{stem}.json") or _commit(folder, f"{PENDING}/{stem}.json")
    if not (documents := footer_of(folder, place("documents", stem))):
        return None, commit, False
    stamp = {"stages": [], "language": commit and commit.language} | stamp_of(documents)
    folder.check_version(stamp["schema_version"])
    footers: dict[str, pq.FileMetaData] = {}
    files = {}
    for table in TABLES:
        own = stem if table in ("documents", "rejects") else stamp.get("annotations", stem)
        if footer := documents if table == "documents" else footer_of(folder, place(table, own)):
            file = listed.get(place(table, own)) or folder.stat(place(table, own))
            assert file
            footers[table], checksum = footer, commit.checksums.get(table, {}) if commit else {}
            files[table] = TableFile(
                stem=own,
                size=file.size,
                schema=schema_id(footer.schema.to_arrow_schema()),
                crc32=checksum.get("crc32"),
                version=file.version if place(table, own) in listed else "",
            )
    rows = {table: footer.num_rows for table, footer in footers.items()}
    counts = total(piece.counts for piece in commit.pieces) if commit else Counts()
    is_counted = (rows["documents"], rows.get("rejects", counts.rejects)) == (counts.written, counts.rejects)
    has_sentences = "sentences" in rows and (not commit or rows["sentences"] == counts.sentences)
    shard = StoredShard(
        name=stem,
        files=files,
        stamp={name: stamp[name] for name in _STAMPED if name in stamp}
        | ({} if has_sentences else UNKNOWN_TOKENIZER),
        run=(commit and commit.run) or stem,
        device=commit.device if commit else "unknown",
        seconds=commit.seconds if commit else {},
    )
    return shard, commit, is_counted


def _commit(folder: OutputFolder, name: str) -> _Commit | None:
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError, msgspec.ValidationError):
        described = json.loads(folder.read(name))
        folder.check_version(described["format_version"])
        is_format_1 = described["format_version"] == 1 or described.get("trimming")
        return msgspec.convert(as_format_2(described) if is_format_1 else described, _Commit)
    return None


def _unfinished_swap(folder: OutputFolder) -> tuple[set[str], set[str]]:
    """Return the shards that a killed run was bringing in, if all their files are there, and those they replace."""
    if not folder.exists(_JOURNAL):
        return set(), set()

    def is_there(table: str, stem: str) -> bool:
        return folder.exists(pending_name(table, stem)) or folder.exists(published_name(table, stem))

    swaps = json.loads(folder.read(_JOURNAL))["swaps"]
    ready = [
        s
        for s in swaps
        if all(is_there(t, new) for new in s["new"] for t in ("documents", "rejects", "sentences"))
    ]
    return {new for swap in ready for new in swap["new"]}, {old for swap in ready for old in swap["old"]}


def _inputs(by_prefix: Mapping[str, Sequence[tuple[_Piece, str, bool]]]) -> dict[int, Input]:
    inputs, latest = dict[int, Input](), dict[str, int]()
    for prefix, found in sorted(
        by_prefix.items(), key=lambda item: max(piece.touched for piece, *_ in item[1])
    ):
        pieces = sorted(
            (piece for piece, *_ in found), key=lambda piece: (piece.start, piece.first_record or 0)
        )
        last, is_excerpt = pieces[-1], any(piece.first_record is not None for piece in pieces)
        has_gaps = [piece.start for piece in pieces] != [0, *(piece.stop for piece in pieces[:-1])]
        is_whole = all(is_there and not piece.lost for piece, _, is_there in found) and not has_gaps
        if last.input in latest:  # A run was killed between a log's rotation and its successor.
            inputs[latest[last.input]] = replace(inputs[latest[last.input]], state="superseded", extents=[])
        latest[last.input] = input_number(prefix)
        inputs[input_number(prefix)] = Input(
            file=StoredFile(last.input, last.size, last.version, last.touched),
            extents=[_extent(piece) for piece in pieces],
            format="tagmill" if last.origins else last.format,
            readers={n: v for piece in pieces for n, v in piece.readers.items()}
            if is_whole and last.content
            else {},
            options={UNKNOWN: sealed} if (sealed := max(sealed for _, sealed, _ in found)) else {},
            may_grow=last.at_line_end or last.is_open,
            most_documents=sum(piece.counts.written for piece in pieces),
            is_excerpt=is_excerpt,
            has_copies=True,
            is_left_behind=last.is_left_behind,
        )
    return inputs


def _extent(piece: _Piece) -> Extent:
    return Extent(
        start=piece.start,
        stop=piece.stop,
        counts=replace(piece.counts, sentences=0, tokens=0, languages={}),
        content=piece.content if piece.first_record is None else "",
        at_line_end=piece.at_line_end,
        is_open=piece.is_open,
    )


def _indexing(shard: StoredShard, commit: _Commit, inputs: Mapping[int, Input]) -> Indexing:
    run = run_number(datetime.fromisoformat(commit.run)) if commit.run else 0
    spans, counts = [], defaultdict(list)
    for piece in commit.pieces:
        number, found = input_number(piece.key_prefix), piece.counts
        is_held = inputs[number].state == "present"
        spans.append(
            Span(number, piece.start, piece.first_record or 0, run, is_held, found.written, found.rejects)
        )
        counts[number].append(
            Counts(
                written=found.written,
                sentences=found.sentences,
                tokens=found.tokens,
                languages=found.languages,
            )
        )
    return Indexing(replace(shard, counts={number: total(parts) for number, parts in counts.items()}), spans)


def _sealed_options(shard: StoredShard | None, commit: _Commit) -> str:
    """The reading options were recorded only within a hash. Return it with its other parts."""
    if not (shard and commit.settings and shard.stamp["tokenizer_version"]):
        return ""
    models = sorted((model["hash"], model["tasks"]) for model in shard.stamp["models"])
    stages = [(stage["name"], stage["identity"]) for stage in shard.stamp["stages"]]
    return json.dumps([commit.settings, shard.stamp["tokenizer_version"], models, commit.language, stages])


def with_known_options(snapshot: Snapshot, reading: ReadOptions) -> Snapshot:
    """Recognise the options of inputs that were read with some of this run's."""

    @cache
    def unsealed(sealed: str) -> dict[str, Any]:
        settings, tokenizer, models, language, stages = json.loads(sealed)
        for options in _subsets(reading.given):
            hashed = options | ({"language": language} if language else {})
            if digest((1, 1, tokenizer), models, hashed, *stages) == settings:
                return options
        return {UNKNOWN: sealed}

    sealed = {number: each for number, each in snapshot.inputs.items() if UNKNOWN in each.options}
    known = {
        number: replace(each, options=unsealed(each.options[UNKNOWN])) for number, each in sealed.items()
    }
    return replace(snapshot, inputs=snapshot.inputs | known)


def _subsets(options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    return (dict(some) for size in range(len(options) + 1) for some in combinations(options.items(), size))


def _unreported(folder: OutputFolder, snapshot: Snapshot) -> dict[str, list[str]]:
    """Compare the files with those that the last summary left, as a killed run may have changed them."""
    with suppress(FileNotFoundError, ValueError, KeyError):
        listing, files = json.loads(folder.read(_LISTING)), snapshot.files
        versions = listing["versions"]
        told = json.loads(listing["summary"])["files"] if listing["summary"] else {}  # It was never written.
        return {
            "added": [*told.get("added", []), *(name for name in files if name not in versions)],
            "removed": [*told.get("removed", []), *(name for name in versions if name not in files)],
            "rewritten": [
                *told.get("rewritten", []),
                *(
                    name
                    for name, (_, file) in files.items()
                    if versions.get(name, file.version) != file.version
                ),
            ],
        }
    return {}


def clean_up(folder: OutputFolder) -> None:
    """Remove the records that a committed snapshot has taken over."""
    if records := folder.names(_COMMITS, ".json") - {_NOTICE}:
        folder.save(f"{_COMMITS}/{_NOTICE}.json", {"format_version": FORMAT_VERSION})
        marks = (f"_tmp/{stem}.publishing" for stem in folder.names("_tmp", ".publishing"))
        folder.delete_all(
            [_JOURNAL, _LISTING, *marks, *(f"{_COMMITS}/{stem}.json" for stem in sorted(records))]
        )
