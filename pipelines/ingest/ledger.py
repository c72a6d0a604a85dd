"""The ledger: a row for each record that an input holds, or last held. Each shard has a Parquet file of it.

A document's rows all lie in its own shard's file. They hold hashes, and no text.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagmill.pipelines.tables.folder import OutputFolder, ledger_name
from tagmill.pipelines.tables.keys import HASH_BYTES
from tagmill.pipelines.tables.snapshot import FORMAT_VERSION, StoredShard
from tagmill.pipelines.work.counts import Counts

HASH = pa.binary(HASH_BYTES)
RECORD = pa.schema(
    [
        ("shard", pa.string()),
        ("doc_key", pa.string()),
        ("input", pa.int64()),
        ("piece", pa.int64()),  # the byte at which its piece of the input starts
        ("position", pa.int64()),  # among that piece's documents
        ("run", pa.int64()),  # when the run that first read it began, in microseconds
        ("id", HASH),
        ("content", HASH),  # of the document's id and text
        ("superseded", HASH),  # of its own, if --unique-ids has let another version stand for it
        ("fields", pa.binary(8)),
        ("is_reject", pa.bool_()),
        ("is_held", pa.bool_()),
        ("is_current", pa.bool_()),  # The tables hold this very record, with its fields.
        ("is_named", pa.bool_()),  # Its input is the document's `input_file`. One row of a document is.
    ]
)
# Repeated in each row of a document, so that a summary reads no table.
STATISTICS = pa.schema([("sentences", pa.int32()), ("tokens", pa.int32()), ("language", pa.string())])
LEDGER = pa.schema([*RECORD, *STATISTICS])
_DEFAULTS = {"is_reject": False, "is_held": True, "is_current": True, "is_named": True}


def run_number(started: datetime) -> int:
    return round(started.timestamp() * 1e6)


def ledger_rows(columns: Mapping[str, pa.Array], **constants: Any) -> pa.Table:
    """Return rows of records that are held and stored, unless the constants say otherwise."""
    size, constants = len(columns["doc_key"]), _DEFAULTS | constants
    arrays = (
        columns[field.name].cast(field.type)
        if field.name in columns
        else pa.repeat(pa.scalar(constants.get(field.name), field.type), size)
        for field in LEDGER
    )
    return pa.table(list(arrays), schema=LEDGER)


def read_ledger(folder: OutputFolder, shard: str, columns: list[str] | None = None) -> pa.Table:
    with folder.open(ledger_name(shard)) as file:
        return pq.ParquetFile(file).read(columns, use_threads=False)


def with_ledger(folder: OutputFolder, shard: StoredShard, rows: pa.Table) -> StoredShard:
    """Write a shard's file of the ledger, and return the shard with the counts that follow from it."""
    rows = rows.set_column(0, "shard", pa.repeat(shard.name, len(rows)))
    with folder.temporary_file() as path:
        pq.write_table(
            rows.replace_schema_metadata({"format_version": str(FORMAT_VERSION)}),
            path,
            compression={name: "none" if rows[name].type == HASH else "zstd" for name in LEDGER.names},
            use_dictionary=["shard", "input", "piece", "run", "language"],
            column_encoding={"position": "DELTA_BINARY_PACKED"},
            write_statistics=["shard", "input", "piece", "is_held"],
        )
        size = path.stat().st_size
        folder.move_in(path, ledger_name(shard.name))
    named = rows.select(["input", "is_held", *STATISTICS.names]).filter(rows["is_named"])
    counts = {number: Counts() for number in pc.unique(rows["input"]).to_pylist()}
    orphans, orphaned_by = Counts(), set()
    for (number, is_held, language), (documents, sentences, tokens) in _sums(named).items():
        tally = counts[number] if is_held else orphans
        orphaned_by |= set() if is_held else {number}
        tally.written += documents
        tally.sentences += sentences
        tally.tokens += tokens
        if language:
            tally.languages[language] = tally.languages.get(language, 0) + documents
    return replace(shard, counts=counts, orphans=orphans, orphaned_by=sorted(orphaned_by), ledger_size=size)


def _sums(rows: pa.Table) -> dict[tuple[Any, ...], list[int]]:
    """Arrow's own grouping takes a tenth of a second to import."""
    keys = [rows[name].combine_chunks() for name in ("input", "is_held", "language")]
    group = np.zeros(len(rows), np.int64)
    for key in keys:
        encoded = key.dictionary_encode(null_encoding="encode")
        group = group * len(encoded.dictionary) + encoded.indices.to_numpy()
    _, firsts, group = np.unique(group, return_index=True, return_inverse=True)
    weights = [None, *(rows[name].fill_null(0).to_numpy() for name in ("sentences", "tokens"))]
    sums = np.stack([np.bincount(group, each) for each in weights], axis=1).astype(np.int64)
    names = zip(*(key.take(firsts).to_pylist() for key in keys), strict=True)
    return dict(zip(names, sums.tolist(), strict=True))
