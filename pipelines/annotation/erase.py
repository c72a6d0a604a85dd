"""`erase`: a run that reads no input, and leaves tombstones for some documents (rule 8)."""

import logging
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.model.annotations.arrays import columns_of
from tagmill.model.base.errors import InputError
from tagmill.pipelines.annotation.committing import publish
from tagmill.pipelines.annotation.preparing import Run
from tagmill.pipelines.annotation.run import carry_out, index
from tagmill.pipelines.engines.engine import Engine
from tagmill.pipelines.ingest.known import check_tombstones, erased_hashes, save_erased
from tagmill.pipelines.ingest.ledger import read_ledger
from tagmill.pipelines.ingest.plan import Plan, RunOptions
from tagmill.pipelines.ingest.repair import Repair
from tagmill.pipelines.ingest.staging import RECEIPT, finished_units
from tagmill.pipelines.migrations import open_for_run, open_snapshot, shut_out_releases
from tagmill.pipelines.tables.folder import REPORT, SUCCESS, OutputFolder, pending_name
from tagmill.pipelines.tables.keys import reject_hashes
from tagmill.pipelines.tables.reading import table_batches
from tagmill.pipelines.tables.snapshot import StoredShard
from tagmill.pipelines.work.lock import exclusive
from tagmill.pipelines.work.shards import Job

log = logging.getLogger(__name__)

_FEWEST_QUOTED, _MOST_QUOTED = 20, 60  # A reject quotes a text if it has so many of its first characters.


def erase(job: Job, doc_ids: Sequence[str], doc_keys: Sequence[str], engine: Engine) -> dict[str, Any]:
    folder = OutputFolder(job.output)
    if not open_snapshot(folder).shards:
        raise InputError(f"{folder}: no tagmill output there. Name the --output of `tagmill annotate`.")
    with exclusive(job.output) as hold, folder.naming_storage_errors():
        run = _prepare(replace(job, run=hold.run), engine.name)
        shut_out_releases(folder)
        folder.clear_temporary()
        # Without their receipts, no later run goes on from unfinished shards, which may hold the text.
        folder.delete_all(pending_name(RECEIPT, name) for name in finished_units(folder))
        if hashes := _hashes(folder, index(run, engine), doc_ids, doc_keys):
            folder.delete(REPORT)
            save_erased(folder, erased_hashes(folder) | hashes)
        return carry_out(run, engine)


def _prepare(job: Job, engine: str) -> Run:
    folder = OutputFolder(job.output)
    committed = (found := folder.snapshot()) and publish(folder, found)
    snapshot, indexings, _ = open_for_run(folder, committed, job.options)
    check_tombstones(folder, snapshot.tombstones)
    return Run(
        job=job,
        options=RunOptions(),
        engine=engine,
        committed=committed,
        files=list(snapshot.files),
        was_complete=folder.exists(SUCCESS),
        indexings=indexings,
        repair=Repair(snapshot=snapshot),
        plan=Plan(inputs=snapshot.inputs),
        is_whole=False,
    )


def _hashes(
    folder: OutputFolder, shards: Sequence[StoredShard], ids: Sequence[str], keys: Sequence[str]
) -> set[bytes]:
    """Find the documents, the versions that they have superseded, and the rejects that tell of them."""
    hashes, openings, found = set[bytes](), set[str](), set[str]()
    wanted_ids, wanted_keys = pa.array(ids, pa.string()), pa.array(keys, pa.string())
    is_named = pc.field("doc_id").isin(wanted_ids) | pc.field("doc_key").isin(wanted_keys)
    for shard in shards:
        chosen = set[str]()
        for rows in table_batches(folder, shard, "documents", ["doc_key", "doc_id"]):
            named = rows.filter(is_named).to_pydict()
            chosen.update(named["doc_key"])
            found.update(named["doc_id"], chosen)
        if chosen:
            ledger = read_ledger(folder, shard.name, ["doc_key", "content", "superseded"])
            ledger = ledger.filter(pc.field("doc_key").isin(chosen))
            hashes.update(ledger["content"].to_pylist(), ledger["superseded"].drop_null().to_pylist())
            for rows in table_batches(folder, shard, "documents", ["text"], chosen):
                texts = rows["text"].to_pylist()
                openings.update(text[:_MOST_QUOTED] for text in texts if len(text) >= _FEWEST_QUOTED)
    for doc_id, content in _rejects(folder, shards, set(ids), openings):
        found.add(doc_id)
        hashes.add(content)
    for name in (name for name in (*ids, *keys) if name not in found):
        log.warning("%s holds no document %r.", folder, name)
    return hashes


def _rejects(
    folder: OutputFolder, shards: Sequence[StoredShard], ids: Set[str], openings: Set[str]
) -> Iterator[tuple[str, bytes]]:
    for rows in (rows for shard in shards for rows in table_batches(folder, shard, "rejects")):
        columns = rows["doc_id"], rows["excerpt"], reject_hashes(columns_of(rows))["content"]
        for doc_id, excerpt, content in zip(*(column.to_pylist() for column in columns), strict=True):
            if doc_id in ids or any(opening in excerpt for opening in openings):
                yield doc_id, content
