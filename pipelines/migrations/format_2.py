"""Format 2 had no snapshot. Each shard had a record in `_commits/`, and a journal told of a swap of shards.

A folder whose snapshot has been lost opens here too, as one whose records have all been lost.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import msgspec

from tagmill.model.base.errors import InputError
from tagmill.pipelines.migrations.commit_records import (
    RECORDED_TABLES,
    Commit,
    as_recorded,
    indexing_of,
    inputs_of,
)
from tagmill.pipelines.migrations.format_1 import as_format_2
from tagmill.pipelines.migrations.recovery import Opened, adopt, found_shard, summarised_files
from tagmill.pipelines.storage import each_of
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.folder import PENDING, OutputFolder, pending_name
from tagmill.pipelines.tables.snapshot import FORMAT_VERSION, Snapshot, StoredShard, published_name

_COMMITS, _JOURNAL, _LISTING = "_commits", f"{PENDING}/swap.json", "_tables.json"
_NOTICE = f"{'0' * 16}-{'0' * 16}"


def open_folder(folder: OutputFolder) -> Opened:
    listed, versions = folder.table_files(), _listing(folder).get("versions", {})
    swapped_in, swapped_out = _unfinished_swap(folder)
    recorded = (folder.names(_COMMITS, ".json") | swapped_in) - {_NOTICE}
    stems = recorded | {PurePosixPath(name).stem for name in listed if name.startswith("documents/")}
    places = [f"{folder}/{stem}" for stem in sorted(stems - swapped_out)]
    opened = each_of(lambda place: _shard(folder, place.rpartition("/")[2], listed, versions), places)
    found = [(shard, commit) for shard, commit in opened if "documents" in shard.files]

    inputs = inputs_of((shard, commit) for shard, commit in found if commit)
    indexings = [indexing_of(shard, commit, inputs) for shard, commit in found if commit]
    indexings += [adopt(folder, shard, inputs) for shard, commit in found if not commit]
    indexings.sort(key=lambda each: [(inputs[s.input].name, s.piece, s.first) for s in each.spans[:1]])
    snapshot = Snapshot(inputs=inputs, shards=[each.shard for each in indexings])
    retired = sorted(listed.keys() - snapshot.files.keys())
    if unpaired := {PurePosixPath(name).stem for name in retired} - swapped_out - {s.name for s, _ in found}:
        raise InputError(
            f"{folder}/documents/{min(unpaired)}.parquet is missing or damaged. Restore it, or delete the "
            f"files named {min(unpaired)}.parquet to have their inputs read again."
        )
    restored = sum(not (commit and shard.name in recorded) for shard, commit in found)
    warning = f"{folder}: restored the records of {restored:,} shard(s) from their tables"
    return Opened(replace(snapshot, retired=retired), indexings, [warning] if restored else [])


def _shard(
    folder: OutputFolder, stem: str, listed: Mapping[str, StoredFile], versions: Mapping[str, str]
) -> tuple[StoredShard, Commit | None]:
    shard, footers = found_shard(folder, stem, listed)
    commit = _commit(folder, f"{_COMMITS}/{stem}.json") or _commit(folder, f"{PENDING}/{stem}.json")
    # The footer's copy is stale after a migration, and tells of missing files if its worker was killed.
    if not commit and versions and footers.keys() >= RECORDED_TABLES.keys():
        commit = _decoded(folder, footers["documents"].metadata.get(b"tagmill.commit", b""))
    rows = {table: footer.num_rows for table, footer in footers.items()}
    return as_recorded(shard, commit, rows, versions) if commit else shard, commit


def _commit(folder: OutputFolder, name: str) -> Commit | None:
    with suppress(FileNotFoundError):
        return _decoded(folder, folder.read(name))
    return None


def _decoded(folder: OutputFolder, record: bytes) -> Commit | None:
    with suppress(ValueError, TypeError, KeyError, msgspec.ValidationError):
        described = json.loads(record)
        folder.check_version(described["format_version"])
        return msgspec.convert(as_format_2(described), Commit)
    return None


def _unfinished_swap(folder: OutputFolder) -> tuple[set[str], set[str]]:
    """Return the shards that a killed run was bringing in, if they are whole, and those that they replace."""

    def is_whole(stem: str) -> bool:
        names = ((pending_name(table, stem), published_name(table, stem)) for table in RECORDED_TABLES)
        return all(any(map(folder.exists, either)) for either in names)

    swaps = folder.load(_JOURNAL, dict) or {}
    ready = [swap for swap in swaps.get("swaps", ()) if all(map(is_whole, swap["new"]))]
    return {new for swap in ready for new in swap["new"]}, {old for swap in ready for old in swap["old"]}


def _listing(folder: OutputFolder) -> Mapping[str, Any]:
    """It has the files' `versions` as the last run left them, and its `summary` until that was written."""
    return folder.load(_LISTING, dict) or {}


def unreported_files(folder: OutputFolder, snapshot: Snapshot) -> dict[str, list[str]]:
    """Compare the files with those that the summaries tell of, as a killed run may have changed them."""
    listing, files = _listing(folder), snapshot.files
    versions = listing.get("versions", {})
    told = versions.keys() if listing else summarised_files(folder)
    unwritten = json.loads(listing["summary"])["files"] if listing.get("summary") else {}
    changes = {
        "added": files.keys() - told,
        "removed": told - files.keys(),
        "rewritten": {
            n for n, file in folder.table_files().items() if versions.get(n) not in (None, file.version)
        },
    }
    return {kind: sorted({*names, *unwritten.get(kind, ())}) for kind, names in changes.items()}


def shut_out_releases(folder: OutputFolder) -> None:
    """Leave a record that earlier releases refuse. The first would delete every file that has none."""
    if not folder.exists(name := f"{_COMMITS}/{_NOTICE}.json"):
        folder.save(name, {"format_version": FORMAT_VERSION})


def clean_up(folder: OutputFolder) -> None:
    """Remove the records that a committed snapshot has taken over."""
    marks = (f"_tmp/{stem}.publishing" for stem in folder.names("_tmp", ".publishing"))
    records = (f"{_COMMITS}/{stem}.json" for stem in sorted(folder.names(_COMMITS, ".json") - {_NOTICE}))
    folder.delete_all([_JOURNAL, _LISTING, *marks, *records])
