"""The one function that every engine runs: read a shard, annotate it, write it, commit it."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import lru_cache

from tagmill.model.annotator import Annotator
from tagmill.model.stopwatch import Stopwatch
from tagmill.pipelines.batching import Batcher
from tagmill.pipelines.counts import Counts
from tagmill.pipelines.output.commit import Commit, CommittedPiece
from tagmill.pipelines.output.folder import OutputFolder
from tagmill.pipelines.output.schema import TABLES
from tagmill.pipelines.shards import BadPieceError, Job, Piece, Report, Shard, read_piece

_loading = threading.Lock()
_annotator = lru_cache(maxsize=1)(Annotator)


def process_shard(job: Job, shard: Shard, report: Report | None = None) -> None:
    """Leave a commit, a note of the inputs that are damaged, or both. Running twice is harmless.

    Any other failure is raised, so that the engine may try again.
    """
    folder = OutputFolder(job.output)
    try:
        _write_and_commit(job, shard, shard.pieces, folder, report)
    except BadPieceError as error:
        # One bad file must not hold back the rest of its group.
        faults = [str(error)] if len(shard.pieces) == 1 else [_fault(job, p) for p in shard.pieces]
        if not any(faults):
            raise
        folder.note_failures(shard.name, [fault for fault in faults if fault])
        if sound := [piece for piece, fault in zip(shard.pieces, faults, strict=True) if not fault]:
            _write_and_commit(job, shard, sound, folder, report)


def _write_and_commit(
    job: Job, shard: Shard, pieces: Sequence[Piece], folder: OutputFolder, report: Report | None
) -> None:
    watch = Stopwatch()
    with _loading:
        annotator = _annotator(job.models)
    watch.lap("load")
    inputs = [name for piece in pieces for name in piece.layout.origins or [piece.file.name]]
    with ExitStack() as stack:
        files = {table: stack.enter_context(folder.staged()) for table in TABLES}
        with closing(Batcher(files, {**job.stamp, "inputs": inputs}, annotator, watch)) as batcher:
            counts, passed = [Counts() for _ in pieces], 0
            for piece, tally in zip(pieces, counts, strict=True):
                for item, position in read_piece(piece, job.options):
                    tally.count_read(item)
                    if batcher.add(piece.file.name, item, tally) and report:
                        report(shard.name, (passed + min(position(), piece.stop) - piece.start) / shard.size)
                passed += piece.stop - piece.start
            batcher.finish()
        committed = [
            CommittedPiece(
                input=piece.file.name,
                size=piece.file.size,
                version=piece.file.version,
                start=piece.start,
                stop=piece.stop,
                origins=list(piece.layout.origins),
                counts=tally,
            )
            for piece, tally in zip(pieces, counts, strict=True)
        ]
        watch.lap("write")
        commit = Commit(
            name=shard.name,
            settings=job.settings,
            tasks=job.tasks,
            pieces=committed,
            seconds=dict(watch.seconds),
        )
        folder.publish(commit, files, shard.replaces)


def _fault(job: Job, piece: Piece) -> str:
    try:
        for _ in read_piece(piece, job.options):
            pass
    except BadPieceError as error:
        return str(error)
    return ""
