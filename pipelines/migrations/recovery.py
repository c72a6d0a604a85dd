"""What the tables and the summaries still tell, when the snapshot or a file of the ledger has been lost."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from tagmill.pipelines.migrations.indexing import Indexing, Span, input_number
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.folder import LEDGER_FOLDER, OutputFolder, pending_name
from tagmill.pipelines.tables.reading import footer_of, stamp_of, table_batches
from tagmill.pipelines.tables.schema import TABLES, schema_id, tables_of
from tagmill.pipelines.tables.snapshot import (
    UNKNOWN_TOKENIZER,
    Input,
    Snapshot,
    StoredShard,
    TableFile,
    published_name,
)
from tagmill.pipelines.work.counts import Counts, total

_BLANK_STAMP: dict[str, Any] = {"models": [], "stages": [], "language": None, **UNKNOWN_TOKENIZER}
_OF_ONE_FILE = ("table", "schema_version", "inputs", "annotations")


class Opened(NamedTuple):
    snapshot: Snapshot
    indexings: list[Indexing]
    warnings: list[str]


def found_shard(
    folder: OutputFolder, name: str, listed: Mapping[str, StoredFile]
) -> tuple[StoredShard, dict[str, pq.FileMetaData]]:
    """Describe those of a shard's files that have a sound footer, and return the footers too."""
    files, footers, stamp = {}, {}, dict[str, Any]()
    for table in TABLES:
        stem = name if table in ("documents", "rejects") else stamp.get("annotations", name)
        published = listed.get(place := published_name(table, stem))
        file = published or folder.stat(place := pending_name(table, stem))
        if file and (footer := footer_of(folder, place)):
            stamp, footers[table] = stamp or stamp_of(footer), footer
            schema, version = schema_id(footer.schema.to_arrow_schema()), file.version if published else ""
            files[table] = TableFile(stem=stem, size=file.size, schema=schema, version=version)
    folder.check_version(stamp.get("schema_version"))
    shared = _BLANK_STAMP | {key: value for key, value in stamp.items() if key not in _OF_ONE_FILE}
    return StoredShard(name=name, files=files, stamp=shared, run=name), footers


def with_lost_ledgers(folder: OutputFolder, snapshot: Snapshot) -> Opened:
    sizes = {name: file.size for name, file in folder.files(LEDGER_FOLDER, ".ledger").items()}
    inputs, indexings = dict(snapshot.inputs), {}
    for shard in snapshot.shards:
        if sizes.get(shard.name) != shard.ledger_size:
            inputs |= {number: replace(inputs[number], readers={}) for number in shard.counts}
            indexings[shard.name] = adopt(folder, replace(shard, ledger_size=0), inputs)
    shards = [indexings[shard.name].shard if shard.name in indexings else shard for shard in snapshot.shards]
    warning = f"{folder}/{LEDGER_FOLDER}: {len(indexings):,} file(s) were missing or damaged"
    restored = replace(snapshot, inputs=inputs, shards=shards)
    return Opened(restored, list(indexings.values()), [warning] if indexings else [])


def adopt(folder: OutputFolder, shard: StoredShard, inputs: dict[int, Input]) -> Indexing:
    """Take in a shard of which only the tables are left, and add its inputs.

    Which files now have their names is unknown, so they count as superseded: nothing can replace their rows.
    """
    spans, positions = [], Counter[str]()
    for table in ("documents", "rejects"):
        batches = table_batches(folder, shard, table, ["input_file"])
        for name, rows in groupby(name for batch in batches for name in batch["input_file"].to_pylist()):
            number, count = input_number("adopted", shard.name, name), sum(1 for _ in rows)
            inputs[number] = Input(file=StoredFile(name, 0, ""), state="superseded")
            documents, rejects = (count, 0) if table == "documents" else (0, count)
            spans.append(Span(number, 0, positions[name], 0, False, documents, rejects))
            positions[name] += documents
    if set(tables_of(shard.tasks)) - {"rejects", *shard.files}:
        shard = replace(shard, stamp=shard.stamp | UNKNOWN_TOKENIZER)
    orphans = replace(total([*shard.counts.values(), shard.orphans]), written=positions.total())
    return Indexing(replace(shard, counts={span.input: Counts() for span in spans}, orphans=orphans), spans)


def summarised_files(folder: OutputFolder) -> set[str]:
    """Return the tables' files as a reader of the summaries knows them."""
    files = set[str]()
    for name in sorted(folder.names("_runs", ".json", r"\d{8}T[\d.]+Z")):
        if told := (folder.load(f"_runs/{name}.json", dict) or {}).get("files"):
            files = (files | {*told["added"], *told["rewritten"]}) - set(told["removed"])
    return files
