"""The unit of work that reads a shard of the inputs, annotates what is not known, and stages it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from tagmill.model.annotations.arrays import as_arrow, columns_of, padded_rows
from tagmill.model.base.digests import digest
from tagmill.pipelines.annotation.annotating import Batch, ShardAnnotator, in_batches
from tagmill.pipelines.engines.engine import WorkerContext
from tagmill.pipelines.ingest.known import ERASED, KnownRecords, erased_hashes
from tagmill.pipelines.ingest.ledger import LEDGER, ledger_rows, run_number, with_ledger
from tagmill.pipelines.ingest.sharding import InputShard, Receipt, StagedExtent
from tagmill.pipelines.ingest.staging import SPOOL, SPOOL_SCHEMA, leave_receipt, receipt_of
from tagmill.pipelines.sources.records import CUT_SHORT, Record, Reject, SourceDocument
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.keys import document_key, record_hashes, reject_hashes
from tagmill.pipelines.tables.rows import reject_rows, source_columns
from tagmill.pipelines.tables.schema import TABLES, tables_of
from tagmill.pipelines.tables.snapshot import Ending, Extent, StoredShard
from tagmill.pipelines.tables.writer import TableWriter, writing_tables
from tagmill.pipelines.work.counts import total
from tagmill.pipelines.work.lock import check_held
from tagmill.pipelines.work.reading import BadPieceError, PieceRead, read_pieces
from tagmill.pipelines.work.shards import Job, Piece


def process_shard(job: Job, shard: InputShard, worker_context: WorkerContext) -> dict[str, int]:
    """Leave a receipt, a note of the inputs that are damaged, or both. Running twice is harmless.

    Any other failure is noted and raised, so that the engine may try again.
    """
    folder = OutputFolder(job.output)
    with folder.noting_errors(shard.name):
        check_held(job.output, job.run)
        receipt = receipt_of(folder, shard.name) or _stage_what_is_sound(job, shard, worker_context)
    if not receipt:
        return {}
    annotated, counters = (
        receipt.shard.totals,
        total(found.extent.counts for found in receipt.extents).counters(),
    )
    return counters | {"sentences": annotated.sentences, "tokens": annotated.tokens}


def _stage_what_is_sound(job: Job, shard: InputShard, worker_context: WorkerContext) -> Receipt | None:
    try:
        return _stage(job, shard, shard.pieces, worker_context)
    except BadPieceError as error:
        # One bad file must not hold back the rest of its group.
        faults = (
            {shard.pieces[0].file.name: str(error)} if len(shard.pieces) == 1 else _faults(job, shard.pieces)
        )
        if not faults:
            raise
    OutputFolder(job.output).note_failures(shard.name, list(faults.values()))
    sound = [piece for piece in shard.pieces if piece.file.name not in faults]
    return _stage(job, shard, sound, worker_context) if sound else None


def _stage(job: Job, shard: InputShard, pieces: Sequence[Piece], worker_context: WorkerContext) -> Receipt:
    folder, annotator = OutputFolder(job.output), ShardAnnotator(job, worker_context)
    reads = [PieceRead(piece) for piece in pieces]
    schemas = {table: TABLES[table] for table in tables_of(job.selection.tasks)} | {SPOOL: SPOOL_SCHEMA}
    inputs = list(dict.fromkeys(piece.file.name for piece in pieces))
    with writing_tables(folder, schemas, {**annotator.stamp, "inputs": inputs}) as writers:
        sorter = _Sorter(job, shard, writers)
        for columns in annotator.write(sorter.new_documents(reads, worker_context), writers):
            sorter.enter(columns)
        check_held(job.output, job.run)
        files = {t: w.stage(folder, t, shard.name) for t, w in writers.items() if w.rows or t != SPOOL}
    annotator.watch.lap("write")
    staged = StoredShard(
        name=shard.name,
        files=files,
        stamp=annotator.stamp,
        run=job.started.isoformat(),
        device=annotator.device,
        seconds=dict(annotator.watch.seconds),
    )
    staged = with_ledger(folder, staged, pa.concat_tables(sorter.ledger))
    receipt = Receipt(shard=staged, extents=[_staged_extent(read, shard) for read in reads])
    leave_receipt(folder, job.run, shard.name, receipt)
    return receipt


class _Sorter:
    """Sorts records into the erased, the rejected, the known and the new, and keeps the shard's ledger."""

    def __init__(self, job: Job, shard: InputShard, writers: Mapping[str, TableWriter]) -> None:
        folder = OutputFolder(job.output)
        self._job, self._shard, self._writers = job, shard, writers
        self._is_known, self._erased = KnownRecords(folder, job.run), erased_hashes(folder)
        self._prefixes = {name: digest(name) for name in shard.reads}
        self.ledger = [LEDGER.empty_table()]

    def new_documents(self, reads: Sequence[PieceRead], worker_context: WorkerContext) -> Iterator[Batch]:
        items = read_pieces(reads, self._job.options)
        records = (
            ((read, share), item) for read, item, share in items if isinstance(item, SourceDocument | Reject)
        )
        for batch in in_batches(records):
            if rejects := [(read, record) for (read, _), record in batch if isinstance(record, Reject)]:
                self._reject(*zip(*rejects, strict=True))
            if documents := [
                (read, record) for (read, _), record in batch if isinstance(record, SourceDocument)
            ]:
                yield from self._sort(*zip(*documents, strict=True))
            if worker_context.report:
                (_, share_read), _ = batch[-1]
                with suppress(ValueError):  # The last file has been closed.
                    worker_context.report(self._shard.name, share_read())

    def enter(self, columns: Mapping[str, pa.Array], **constants: int) -> None:
        self.ledger.append(ledger_rows(columns, run=run_number(self._job.started), **constants))

    def _sort(self, reads: Sequence[PieceRead], documents: Sequence[SourceDocument]) -> Iterator[Batch]:
        columns = source_columns(documents, [read.piece.file.name for read in reads])
        columns |= record_hashes(columns)
        contents, fields = columns["content"].to_pylist(), columns["fields"].to_pylist()
        is_kept = np.array([content not in self._erased for content in contents])
        keys, positions = list[str](), list[int]()
        for read, document, kept, *hashes in zip(
            reads, documents, is_kept.tolist(), contents, fields, strict=True
        ):
            keys.append(document_key(self._prefixes[read.piece.file.name], document, *hashes))
            positions.append(read.counts.written)
            read.counts.written += kept
            if not kept:
                read.counts.skipped[ERASED] = read.counts.skipped.get(ERASED, 0) + 1
        columns |= self._places(reads) | {
            "doc_key": pa.array(keys, pa.string()),
            "position": as_arrow(np.array(positions)),
        }
        is_known = self._is_known(columns["content"])
        if len(known := np.flatnonzero(is_kept & is_known)):
            blocks = pa.array(
                [documents[n].blocks for n in known.tolist()], SPOOL_SCHEMA.field("blocks").type
            )
            spooled = _taken(columns, known) | {"blocks": blocks}
            self._writers[SPOOL].write(padded_rows(spooled, SPOOL_SCHEMA, len(known)))
            self.enter(spooled, is_current=False, is_named=False)
        if len(new := np.flatnonzero(is_kept & ~is_known)):
            yield Batch([documents[n] for n in new.tolist()], _taken(columns, new))

    def _reject(self, reads: Sequence[PieceRead], rejects: Sequence[Reject]) -> None:
        rows = reject_rows(rejects, [read.piece.file.name for read in reads])
        columns = reject_hashes(columns_of(rows)) | self._places(reads)
        kept = np.flatnonzero([content not in self._erased for content in columns["content"].to_pylist()])
        self._writers["rejects"].write(rows.take(as_arrow(kept)))
        self.enter(_taken(columns, kept), position=0, is_reject=True, is_named=False)

    def _places(self, reads: Sequence[PieceRead]) -> dict[str, pa.Array]:
        return {
            "input": pa.array([self._shard.reads[read.piece.file.name][0] for read in reads], pa.int64()),
            "piece": pa.array([read.piece.start for read in reads], pa.int64()),
        }


def _taken(columns: Mapping[str, pa.Array], rows: np.ndarray) -> dict[str, pa.Array]:
    is_all = len(rows) == len(columns["doc_key"])
    return {name: column if is_all else column.take(as_arrow(rows)) for name, column in columns.items()}


def _staged_extent(read: PieceRead, shard: InputShard) -> StagedExtent:
    piece = read.piece
    number, identity = shard.reads[piece.file.name]
    extent = Extent(
        start=piece.start,
        stop=piece.stop,
        counts=read.counts,
        content=read.content,
        at_line_end=piece.at_line_end,
        is_open=piece.open_from is not None,
        ending="" if piece.layout.format == "tagmill" else _ending(read.last_record),
    )
    formats = [] if piece.layout.format == "tagmill" else sorted(read.formats)
    return StagedExtent(
        name=piece.file.name,
        number=number,
        identity=identity,
        extent=extent,
        formats=formats,
        was_growing=read.was_growing,
    )


def _ending(last: Record | None) -> Ending:
    """An object of JSON shows by itself that it is whole. A row of a table does not."""
    if isinstance(last, Reject):
        return "broken" if last.is_unended or last.reason.endswith(CUT_SHORT) else ""
    is_unended = isinstance(last, SourceDocument) and last.place.is_unended and last.source != "jsonl"
    return "unended" if is_unended else ""


def _faults(job: Job, pieces: Sequence[Piece]) -> dict[str, str]:
    """Read each piece alone, and say what is wrong with each file that fails."""
    faults = {}
    for piece in pieces:
        try:
            for _ in read_pieces([PieceRead(piece)], job.options):
                pass
        except BadPieceError as error:
            faults[piece.file.name] = str(error)
    return faults
