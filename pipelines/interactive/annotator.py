"""The job's annotator, for texts that a program already holds."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, overload

import numpy as np
import pyarrow as pa

from tagmill.model.annotator import BATCH_CHARACTERS, ROW_CHARACTERS, ArrowAnnotator, document_columns
from tagmill.model.base.arguments import Device, Folders, Name, Names, Tasks, check_choice
from tagmill.model.base.errors import InputError
from tagmill.model.base.ragged import bounds_of
from tagmill.model.runtime.devices import choose_backend
from tagmill.model.runtime.selection import Selection, select
from tagmill.model.stages.stage import Annotated
from tagmill.pipelines.interactive.document import Document, Documents
from tagmill.pipelines.interactive.portable import PortableSelection, portable
from tagmill.pipelines.interactive.published import Published, is_several, moments_of
from tagmill.pipelines.interactive.texts import each_text, row_labels
from tagmill.pipelines.sources.records import MAX_RECORD_BYTES
from tagmill.pipelines.storage.names import full_name
from tagmill.pipelines.work.local_copies import local_base


class Annotator:
    """Call it on a text, or on many, which is much faster. `tagmill.load` makes one; threads may share it."""

    def __init__(self, selection: Selection, device: Device = "cpu", kb: Name | None = None) -> None:
        self._selection, self._device = selection, device
        self._kb = None if kb is None else full_name(os.fspath(kb))
        self._annotator = ArrowAnnotator(selection, choose_backend(device))

    @property
    def tasks(self) -> list[str]:
        return list(self._annotator.tasks)

    @overload
    def __call__(self, texts: str, /, *, published: Published = None) -> Document: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(
        self, texts: Iterable[str | None], /, *, published: Published | Iterable[Published] = None
    ) -> Documents: ...

    def __call__(
        self, texts: str | Iterable[str | None], /, *, published: Published | Iterable[Published] = None
    ) -> Document | Documents:
        """`published` is what relative dates are resolved against: one for all texts, or one for each."""
        if isinstance(texts, str):
            return self([texts], published=published)[0]
        documents, moments, labels = Documents(), moments_of(published), row_labels(texts)
        for batch in batches_of(each_text(texts)):
            if len(dates := list(islice(moments, len(batch)))) < len(batch):
                raise InputError("published has fewer dates than there are texts. Give one, or one for each.")
            parts = list(self._annotator.annotate(batch, published=dates))
            lists = sentence_lists(parts, len(batch))
            columns = document_columns([part.documents for part in parts if not part.is_continued])
            columns |= document_columns([part.tables for part in parts])
            values = {name: column.to_pylist() for name, column in columns.items()} | {"published": dates}
            rows = lists.values
            for number, (start, stop) in enumerate(pairwise(lists.offsets.to_pylist())):
                outputs = {name: column[number] for name, column in values.items()}
                documents.append(Document(batch[number], rows[start:stop], outputs, next(labels)))
        if is_several(published) and list(islice(moments, 1)):
            raise InputError("published has more dates than there are texts. Give one, or one for each.")
        return documents

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (portable(self._selection, self._kb), self._device, self._kb)

    def __repr__(self) -> str:
        return f"Annotator({', '.join(self.tasks)} on {self._annotator.backend.device})"


def load(
    model: Folders = None,
    *,
    tasks: Tasks = None,
    device: Device = "auto",
    terms: Names | None = None,
    kb: Name | None = None,
) -> Annotator:
    """Load model folders, by default the bundled one. The arguments are those of `annotate`."""
    check_choice("device", device, Device)
    return Annotator(select(model, tasks, terms=terms, kb=local_base(kb)), device, kb)


def _unpickled(selection: PortableSelection, device: Device, kb: str | None) -> Annotator:
    return _shared(selection.on_this_machine(), device, kb)


# A pool of processes unpickles its function anew for each task.
_shared = lru_cache(maxsize=2)(Annotator)


def batches_of(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, size = list[str](), 0
    for text in texts:
        if len(text) > MAX_RECORD_BYTES:
            raise InputError(
                f"A text has {len(text):,} characters, over the limit of {MAX_RECORD_BYTES:,}. Split it."
            )
        batch.append(text)
        size += len(text) + ROW_CHARACTERS
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def sentence_lists(parts: Iterable[Annotated], texts: int, nulls: pa.Array = None) -> pa.ListArray:
    """Return a list of sentences for each text, or a null where the booleans `nulls` say so."""
    counts, rows = np.zeros(texts, np.int32), []
    for part in parts:
        np.add.at(counts, part.tokens.text_of_sentence, 1)
        rows.append(part.sentences.to_struct_array())
    return pa.ListArray.from_arrays(bounds_of(counts), pa.concat_arrays(rows), mask=nulls)
