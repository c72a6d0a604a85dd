"""The end of a run: commit the new snapshot, have the sink publish it, and clear away the rest."""

import json
import logging
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from tagmill.model.base.errors import TagmillError
from tagmill.pipelines import migrations
from tagmill.pipelines.annotation.preparing import Run
from tagmill.pipelines.annotation.settling import Settlement
from tagmill.pipelines.annotation.summary import summarise
from tagmill.pipelines.ingest.staging import RECEIPT, finished_units, receipts_of
from tagmill.pipelines.sinks.parquet import ParquetSink
from tagmill.pipelines.sinks.sink import FileOfTable, Sink
from tagmill.pipelines.tables.damage import with_versions
from tagmill.pipelines.tables.folder import (
    LEDGER_FOLDER,
    PENDING,
    REPORT,
    SNAPSHOT,
    OutputFolder,
    ledger_name,
    pending_name,
)
from tagmill.pipelines.tables.snapshot import Snapshot, StoredShard, published_name
from tagmill.pipelines.work.lock import check_held

log = logging.getLogger(__name__)

_PENDING_FILE = r"[0-9a-f]{16}-[0-9a-f]{16}\.\w+"


def summary_name(started: datetime) -> str:
    return f"_runs/{started:%Y%m%dT%H%M%S.%fZ}.json"


def commit(
    run: Run, settlement: Settlement, errors: Mapping[str, str], counters: Mapping[str, int]
) -> dict[str, Any]:
    """Return the summary, or raise a TagmillError once it is saved."""
    folder, job = run.folder, run.job
    shards, new = _resulting_shards(folder, settlement, errors)
    referenced = {number for shard in shards for number in shard.counts}
    inputs = {n: each for n, each in settlement.inputs.items() if each.state == "present" or n in referenced}
    stays_unique = run.snapshot.has_unique_ids and not run.plan.reads
    is_unique = stays_unique or (run.options.unique_ids and run.is_whole)
    snapshot = Snapshot(
        inputs=inputs, shards=shards, has_unique_ids=is_unique, tombstones=settlement.tombstones
    )
    summary, error = summarise(run, settlement, snapshot, new, counters)
    unfinished = set(settlement.unused)
    if run.options.limit:  # A full run may yet go on from what another has staged.
        unfinished |= finished_units(folder) - {each.name for each in settlement.shards}
    check_held(job.output, job.run)
    if _is_same(snapshot, run.committed or Snapshot()):
        _save_summary(folder, summary)
        _clear_pending(folder, snapshot, unfinished)
    else:
        if any(summary["files"].values()):
            folder.mark_complete(False)
        retired = sorted({*run.snapshot.retired, *run.files} - snapshot.files.keys())
        folder.commit(snapshot := replace(snapshot, retired=retired, summary=summary))
        publish(folder, snapshot, unfinished)
    folder.clear_temporary()
    folder.mark_complete(summary["is_complete"])
    for warning in summary["warnings"][len(run.plan.warnings) :]:
        log.warning("%s", warning)
    if error:
        raise error
    return summary


def _is_same(after: Snapshot, before: Snapshot) -> bool:
    """Files are equal whenever they were touched, but a new time saves hashing one again."""
    return after == before and all(
        each.file.touched == before.inputs[n].file.touched for n, each in after.inputs.items()
    )


def _resulting_shards(
    folder: OutputFolder, settlement: Settlement, errors: Mapping[str, str]
) -> tuple[list[StoredShard], dict[str, StoredShard]]:
    """Also return what has become of each shard that was a rewrite's first source."""
    receipts = receipts_of(folder, (rewrite.name for rewrite in settlement.rewrites))
    if unfinished := [rewrite.name for rewrite in settlement.rewrites if rewrite.name not in receipts]:
        causes = dict.fromkeys(f"{cause}." for cause in folder.causes(unfinished, errors).values())
        folder.mark_complete(False)
        raise TagmillError("\n".join([*settlement.failures, *causes, "Nothing was committed."]))
    results = {rewrite.sources[0].shard.name: receipts[rewrite.name].shard for rewrite in settlement.rewrites}
    merged = {source.shard.name for rewrite in settlement.rewrites for source in rewrite.sources[1:]}
    shards = [results.get(shard.name, shard) for shard in settlement.shards if shard.name not in merged]
    # One file of each table stays, even with no rows, so that a glob finds its schema.
    return [shard for shard in shards if shard.counts] or shards[:1], results


def publish(folder: OutputFolder, snapshot: Snapshot, unfinished: Collection[str] = ()) -> Snapshot:
    """Show a committed snapshot to the tables' readers. After a kill, the next run begins with this."""
    if snapshot.summary is None:
        return snapshot
    added = [FileOfTable(table, file.stem) for table, file in snapshot.files.values() if not file.version]
    removed = [FileOfTable(name.partition("/")[0], PurePosixPath(name).stem) for name in snapshot.retired]
    listed = folder.table_files()
    found = {*listed, *(f"{PENDING}/{name}" for name in folder.names(PENDING, "", _PENDING_FILE))}
    missing = [file for file in added if found.isdisjoint([pending_name(*file), published_name(*file)])]
    if missing and listed.keys() & set(snapshot.retired):
        raise TagmillError(
            f"{folder}/{PENDING} has lost files that a killed run had committed. Restore them, or delete "
            f"{folder}/{SNAPSHOT} to go on from the tables as they are."
        )
    sink: Sink = ParquetSink(folder)
    sink.publish([file for file in added if file not in missing], removed)
    if snapshot.summary["tombstones_added"]:
        folder.delete(REPORT)
    _save_summary(folder, snapshot.summary)
    migrations.clean_up(folder)
    _clear_pending(folder, snapshot, unfinished)
    versioned = with_versions(snapshot, folder.table_files(), only_new=True)
    published = replace(versioned, retired=[], summary=None)
    folder.commit(published)
    return published


def _save_summary(folder: OutputFolder, summary: Mapping[str, Any]) -> None:
    name = summary_name(datetime.fromisoformat(summary["started"]))
    folder.write(name, (json.dumps(summary, indent=2) + "\n").encode())


def _clear_pending(folder: OutputFolder, snapshot: Snapshot, kept: Collection[str] = ()) -> None:
    """Delete all work that is neither committed nor `kept`. Receipts go first, as they vouch for the rest."""
    pending = sorted(folder.names(PENDING, "", _PENDING_FILE), key=lambda name: not name.endswith(RECEIPT))
    ledgers = folder.names(LEDGER_FOLDER, ".ledger") - {shard.name for shard in snapshot.shards} - set(kept)
    unwanted = [f"{PENDING}/{name}" for name in pending if name.partition(".")[0] not in kept]
    folder.delete_all([*unwanted, *map(ledger_name, sorted(ledgers))])
