"""What identifies a record. The hashes come from a table's columns, so stored rows give the same again.

A document's key is `<a hash of the input's name>-<its place there>-<a hash of its id and text>`, as of the
run that first read it.
"""

from collections.abc import Iterator
from hashlib import blake2b, sha256
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.pipelines.sources.records import SourceDocument

HASH_BYTES = 12  # Among a billion records, the odds that any two collide are 1 in 10^11.
_FIELDS = ("doc_id", "source", "title", "published", "topics", "metadata", "sections", "links")
_NULL = "\x15"

Columns = dict[str, pa.Array]


def document_key(prefix: str, document: SourceDocument, content: bytes, fields: bytes) -> str:
    """With no id, the other fields tell today's "Thanks!" from a pruned one that lay at the same place."""
    if document.origin:  # It keeps the key that it has in another output folder.
        return document.origin.doc_key
    hashes = content[:6] + (fields[:3] if document.doc_id is None else b"")
    return f"{prefix}-{document.place.key}-{hashes.hex()}"


def text_hashes(texts: pa.StringArray) -> pa.Array:
    return pa.array([sha256(text).hexdigest() for text in _utf8(texts)], pa.string())


def record_hashes(documents: Columns) -> Columns:
    """Hash each document's id, its id and text, and its other fields. A file's name counts as no id."""
    ids = pc.if_else(pc.equal(documents["source"], "text"), None, documents["doc_id"])
    fields = _joined([documents[name] for name in _FIELDS])
    return {
        "id": pc.if_else(ids.is_valid(), _hashes(ids), None),
        "content": _hashes(_joined([documents["text_hash"], ids])),
        "fields": _hashes(fields, 8),
    }


def reject_hashes(rejects: Columns) -> Columns:
    """A reject's content is the same wherever it lies. Its key is of this very row."""
    keys = [digest.hex() for digest in _hashes(_joined(list(rejects.values()))).to_pylist()]
    content = _hashes(_joined([rejects[name] for name in ("reason", "doc_id", "excerpt")]))
    return {"doc_key": pa.array(keys, pa.string()), "content": content}


def _hashes(texts: pa.StringArray, size: int = HASH_BYTES) -> pa.Array:
    return pa.array([blake2b(text, digest_size=size).digest() for text in _utf8(texts)], pa.binary())


def _utf8(texts: pa.StringArray) -> Iterator[memoryview]:
    """Arrow's own bytes save encoding each text again."""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1].tolist()
    content = memoryview(data or b"")
    return (content[start:stop] for start, stop in pairwise(ends))


def _joined(columns: list[pa.Array]) -> pa.StringArray:
    return pc.binary_join_element_wise(*(_spelt(column).fill_null(_NULL) for column in columns), "\x1f")


def _spelt(column: pa.Array) -> pa.StringArray:
    """Write each value of any type as one string."""
    if pa.types.is_map(column.type):
        column = column.view(pa.list_(column.type.field(0)))
    if pa.types.is_list(column.type):
        lists = pa.ListArray.from_arrays(column.offsets, _spelt(column.values).fill_null(_NULL))
        return pc.binary_join(lists, "\x1e")
    if pa.types.is_struct(column.type):
        return _joined(column.flatten())
    return (column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column).cast(pa.string())
