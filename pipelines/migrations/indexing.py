"""A shard's ledger, made from its tables: for an earlier format, or after the ledger has been lost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.model.annotations.arrays import as_arrow, columns_of, padded_rows
from tagmill.model.base.digests import digest
from tagmill.pipelines.ingest.ledger import LEDGER, ledger_rows, with_ledger
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.folder import LEDGER_FOLDER, OutputFolder
from tagmill.pipelines.tables.keys import record_hashes, reject_hashes, text_hashes
from tagmill.pipelines.tables.reading import table_batches
from tagmill.pipelines.tables.schema import TABLES
from tagmill.pipelines.tables.snapshot import Input, Snapshot, StoredShard
from tagmill.pipelines.work.counts import Counts, total


class Span(NamedTuple):
    """So many of a shard's next documents, and of its next rejects, come from one piece of an input."""

    input: int
    piece: int
    first_position: int
    run: int
    is_held: bool
    documents: int
    rejects: int


@dataclass(frozen=True)
class Indexing:
    shard: StoredShard
    spans: list[Span]

    @property
    def name(self) -> str:
        return f"{digest(self.shard.name, self.spans)}-{digest(repr(self.shard.files))}"

    @property
    def size(self) -> int:
        return 1 + self.shard.size


class Opened(NamedTuple):
    snapshot: Snapshot
    indexings: list[Indexing]
    warnings: list[str]


def input_number(*identity: str) -> int:
    return int(digest(*identity)[:15], 16)


def with_lost_ledgers(folder: OutputFolder, snapshot: Snapshot) -> Opened:
    sizes = {name: file.size for name, file in folder.files(LEDGER_FOLDER, ".ledger").items()}
    inputs, indexings = dict(snapshot.inputs), {}
    for shard in snapshot.shards:
        if sizes.get(shard.name) != shard.ledger_size:
            inputs |= {number: replace(inputs[number], readers={}) for number in shard.counts}
            indexings[shard.name] = adopt(folder, replace(shard, ledger_size=0), inputs)
    shards = [indexings[shard.name].shard if shard.name in indexings else shard for shard in snapshot.shards]
    warnings = (
        [f"{folder}/{LEDGER_FOLDER}: {len(indexings):,} file(s) were missing or damaged"] if indexings else []
    )
    return Opened(replace(snapshot, inputs=inputs, shards=shards), list(indexings.values()), warnings)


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
    orphans = replace(total([*shard.counts.values(), shard.orphans]), written=positions.total())
    return Indexing(replace(shard, counts={span.input: Counts() for span in spans}, orphans=orphans), spans)


def indexed(folder: OutputFolder, indexing: Indexing) -> StoredShard:
    shard, spans = indexing.shard, indexing.spans
    sentences, tokens = _sentence_counts(folder, shard)
    ledger = [LEDGER.empty_table()]
    for rows, places in _placed(folder, shard, "documents", spans, [span.documents for span in spans]):
        columns, keys = columns_of(rows), rows["doc_key"].to_pylist()
        columns["text_hash"] = text_hashes(columns["text"])
        columns["sentences"], columns["tokens"] = (
            pa.array([each[k] for k in keys]) for each in (sentences, tokens)
        )
        ledger.append(ledger_rows(columns | record_hashes(columns) | places))
    for rows, places in _placed(folder, shard, "rejects", spans, [span.rejects for span in spans]):
        ledger.append(ledger_rows(reject_hashes(columns_of(rows)) | places, is_reject=True, is_named=False))
    return with_ledger(folder, shard, pa.concat_tables(ledger))


def _placed(
    folder: OutputFolder, shard: StoredShard, table: str, spans: Sequence[Span], sizes: Sequence[int]
) -> Iterator[tuple[pa.RecordBatch, dict[str, pa.Array]]]:
    """Yield a table's rows in today's schema, with the ledger's columns that tell where they came from."""
    bounds, described, done = (
        np.cumsum([0, *sizes]),
        np.array(spans, np.int64).reshape(-1, len(Span._fields)),
        0,
    )
    for rows in table_batches(folder, shard, table):
        numbers = np.arange(done, done := done + len(rows))
        of_row = bounds.searchsorted(numbers, "right") - 1
        places = dict(zip(Span._fields, described[of_row].T.copy(), strict=True))
        places["position"] = places["first_position"] + numbers - bounds[of_row]
        columns = {name: as_arrow(places[name]) for name in ("input", "piece", "position", "run", "is_held")}
        yield padded_rows(columns_of(rows), TABLES[table], len(rows)), columns


def _sentence_counts(folder: OutputFolder, shard: StoredShard) -> tuple[Counter[str], Counter[str]]:
    sentences, tokens = Counter[str](), Counter[str]()
    for rows in table_batches(folder, shard, "sentences", ["doc_key", "tokens.list.element.start"]):
        encoded = rows["doc_key"].dictionary_encode()
        keys, lengths = encoded.dictionary.to_pylist(), rows["tokens"].value_lengths().to_numpy()
        for tally, weights in ((sentences, None), (tokens, lengths)):
            sums = np.bincount(encoded.indices.to_numpy(), weights).astype(int)
            tally.update(dict(zip(keys, sums.tolist(), strict=True)))
    return sentences, tokens
