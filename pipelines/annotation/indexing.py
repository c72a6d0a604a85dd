"""The unit of work that gives a stored shard its ledger."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tagmill.model.base.errors import TagmillError
from tagmill.pipelines.annotation.preparing import Run
from tagmill.pipelines.engines.engine import WorkerContext
from tagmill.pipelines.ingest.known import ship_filter
from tagmill.pipelines.ingest.sharding import Receipt
from tagmill.pipelines.ingest.staging import leave_receipt, receipt_of, receipts_of
from tagmill.pipelines.migrations.indexing import Indexing, indexed
from tagmill.pipelines.tables.folder import OutputFolder, ledger_name
from tagmill.pipelines.tables.snapshot import StoredShard
from tagmill.pipelines.work.shards import Job


def process_indexing(job: Job, indexing: Indexing, _: WorkerContext) -> None:
    """Running twice is harmless."""
    folder = OutputFolder(job.output)
    with folder.noting_errors(indexing.name):
        if not (receipt_of(folder, indexing.name) and folder.exists(ledger_name(indexing.shard.name))):
            leave_receipt(
                folder, job.run, indexing.name, Receipt(shard=indexed(folder, indexing), extents=[])
            )


def stored_shards(run: Run, errors: Mapping[str, str]) -> list[StoredShard]:
    """Return the snapshot's shards, once each has its ledger."""
    names = [indexing.name for indexing in run.indexings]
    receipts = receipts_of(run.folder, names)
    if unfinished := [name for name in names if name not in receipts]:
        raise TagmillError(
            "\n".join(dict.fromkeys(f"{cause}." for cause in run.folder.causes(unfinished, errors).values()))
        )
    done = {receipt.shard.name: receipt.shard for receipt in receipts.values()}
    return [
        replace(done[shard.name], stamp=shard.stamp, files=shard.files) if shard.name in done else shard
        for shard in run.snapshot.shards
    ]


def ship_known(run: Run, stored: Sequence[StoredShard]) -> None:
    """Let the workers that read know which records the ledger has."""
    if run.sharding.shards:
        ship_filter(run.folder, run.job.run, [s.name for s in stored if s.name not in run.repair.lost])
