"""A shard's Parquet files, written in row groups of bounded size."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq
from zlib_ng import zlib_ng

from tagmill.model.annotations.schema import METADATA_KEY, SCHEMA_VERSION
from tagmill.pipelines.tables.folder import OutputFolder, pending_name
from tagmill.pipelines.tables.schema import TABLES, leaves, schema_id
from tagmill.pipelines.tables.snapshot import TableFile

_ROW_GROUP_BYTES = 16 << 20  # of Arrow's; a word is stored once a row group
_ENCODINGS = {pa.int32(): "DELTA_BINARY_PACKED"}  # Offsets rise in small steps.
_REPETITIVE = {
    "doc_key",
    "doc_id",
    "input_file",
    "source",
    "reason",
    "tokens.list.element.text",
    "lemma",
    "pos",
    "upos",
    "dep",
    "label",
    "unit",
    "key",
    "language",
    "kind",
    "annotated_at",
    "document_published",
}


class TableWriter:
    """A file without rows still has the full schema."""

    def __init__(self, path: Path, schema: pa.Schema, stamp: Mapping[str, object]) -> None:
        described = {**stamp, "schema_version": SCHEMA_VERSION}
        self.path, self.rows = path, 0
        self._schema = schema.with_metadata({METADATA_KEY: json.dumps(described)})
        columns = dict(leaves(schema))
        self._writer = pq.ParquetWriter(
            path,
            self._schema,
            compression="zstd",
            compression_level=1 if stamp["table"] in TABLES else -30,  # Others last only for the run.
            use_dictionary=[name for name in columns if {name, name.rpartition(".")[2]} & _REPETITIVE],
            column_encoding={name: _ENCODINGS[kind] for name, kind in columns.items() if kind in _ENCODINGS},
            write_statistics=[
                name for name in columns if "." not in name and name not in ("text", "text_hash", "excerpt")
            ],
            write_batch_size=1 << 16,
        )
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    def write(self, rows: pa.RecordBatch) -> None:
        if not len(rows):
            return
        self.rows += len(rows)
        self._waiting.append(rows)
        self._waiting_bytes += rows.get_total_buffer_size()
        if self._waiting_bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def stage(self, folder: OutputFolder, table: str, stem: str) -> TableFile:
        """Finish the file, and move it among the pending ones."""
        self._flush()
        self.close()
        with self.path.open("rb") as file:
            crc32, size = crc32_of(file), file.tell()
        folder.move_in(self.path, pending_name(table, stem))
        return TableFile(stem=stem, size=size, schema=schema_id(self._schema), crc32=crc32)

    def close(self) -> None:
        self._writer.close()

    def _flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.Table.from_batches(self._waiting, self._schema))
        self._waiting, self._waiting_bytes = [], 0


@contextmanager
def writing_tables(
    folder: OutputFolder, schemas: Mapping[str, pa.Schema], stamp: Mapping[str, object]
) -> Iterator[dict[str, TableWriter]]:
    """A file that has not been staged by the end of the block is deleted."""
    with ExitStack() as stack:
        writers = {}
        for table, schema in schemas.items():
            path = stack.enter_context(folder.temporary_file())
            writers[table] = TableWriter(path, schema, {**stamp, "table": table})
            stack.callback(writers[table].close)
        yield writers


def crc32_of(file: BinaryIO) -> int:
    crc32 = 0
    while data := file.read(1 << 20):
        crc32 = zlib_ng.crc32(data, crc32)
    return crc32
