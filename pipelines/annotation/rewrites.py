"""The unit of work that makes a shard from others: it applies changes, compacts, upgrades or backfills."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagmill.model.annotations.arrays import as_arrow, columns_of, padded_rows
from tagmill.model.text.characters import well_formed
from tagmill.pipelines.annotation.annotating import Batch, ShardAnnotator, in_batches
from tagmill.pipelines.engines.engine import WorkerContext
from tagmill.pipelines.ingest.change_set import Reach
from tagmill.pipelines.ingest.ledger import LEDGER, RECORD, STATISTICS, read_ledger, with_ledger
from tagmill.pipelines.ingest.sharding import Receipt
from tagmill.pipelines.ingest.staging import SPOOL, leave_receipt, receipt_of, record_batches
from tagmill.pipelines.sources.formats.stored import BLOCK_COLUMNS, blocks_of, records_of, stored_document
from tagmill.pipelines.sources.records import Block, Place, SourceDocument
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.keys import reject_hashes
from tagmill.pipelines.tables.reading import table_batches
from tagmill.pipelines.tables.rows import source_columns
from tagmill.pipelines.tables.schema import TABLES, tables_of
from tagmill.pipelines.tables.snapshot import StoredShard
from tagmill.pipelines.tables.writer import TableWriter, writing_tables
from tagmill.pipelines.work.counts import total_seconds
from tagmill.pipelines.work.lock import check_held
from tagmill.pipelines.work.shards import Job

_REACHED = {Reach.LEDGER: [], Reach.DOCUMENTS: ["documents", "rejects"]}


@dataclass(frozen=True, kw_only=True)
class Source:
    shard: StoredShard  # One with no ledger gives only the records that its changes name.
    changes: str = ""  # the name of a file of `CHANGES`


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    name: str  # of the shard that results
    sources: list[Source]
    reach: Reach
    annotates: bool
    names: dict[int, str]  # of the inputs that give their documents an `input_file`

    @property
    def size(self) -> int:
        """About how many bytes it reads. The ledger is a small share of them."""
        return 1 + sum(source.shard.size for source in self.sources) // 4 ** (Reach.ALL_TABLES - self.reach)


def process_rewrite(job: Job, rewrite: Rewrite, worker_context: WorkerContext) -> None:
    """Running twice is harmless, and a later run with the same work goes on from it."""
    folder = OutputFolder(job.output)
    with folder.noting_errors(rewrite.name):
        if not receipt_of(folder, rewrite.name):
            shard = _rewritten(job, rewrite, worker_context)
            leave_receipt(folder, job.run, rewrite.name, Receipt(shard=shard, extents=[]))


def _rewritten(job: Job, rewrite: Rewrite, worker_context: WorkerContext) -> StoredShard:
    folder, first = OutputFolder(job.output), rewrite.sources[0].shard
    shard = replace(first, name=rewrite.name, seconds=total_seconds(s.shard.seconds for s in rewrite.sources))
    annotator = ShardAnnotator(job, worker_context) if rewrite.annotates else None
    if annotator:
        shard = replace(shard, stamp=annotator.stamp, device=annotator.device, run=job.started.isoformat())
    tables = tables_of(shard.tasks) if rewrite.reach == Reach.ALL_TABLES else _REACHED[rewrite.reach]
    files = {t: file for t, file in first.files.items() if t != SPOOL and rewrite.reach < Reach.ALL_TABLES}
    stamp = {**shard.stamp, "inputs": sorted(set(rewrite.names.values()))}
    if "sentences" in files:
        stamp["annotations"] = files["sentences"].stem
    ledgers = []
    with writing_tables(folder, {table: TABLES[table] for table in tables}, stamp) as writers:
        for source in rewrite.sources:
            ledger = _changed_ledger(folder, source)
            if writers:
                ledger = _write(folder, source.shard, ledger, rewrite.names, writers, annotator)
            ledgers.append(ledger.select(LEDGER.names))
        check_held(job.output, job.run)
        files |= {table: writer.stage(folder, table, shard.name) for table, writer in writers.items()}
    seconds = dict(annotator.watch.seconds) if annotator else shard.seconds
    return with_ledger(folder, replace(shard, files=files, seconds=seconds), pa.concat_tables(ledgers))


def _changed_ledger(folder: OutputFolder, source: Source) -> pa.Table:
    """Return its rows, with the `stored_key` under which each lies in the source's tables."""
    old = read_ledger(folder, source.shard.name) if source.shard.ledger_size else LEDGER.empty_table()
    if SPOOL in source.shard.files:  # What becomes of a spooled record is in another shard's changes.
        old = old.filter(old["is_current"])
    old = old.append_column("stored_key", old["doc_key"])
    if not source.changes:
        return old
    with folder.open(source.changes) as file:
        changes = pq.ParquetFile(file).read(use_threads=False)
    new = changes.filter(changes["input"].is_valid())
    changed = _with_statistics(new, old).append_column(
        "stored_key", pc.coalesce(new["staged_key"], new["doc_key"])
    )
    return pa.concat_tables([old.filter(pc.invert(pc.is_in(old["doc_key"], changes["doc_key"]))), changed])


def _with_statistics(ledger: pa.Table, found: pa.Table) -> pa.Table:
    places = pc.index_in(ledger["doc_key"], found["doc_key"])
    columns = [*ledger.select(RECORD.names).columns, *found.select(STATISTICS.names).take(places).columns]
    return pa.table(columns, schema=LEDGER)


def _write(
    folder: OutputFolder,
    shard: StoredShard,
    ledger: pa.Table,
    names: Mapping[int, str],
    writers: Mapping[str, TableWriter],
    annotator: ShardAnnotator | None,
) -> pa.Table:
    """Write the rows that the ledger still has. Return it with their statistics."""
    rejects = set(ledger["doc_key"].filter(ledger["is_reject"]).to_pylist())
    for rows in table_batches(folder, shard, "rejects") if rejects else ():
        keys = reject_hashes(columns_of(rows))["doc_key"].to_pylist()
        writers["rejects"].write(rows.take(as_arrow(np.flatnonzero([key in rejects for key in keys]))))
    named = ledger.select(["stored_key", "doc_key", "input"]).filter(ledger["is_named"])
    documents = {
        old: (key, names.get(number)) for old, key, number in zip(*named.to_pydict().values(), strict=True)
    }
    if annotator:
        fields = pa.schema([LEDGER.field("doc_key"), *STATISTICS])
        written = annotator.write(_stored_batches(folder, shard, documents), writers)
        statistics = [padded_rows(columns, fields, len(columns["doc_key"])) for columns in written]
        return _with_statistics(ledger, pa.Table.from_batches(statistics, fields))
    for table in writers.keys() - {"rejects"} if documents else ():
        for rows in table_batches(folder, shard, table, keys=documents.keys()):
            columns = columns_of(rows)
            if table == "documents":
                stored = zip(rows["doc_key"].to_pylist(), rows["input_file"].to_pylist(), strict=True)
                columns["input_file"] = pa.array([well_formed(documents[k][1] or old) for k, old in stored])
            writers[table].write(padded_rows(columns, TABLES[table], len(rows)))
    return ledger


def _stored_batches(
    folder: OutputFolder, shard: StoredShard, documents: Mapping[str, tuple[str, str | None]]
) -> Iterator[Batch]:
    """Yield documents as their sources gave them, each under its new key and its input's name, if given."""
    marked = _stored_blocks(folder, shard, documents.keys())

    def read(row: dict[str, Any]) -> tuple[str, SourceDocument]:
        key, name = documents[row["doc_key"]]
        blocks = marked.get(row["doc_key"], records_of(Block, row.get("blocks")))
        return key, stored_document(row | {"input_file": name or row["input_file"]}, Place("", ""), blocks)

    rows = (row for batch in record_batches(folder, shard, documents.keys()) for row in _each_row(batch))
    for batch in in_batches(map(read, rows)):
        keys, sources = zip(*batch, strict=True)
        yield Batch(sources, source_columns(sources, [""] * len(sources)) | {"doc_key": pa.array(keys)})


def _stored_blocks(folder: OutputFolder, shard: StoredShard, keys: Set[str]) -> dict[str, list[Block]]:
    rows = table_batches(folder, shard, "documents", ["doc_key", "sections"], keys)
    marked = {row["doc_key"] for batch in rows for row in _each_row(batch) if row.get("sections") is not None}
    sentences = table_batches(folder, shard, "sentences", BLOCK_COLUMNS, marked) if marked else ()
    return blocks_of(row for batch in sentences for row in _each_row(batch))


def _each_row(batch: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    """Few texts are Python's at a time."""
    for first in range(0, len(batch), 64):
        yield from batch[first : first + 64].to_pylist()
