"""One Parquet file, written in row groups of bounded size."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tagmill.pipelines.output.schema import METADATA_KEY, SCHEMA_VERSION, TABLES

_ROW_GROUP_BYTES = 8 << 20
_REPETITIVE = ("doc_key", "doc_id", "input_file", "source", "reason", "pos", "label", "key")


class TableWriter:
    """Writes one of the three tables. A file without rows still has the full schema."""

    def __init__(self, path: Path, table: str, stamp: Mapping[str, object]) -> None:
        described = {**stamp, "schema_version": SCHEMA_VERSION, "table": table}
        self._schema = TABLES[table].with_metadata({METADATA_KEY: json.dumps(described)})
        leaves = dict(leaf for field in self._schema for leaf in _leaves(field.name, field.type))
        self._writer = pq.ParquetWriter(
            path,
            self._schema,
            compression="zstd",
            compression_level=1,
            use_dictionary=[name for name in leaves if name.rpartition(".")[2] in _REPETITIVE],
            # Offsets rise in small steps.
            column_encoding={
                name: "DELTA_BINARY_PACKED" for name, kind in leaves.items() if kind == pa.int32()
            },
            write_statistics=[name for name in leaves if "." not in name and name not in ("text", "excerpt")],
            write_batch_size=1 << 14,
        )
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    def write(self, rows: pa.RecordBatch) -> None:
        self._waiting.append(rows)
        self._waiting_bytes += rows.get_total_buffer_size()
        if self._waiting_bytes >= _ROW_GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.Table.from_batches(self._waiting, self._schema))
        self._waiting, self._waiting_bytes = [], 0

    def close(self) -> None:
        self._writer.close()


def _leaves(path: str, kind: pa.DataType) -> Iterator[tuple[str, pa.DataType]]:
    """Yield the columns that Parquet stores, by the names that it gives them."""
    if pa.types.is_map(kind):
        yield from _leaves(f"{path}.key_value.key", kind.key_type)
        yield from _leaves(f"{path}.key_value.value", kind.item_type)
    elif pa.types.is_list(kind):
        yield from _leaves(f"{path}.list.element", kind.value_type)
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(f"{path}.{field.name}", field.type)
    else:
        yield path, kind
