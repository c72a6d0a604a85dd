"""A shard's ledger, made from its tables: for an earlier format, or after the ledger has been lost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.model.annotations.arrays import as_arrow, columns_of, padded_rows
from tagmill.model.base.digests import digest
from tagmill.model.base.errors import TagmillError
from tagmill.pipelines.ingest.ledger import LEDGER, ledger_rows, with_ledger
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.keys import record_hashes, reject_hashes, text_hashes
from tagmill.pipelines.tables.reading import table_batches
from tagmill.pipelines.tables.schema import TABLES
from tagmill.pipelines.tables.snapshot import StoredShard


class Span(NamedTuple):
    """So many of a shard's next documents, and of its next rejects, come from one piece of an input."""

    input: int
    piece: int
    first: int  # the position of the first document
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


def input_number(*identity: str) -> int:
    return int(digest(*identity)[:15], 16)


def indexed(folder: OutputFolder, indexing: Indexing) -> StoredShard:
    try:
        return with_ledger(folder, indexing.shard, _ledger(folder, indexing.shard, indexing.spans))
    except FileNotFoundError as error:  # A preview and `erase` repair nothing.
        raise TagmillError(f"{error.filename} is missing. Run the whole job to redo it") from None


def _ledger(folder: OutputFolder, shard: StoredShard, spans: Sequence[Span]) -> pa.Table:
    tallies, ledger = _sentence_counts(folder, shard), [LEDGER.empty_table()]
    for rows, places in _placed(folder, shard, "documents", spans, [span.documents for span in spans]):
        columns, keys = columns_of(rows), rows["doc_key"].to_pylist()
        columns["text_hash"] = text_hashes(columns["text"])
        columns |= {name: pa.array([tally[key] for key in keys]) for name, tally in tallies.items()}
        ledger.append(ledger_rows(columns | record_hashes(columns) | places))
    for rows, places in _placed(folder, shard, "rejects", spans, [span.rejects for span in spans]):
        ledger.append(ledger_rows(reject_hashes(columns_of(rows)) | places, is_reject=True, is_named=False))
    return pa.concat_tables(ledger)


def _placed(
    folder: OutputFolder, shard: StoredShard, table: str, spans: Sequence[Span], sizes: Sequence[int]
) -> Iterator[tuple[pa.RecordBatch, dict[str, pa.Array]]]:
    """Yield a table's rows in today's schema, with the ledger's columns that tell where they came from."""
    bounds, done = np.cumsum([0, *sizes]), 0
    described = np.array(spans, np.int64).reshape(-1, len(Span._fields))
    for rows in table_batches(folder, shard, table):
        numbers = np.arange(done, done := done + len(rows))
        of_row = bounds.searchsorted(numbers, "right") - 1
        places = dict(zip(Span._fields, described[of_row].T.copy(), strict=True))
        places["position"] = places["first"] + numbers - bounds[of_row]
        columns = {name: as_arrow(places[name]) for name in ("input", "piece", "position", "run", "is_held")}
        yield padded_rows(columns_of(rows), TABLES[table], len(rows)), columns


def _sentence_counts(folder: OutputFolder, shard: StoredShard) -> dict[str, Counter[str]]:
    sentences, tokens = Counter[str](), Counter[str]()
    for rows in table_batches(folder, shard, "sentences", ["doc_key", "tokens.list.element.start"]):
        encoded = rows["doc_key"].dictionary_encode()
        keys, lengths = encoded.dictionary.to_pylist(), rows["tokens"].value_lengths().to_numpy()
        for tally, weights in ((sentences, None), (tokens, lengths)):
            sums = np.bincount(encoded.indices.to_numpy(), weights).astype(int)
            tally.update(dict(zip(keys, sums.tolist(), strict=True)))
    return {"sentences": sentences, "tokens": tokens}
