"""Batches of documents, annotated into a shard's files."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa

from tagmill.model.annotations.arrays import as_arrow, columns_of, padded_rows
from tagmill.model.annotations.schema import TIMESTAMP
from tagmill.model.annotator import BATCH_CHARACTERS, ROW_CHARACTERS, ArrowAnnotator, document_columns
from tagmill.model.base.stopwatch import Stopwatch
from tagmill.model.runtime.backend import Backend
from tagmill.model.runtime.devices import choose_backend
from tagmill.model.runtime.selection import Selection
from tagmill.model.stages.schema import DOCUMENTS
from tagmill.model.stages.stage import Annotated
from tagmill.pipelines.engines.engine import WorkerContext
from tagmill.pipelines.sources.formats import FORMATS
from tagmill.pipelines.sources.records import Reject, SourceDocument
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.rows import annotation_rows
from tagmill.pipelines.tables.writer import TableWriter
from tagmill.pipelines.work.shards import Job
from tagmill.pipelines.work.shipping import received

_DATED_BY_REVISION = {kind.name for kind in FORMATS if kind.is_dated_by_revision}
_loading = threading.Lock()
_loaded: dict[tuple[Selection, Backend], ArrowAnnotator] = {}  # the last job's, on each device

Label = TypeVar("Label")
Kind = TypeVar("Kind", bound=SourceDocument | Reject)


@dataclass(frozen=True)
class Batch:
    documents: Sequence[SourceDocument]
    columns: dict[str, pa.Array]  # as in `source_columns`, with `doc_key` and any of the ledger's


def in_batches(records: Iterable[tuple[Label, Kind]]) -> Iterator[list[tuple[Label, Kind]]]:
    """Group records, each with a label of the caller's, into lists of bounded size."""
    batch, size = list[tuple[Label, Kind]](), 0
    for label, record in records:
        batch.append((label, record))
        size += ROW_CHARACTERS + sum(map(len, _strings(record)))
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _strings(record: SourceDocument | Reject) -> tuple[str, ...]:
    if isinstance(record, Reject):
        return record.excerpt, record.doc_id or ""
    return record.text, record.title or "", *record.topics, *record.metadata, *record.metadata.values()


class ShardAnnotator:
    """It loads the models only when it is given a document."""

    def __init__(self, job: Job, worker_context: WorkerContext) -> None:
        self._job, self.watch = job, Stopwatch()
        self._backend = choose_backend(job.device, worker_context.gpu)
        self.device = f"{self._backend.device}, {self._backend.precision}"
        self.stamp = {**job.stamp, "precision": self._backend.precision}

    def write(
        self, batches: Iterable[Batch], writers: Mapping[str, TableWriter]
    ) -> Iterator[dict[str, pa.Array]]:
        """Yield each batch's columns, with its statistics. A GPU keeps one to work on meanwhile."""
        started: deque[tuple[Batch, Iterator[Annotated]]] = deque()
        for batch in batches:
            self.watch.lap("read")
            started.append((batch, self._annotate(batch.documents)))
            if len(started) > 1 or not self._annotator.works_ahead:
                yield self._write(*started.popleft(), writers)
        yield from (self._write(*each, writers) for each in started)

    @cached_property
    def _annotator(self) -> ArrowAnnotator:
        job = self._job
        with _loading:
            if (job.selection, self._backend) not in _loaded:
                if any(selection != job.selection for selection, _ in _loaded):
                    _loaded.clear()
                with received(job, OutputFolder(job.output)) as selection:
                    _loaded[job.selection, self._backend] = ArrowAnnotator(selection, self._backend)
            self.watch.lap("load")
            return _loaded[job.selection, self._backend]

    def _annotate(self, documents: Sequence[SourceDocument]) -> Iterator[Annotated]:
        return self._annotator.annotate(
            [document.text for document in documents],
            self.watch,
            blocks=[document.blocks for document in documents],
            # The date of a revision says nothing of what a text means by "last year".
            published=[None if d.source in _DATED_BY_REVISION else d.published for d in documents],
            # The links of a web page are addresses, not titles.
            links=[(d.source == "mediawiki" and d.links) or () for d in documents],
            titles=[document.title for document in documents],
        )

    def _write(
        self, batch: Batch, parts: Iterable[Annotated], writers: Mapping[str, TableWriter]
    ) -> dict[str, pa.Array]:
        size, from_stages = len(batch.documents), []
        sentences, tokens = np.zeros((2, size), np.int32)
        for part in parts:
            of_sentence = part.tokens.text_of_sentence
            rows = annotation_rows(
                "sentences", columns_of(part.sentences), batch.columns, as_arrow(of_sentence)
            )
            writers["sentences"].write(rows)
            for table, lists in part.tables.items():
                of_row = (part.first_text + np.arange(len(lists))).repeat(lists.value_lengths().fill_null(0))
                columns = columns_of(pa.RecordBatch.from_struct_array(lists.flatten()))
                writers[table].write(annotation_rows(table, columns, batch.columns, as_arrow(of_row)))
            np.add.at(sentences, of_sentence, 1)
            np.add.at(tokens, of_sentence, np.diff(part.tokens.bounds))
            if not part.is_continued:
                from_stages.append(part.documents)
            self.watch.lap("write")
        columns = batch.columns | document_columns(from_stages)
        columns["annotated_at"] = pa.repeat(pa.scalar(self._job.started, TIMESTAMP), size)
        writers["documents"].write(padded_rows(columns, DOCUMENTS, size))
        self.watch.lap("write")
        return columns | {"sentences": as_arrow(sentences), "tokens": as_arrow(tokens)}
