"""The decision of a night: which documents to keep, replace and remove. It reads and writes no file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.pipelines.ingest.continuity import compare_with_holders
from tagmill.pipelines.ingest.copies import SETTLE_COPIES
from tagmill.pipelines.ingest.ledger import RECORD
from tagmill.pipelines.ingest.night import Night, TextsOf
from tagmill.pipelines.ingest.records import find_affected, load_records, load_sources
from tagmill.pipelines.ingest.versions import settle_versions

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The new ledger rows of each key that has changed; one with no `input` if the key leaves its shard.
# In a late shard, `staged_key` names the record to annotate.
CHANGES = pa.schema([*RECORD, ("staged_key", pa.string())])

_COLUMNS = ", ".join(RECORD.names)
_REFUSED = f"""
INSERT INTO old_ledger BY NAME
SELECT *, -1 AS name FROM (SELECT {_COLUMNS} FROM staged ANTI JOIN pieces USING (shard, input, piece))
"""
_CHANGED = f"""
CREATE TABLE changed AS
SELECT DISTINCT shard, doc_key FROM (
    SELECT {_COLUMNS} FROM (
        SELECT {_COLUMNS}, -1 AS side FROM old_ledger UNION ALL SELECT {_COLUMNS}, 1 FROM ledger)
    GROUP BY ALL HAVING sum(side) <> 0);

SELECT shard, max(CASE
    WHEN new.name IS NULL AND old.is_named THEN 3
    WHEN new.name IS NULL AND old.is_reject OR new.name <> old.name AND old.is_named THEN 2
    ELSE 1 END)
FROM changed
LEFT JOIN (FROM old_ledger WHERE is_named OR is_reject) old USING (shard, doc_key)
LEFT JOIN (FROM ledger WHERE is_named OR is_reject) new USING (shard, doc_key)
GROUP BY shard
"""
_ROWS = f"SELECT {_COLUMNS}, staged_key FROM changed LEFT JOIN ledger USING (shard, doc_key) ORDER BY ALL"
_ERASED = "SELECT input, piece FROM records WHERE is_held AND NOT is_arrival AND content IN (FROM erased)"
_STORED_ROWS = "(FROM holdings WHERE NOT is_arrival)"
_CAUSES = f"""
SELECT cause, count(DISTINCT doc), list(DISTINCT holder) FROM {_STORED_ROWS} JOIN (
    FROM removals
    UNION ALL SELECT doc, 'updated' FROM documents WHERE is_late AND NOT is_new) USING (doc)
GROUP BY cause
UNION ALL
SELECT 'moved', count(DISTINCT doc), list(DISTINCT holder) FROM {_STORED_ROWS}
WHERE was_held AND NOT is_held AND doc IN (SELECT doc FROM holdings WHERE is_news IS FALSE AND is_arrival)
"""


class Reach(IntEnum):
    """How much of a shard a change makes stale."""

    NOTHING = 0
    LEDGER = 1
    DOCUMENTS = 2  # and rejects
    ALL_TABLES = 3


@dataclass(frozen=True, kw_only=True)
class ChangeSet:
    continued: set[int]  # arrivals that are later states of their holders, and take their numbers
    cut: set[int] = field(default_factory=set)  # If there are any, decide again without these arrivals.
    reach: dict[str, Reach] = field(default_factory=dict)  # by shard
    rows: Iterator[tuple[str, pa.Table]] = field(default_factory=lambda: iter(()))  # of `CHANGES`, by shard
    # By what became of them, the stored documents that were replaced, pruned, erased, lost, updated or moved,
    documents: dict[str, int] = field(default_factory=dict)
    holders: dict[str, list[int]] = field(default_factory=dict)  # and the inputs that held them.
    erased: list[tuple[int, int]] = field(default_factory=list)  # the input and the piece of each such record


def decide(db: "DuckDBPyConnection", night: Night, texts_of: TextsOf) -> ChangeSet:
    """`db` has two views of ledger rows: `stored`, and `staged` for the shards that the run has read.

    The connection must stay open until the result's rows have been taken.
    """
    is_affected = find_affected(db, night)
    if not (is_affected or night.has_refused or any(each.previous is not None for each in night.arrivals)):
        return ChangeSet(continued=set())
    load_records(db, night)
    continued, cut = compare_with_holders(db, night, texts_of)
    if cut:
        return ChangeSet(continued=continued, cut=cut)
    load_sources(db, night, continued)
    db.execute(SETTLE_COPIES + settle_versions(night.run, night.unique_ids))
    if night.has_refused:
        db.execute(_REFUSED)
    causes = db.execute(_CAUSES).fetchall()
    return ChangeSet(
        continued=continued,
        erased=db.execute(_ERASED).fetchall() if night.erased else [],
        reach={shard: Reach(reach) for shard, reach in db.execute(_CHANGED).fetchall()},
        rows=_by_shard(db),
        documents={cause: count for cause, count, _ in causes},
        holders={cause: holders or [] for cause, _, holders in causes},
    )


def _by_shard(db: "DuckDBPyConnection") -> Iterator[tuple[str, pa.Table]]:
    slices = (
        (shard.as_py(), batch.filter(pc.equal(batch["shard"], shard)))
        for batch in pa.RecordBatchReader.from_stream(db.sql(_ROWS))
        for shard in batch["shard"].unique()
    )
    for shard, parts in groupby(slices, lambda pair: pair[0]):
        yield shard, pa.Table.from_batches([rows for _, rows in parts]).cast(CHANGES).combine_chunks()
