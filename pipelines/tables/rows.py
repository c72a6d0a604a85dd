"""Documents, rejects and annotations as Arrow rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from tagmill.model.annotations.arrays import padded_rows
from tagmill.model.stages.schema import DOCUMENTS
from tagmill.model.text.characters import well_formed
from tagmill.pipelines.sources.records import Reject, SourceDocument
from tagmill.pipelines.tables.keys import text_hashes
from tagmill.pipelines.tables.schema import FROM_DOCUMENT, REJECTS, TABLES

_AS_READ = ("doc_id", "source", "title", "published", "topics", "text", "sections", "links")


def source_columns(documents: Sequence[SourceDocument], files: Sequence[str]) -> dict[str, pa.Array]:
    """Return what the sources say of documents. `files` names the input of each."""
    values: dict[str, list[Any]] = {
        "input_file": [d.origin.input_file if d.origin else f for d, f in zip(documents, files, strict=True)],
        "metadata": [list(document.metadata.items()) for document in documents],
        **{name: [getattr(document, name) for document in documents] for name in _AS_READ},
    }
    columns = {name: _array(column, DOCUMENTS.field(name).type) for name, column in values.items()}
    return columns | {"text_hash": text_hashes(columns["text"])}


def reject_rows(rejects: Sequence[Reject], files: Sequence[str]) -> pa.RecordBatch:
    rows = [
        (r.input_file or file, r.location, r.doc_id, r.reason, r.excerpt)
        for r, file in zip(rejects, files, strict=True)
    ]
    return pa.RecordBatch.from_arrays(
        [_array(column, pa.string()) for column in zip(*rows, strict=True)], schema=REJECTS
    )


def annotation_rows(
    table: str, columns: Mapping[str, pa.Array], documents: Mapping[str, pa.Array], document_of_row: pa.Array
) -> pa.RecordBatch:
    """Put each row's document beside its own columns."""
    repeated = {new: documents[name].take(document_of_row) for name, new in FROM_DOCUMENT.items()}
    return padded_rows({**columns, **repeated}, TABLES[table], len(document_of_row))


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:
        return pa.array(_well_formed(values), kind)


def _well_formed(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_well_formed, value))
    return well_formed(value) if isinstance(value, str) else value
