"""Parquet tables: a user's own, and the documents that tagmill wrote."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagmill.model.annotations.schema import METADATA_KEY, SCHEMA_VERSION
from tagmill.model.base.errors import InputError
from tagmill.pipelines.sources.fields import check_fields, matching_fields
from tagmill.pipelines.sources.formats.format import Format
from tagmill.pipelines.sources.formats.stored import BLOCK_COLUMNS, blocks_of, stored_document
from tagmill.pipelines.sources.layout import Layout, NotACorpusError
from tagmill.pipelines.sources.records import (
    MAX_RECORD_BYTES,
    TOO_LARGE,
    Item,
    Notice,
    Place,
    Reject,
    SourceDocument,
    reject,
)
from tagmill.pipelines.sources.rows import RowReader
from tagmill.pipelines.sources.streams.compression import reporting_damage
from tagmill.pipelines.sources.streams.encodings import decode
from tagmill.pipelines.sources.streams.segments import Source
from tagmill.pipelines.storage import store_for

_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 256
_WORST_BATCH_BYTES = 64 << 20
# The longest value to allow for in a column that compresses no better than text does.
_LONG_VALUE_BYTES, _TEXT_COMPRESSION = 8 << 20, 20
_SHARING_ENCODINGS = {"PLAIN_DICTIONARY", "RLE_DICTIONARY", "DELTA_BYTE_ARRAY"}
_SAMPLE_ROWS = 1000


def inspect_parquet(source: Source, _is_whole: bool) -> Layout:
    with reporting_damage(pa.ArrowException):
        file = pq.ParquetFile(source.file)
    layout = source.layout
    if file.num_row_groups == 1:
        layout = replace(layout, indivisible="a Parquet file of one row group")
    stamp = (file.metadata.metadata or {}).get(METADATA_KEY.encode())
    if stamp and layout.format != "parquet":
        described = json.loads(stamp)
        if described["schema_version"] > SCHEMA_VERSION:
            raise InputError("a newer tagmill wrote it. Upgrade tagmill.")
        if described["table"] != "documents":
            raise NotACorpusError("tagmill output", "Name the output folder, or its documents/.")
        return replace(layout, format="tagmill")
    reader = RowReader(replace(source, layout=replace(layout, format="parquet")))
    schema = file.schema_arrow
    fields = dict.fromkeys([*schema.names, *reader.partitions, *_field_paths(schema)])
    check_fields("schema", fields, source.options)
    sample = islice(_rows(source), _SAMPLE_ROWS)
    return reader.with_date_order((place, reader.complete(row)) for place, row in sample)


def _field_paths(fields: Iterable[pa.Field]) -> Iterator[str]:
    """Yield the names of fields, with dotted ones for those in structs."""
    for field in fields:
        yield field.name
        if pa.types.is_struct(field.type):
            yield from (f"{field.name}.{path}" for path in _field_paths(field.type))


def read_parquet(source: Source) -> Iterator[Item]:
    reader = RowReader(source)
    with reporting_damage(pa.ArrowException):
        binary = [
            field.name for field in pq.ParquetFile(source.file).schema_arrow if _holds_bytes(field.type)
        ]
    named = {field for name in reader.names.values() for field in matching_fields(name, binary)}
    for place, stored in _rows(source):
        row = dict(reader.complete(stored))
        for name in binary:
            if name in row and name not in named and (kept := _without_binary(row[name])) != row[name]:
                row[name] = kept
                yield Notice(f'binary data in "{name}" is left out of metadata')
        for item in reader.read(row, place):
            if isinstance(item, SourceDocument) and sum(map(len, item.metadata.values())) > MAX_RECORD_BYTES:
                yield reject(place, TOO_LARGE, item.text, item.doc_id)
            else:
                yield item


def _holds_bytes(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return _holds_bytes(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _holds_bytes(kind.value_type)
    if kind.num_fields:
        return any(_holds_bytes(kind.field(number).type) for number in range(kind.num_fields))
    return "binary" in str(kind)


def _without_binary(value: object) -> object:
    """Drop bytes that are not text. Some writers store all their strings as bytes."""
    if isinstance(value, bytes):
        is_text = b"\0" not in value and decode(value, "utf-8") is not None
        return value if is_text else None
    if isinstance(value, dict):
        pairs = ((key, item, _without_binary(item)) for key, item in value.items())
        kept = {key: rest for key, item, rest in pairs if rest is not None or item is None}
        return kept if kept == value or any(rest is not None for rest in kept.values()) else None
    if isinstance(value, list | tuple):
        items = type(value)(map(_without_binary, value))
        return items if items == value or any(item is not None for item in items) else None
    return value


def read_tagmill(source: Source) -> Iterator[Item]:
    """Yield an earlier run's documents, and the rejects beside them, as that run read them."""
    folder, _, name = source.name.rpartition("/documents/")
    with reporting_damage(pa.ArrowException):
        stamp = json.loads(pq.ParquetFile(source.file).metadata.metadata[METADATA_KEY.encode()])
    # A file of documents may have been rewritten without its sentences.
    sentences = f"{stamp['annotations']}.parquet" if "annotations" in stamp else name
    rows = (row for _, row in _rows(source, ["doc_key", "sections"]))
    marked = {row["doc_key"] for row in rows if row.get("sections") is not None}
    beside = (
        _rows_beside(source, f"{folder}/sentences/{sentences}", BLOCK_COLUMNS) if folder and marked else ()
    )
    blocks = blocks_of(row for row in beside if row["doc_key"] in marked)
    for place, row in _rows(source):
        yield stored_document(row, place, blocks.get(row["doc_key"]))
    if source.start == 0 and folder:
        yield from (Reject(**row) for row in _rows_beside(source, f"{folder}/rejects/{name}"))


def _rows_beside(source: Source, name: str, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
    if stored := store_for(name).stat(name):
        with store_for(name).open(name) as file:
            whole = replace(source, file=file, size=stored.size, start=0, stop=stored.size)
            yield from (row for _, row in _rows(whole, columns))


def _rows(source: Source, columns: list[str] | None = None) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Yield the rows of the range's row groups, which count as evenly spread over the file."""
    with reporting_damage(pa.ArrowException, ValueError, OverflowError):
        file = pq.ParquetFile(source.file, pre_buffer=False, buffer_size=1 << 20)
        first = 0
        for group in range(file.num_row_groups):
            described = file.metadata.row_group(group)
            number, first = first, first + described.num_rows
            if not source.start <= source.size * group // file.num_row_groups < source.stop:
                continue
            for batch in file.iter_batches(_batch_rows(described), [group], columns, use_threads=False):
                for row in _in_microseconds(batch).to_pylist():
                    number += 1
                    yield Place(f"{number:x}", f"row {number}"), row


def _batch_rows(group: pq.RowGroupMetaData) -> int:
    """Choose how many rows to decode at once. All may share one value that the file stores only once."""
    longest_row = 1
    for column in map(group.column, range(group.num_columns)):
        if "BYTE_ARRAY" in column.physical_type and _SHARING_ENCODINGS.intersection(column.encodings):
            size = column.total_uncompressed_size
            is_like_text = size < _TEXT_COMPRESSION * column.total_compressed_size
            longest_row += min(size, _LONG_VALUE_BYTES) if is_like_text else size
    usual = _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
    return int(max(min(usual, _WORST_BATCH_BYTES // longest_row, _BATCH_ROWS), 1))


def _in_microseconds(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Python's datetime cannot hold nanoseconds."""
    for i, field in enumerate(batch.schema):
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns":
            column = batch.column(i).cast(pa.timestamp("us", field.type.tz), safe=False)
            batch = batch.set_column(i, field.name, column)
    return batch


PARQUET = Format(
    name="parquet",
    description="Parquet",
    version=2,
    matches=lambda head: head.startswith(b"PAR1"),
    inspect=inspect_parquet,
    read=read_parquet,
    is_binary=True,
    needs_seeking=True,
)
TAGMILL = Format(
    name="tagmill",
    description="its own output",
    version=1,
    read=read_tagmill,
    is_binary=True,
    needs_seeking=True,
    is_choice=False,
)
