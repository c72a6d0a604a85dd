"""A stored shard's rows, read a batch at a time."""

import json
from collections.abc import Container, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tagmill.model.annotations.arrays import as_arrow
from tagmill.model.annotations.schema import METADATA_KEY
from tagmill.model.base.errors import TagmillError
from tagmill.pipelines.sources.layout import DamagedFileError
from tagmill.pipelines.sources.streams.compression import reporting_damage
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.snapshot import StoredShard, published_name

_BATCH_ROWS = 8192


def table_batches(
    folder: OutputFolder,
    shard: StoredShard,
    table: str,
    columns: list[str] | None = None,
    keys: Container[str] | None = None,
) -> Iterator[pa.RecordBatch]:
    """With `keys`, yield only those documents' rows, and decode no row group that has none."""
    if table not in shard.files:
        return
    try:
        with folder.open_table(shard, table) as file, reporting_damage(pa.ArrowException):
            parquet = pq.ParquetFile(file)
            for group in range(
                parquet.num_row_groups
            ):  # Arrow would read ahead through all that it is given.
                batches = parquet.iter_batches(_BATCH_ROWS, [group], columns, use_threads=False)
                if keys is None:
                    yield from batches
                    continue
                stored = parquet.read_row_group(group, ["doc_key"], use_threads=False)["doc_key"]
                is_wanted = _are_among(stored.combine_chunks(), keys)
                for batch in batches if is_wanted.any() else ():
                    here, is_wanted = np.split(is_wanted, [len(batch)])
                    yield batch if here.all() else batch.take(as_arrow(np.flatnonzero(here)))
    except DamagedFileError as error:
        name = published_name(table, shard.files[table].stem)
        raise TagmillError(f"{folder}/{name}: {error}. Run the job again to redo it.") from None


def _are_among(column: pa.Array, keys: Container[str]) -> np.ndarray:
    encoded = column.dictionary_encode()
    return np.array([key in keys for key in encoded.dictionary.to_pylist()], bool)[encoded.indices.to_numpy()]


def footer_of(folder: OutputFolder, name: str) -> pq.FileMetaData | None:
    """Return None if the file is missing, or has no sound footer of tagmill's."""
    try:
        with folder.open(name) as file, reporting_damage(pa.ArrowException):
            footer = pq.read_metadata(file)
    except (FileNotFoundError, DamagedFileError):
        return None
    return footer if METADATA_KEY.encode() in (footer.metadata or {}) else None


def stamp_of(footer: pq.FileMetaData) -> dict[str, Any]:
    return dict(json.loads(footer.metadata[METADATA_KEY.encode()]))
