"""Have the change set decided from a folder's ledger, and save each shard's changes for a worker."""

import hashlib
from collections.abc import Mapping, Sequence, Set
from datetime import datetime
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tagmill.pipelines.ingest.change_set import ChangeSet, decide
from tagmill.pipelines.ingest.known import sorted_starts
from tagmill.pipelines.ingest.ledger import LEDGER, run_number
from tagmill.pipelines.ingest.likeness import COMPARED_CHARACTERS
from tagmill.pipelines.ingest.night import DocumentRef, Night
from tagmill.pipelines.ingest.staging import SPOOL, record_batches
from tagmill.pipelines.tables.database import database, fetched, scan
from tagmill.pipelines.tables.folder import OutputFolder, ledger_name
from tagmill.pipelines.tables.snapshot import StoredShard
from tagmill.pipelines.work.shipping import shipped_name

# DuckDB spills what does not fit. Each further thread would need a share of that memory.
_LIMITS: dict[str, str | bool] = {"memory_limit": "512MB", "threads": "1", "preserve_insertion_order": False}


class SavedChanges(NamedTuple):
    name: str  # of a temporary file of `CHANGES`
    inputs: set[int]  # those that its rows name


def decide_in(
    folder: OutputFolder, night: Night, stored: Sequence[StoredShard], staged: Sequence[StoredShard]
) -> tuple[ChangeSet, dict[str, SavedChanges]]:
    if night.only_adds and not _may_have_copies(folder, night, staged):
        return ChangeSet(continued=set()), {}
    with TemporaryDirectory() as copies, database(**_LIMITS) as db:
        for view, shards in (("stored", stored), ("staged", staged)):
            names = fetched([f"{folder}/{ledger_name(shard.name)}" for shard in shards], copies)
            (scan(db, names) if names else db.from_arrow(LEDGER.empty_table())).create_view(view)
        changes = decide(db, night, partial(_texts, folder, {s.name: s for s in (*stored, *staged)}))
        return changes, {shard: _saved(folder, rows) for shard, rows in changes.rows}


def _may_have_copies(folder: OutputFolder, night: Night, staged: Sequence[StoredShard]) -> bool:
    """Most nights have none, and so need neither DuckDB nor a second pass over the ledger."""
    # A shard that an earlier run staged has not met this run's filter.
    if any(SPOOL in s.files or run_number(datetime.fromisoformat(s.run)) != night.run for s in staged):
        return True
    starts = sorted_starts(folder, [shard.name for shard in staged])
    return bool((starts[1:] == starts[:-1]).any())


def _saved(folder: OutputFolder, changes: pa.RecordBatchReader) -> SavedChanges:
    """The file is named by its content, and so is the work that it causes."""
    inputs = set[int]()
    with folder.temporary_file() as path:
        with pq.ParquetWriter(path, changes.schema, compression="lz4", use_dictionary=["shard"]) as writer:
            for rows in changes:
                writer.write_batch(rows)
                inputs.update(rows["input"].drop_null().unique().to_pylist())
        with path.open("rb") as file:
            name = shipped_name(hashlib.file_digest(file, "sha256").hexdigest())
        folder.move_in(path, name)
    return SavedChanges(name, inputs)


def _texts(
    folder: OutputFolder, shards: Mapping[str, StoredShard], wanted: Set[DocumentRef]
) -> dict[DocumentRef, str]:
    keys: dict[str, set[str]] = {}
    for shard, key in wanted:
        keys.setdefault(shard, set()).add(key)
    return {
        (shard, key.as_py()): text.as_py()[:COMPARED_CHARACTERS]
        for shard in keys
        for rows in record_batches(folder, shards[shard], keys[shard], ["doc_key", "text"])
        for key, text in zip(rows["doc_key"], rows["text"], strict=True)
    }
