"""The decision of a night: which documents to keep, replace and remove. It reads and writes no file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING

import pyarrow as pa

from tagmill.pipelines.ingest.continuity import compare_with_holders
from tagmill.pipelines.ingest.copies import SETTLE_COPIES
from tagmill.pipelines.ingest.followers import LEADERS, ROWS_OF_FOLLOWERS, set_followers_aside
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
        SELECT {_COLUMNS}, name, -1 AS side FROM old_ledger UNION ALL SELECT {_COLUMNS}, name, 1 FROM ledger)
    GROUP BY {_COLUMNS}, if(is_named, name, NULL) HAVING sum(side) <> 0);

SELECT shard, max(CASE
    WHEN new.name IS NULL AND old.is_named THEN 3
    WHEN new.name IS NULL AND old.is_reject OR new.name <> old.name AND old.is_named THEN 2
    ELSE 1 END)
FROM changed
LEFT JOIN (FROM old_ledger WHERE is_named OR is_reject) old USING (shard, doc_key)
LEFT JOIN (FROM ledger WHERE is_named OR is_reject) new USING (shard, doc_key)
GROUP BY shard
"""
_ROWS = f"""
CREATE TABLE changes AS SELECT {_COLUMNS}, staged_key FROM changed LEFT JOIN ledger USING (shard, doc_key);
INSERT INTO changes {ROWS_OF_FOLLOWERS};
CREATE TABLE sorted_changes AS FROM changes ORDER BY shard;
"""
_ERASED = "SELECT input, piece FROM records WHERE is_held AND NOT is_arrival AND content IN (FROM erased)"
_STORED_ROWS = "(FROM holdings WHERE NOT is_arrival)"
_CAUSES = f"""
SELECT cause, sum(documents), flatten(list(holders)) FROM (
SELECT cause, count(DISTINCT doc), list(DISTINCT holder) FROM {_STORED_ROWS} JOIN (
    FROM removals
    UNION ALL SELECT doc, 'updated' FROM documents WHERE is_late AND NOT is_new) USING (doc)
GROUP BY cause
UNION ALL
SELECT cause, count(*), [] FROM followers JOIN {LEADERS} USING (leader) JOIN removals USING (doc) GROUP BY ALL
UNION ALL
SELECT 'moved', 0, list(DISTINCT holder) FROM {_STORED_ROWS}
WHERE was_held AND NOT is_held AND doc IN (SELECT doc FROM holdings WHERE is_news IS FALSE AND is_arrival)
) causes(cause, documents, holders) GROUP BY cause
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
    rows: Iterable[tuple[str, pa.RecordBatchReader]] = ()  # of `CHANGES`, a shard at a time
    # By what became of them, the stored documents that were replaced, pruned, erased, lost or updated,
    documents: dict[str, int] = field(default_factory=dict)
    holders: dict[str, list[int]] = field(
        default_factory=dict
    )  # and the inputs that held those, or moved ones.
    erased: list[tuple[int, int]] = field(default_factory=list)  # the input and the piece of each such record


def decide(db: "DuckDBPyConnection", night: Night, texts_of: TextsOf) -> ChangeSet:
    """`db` has two views of ledger rows: `stored`, and `staged` for the shards that the run has read.

    The connection must stay open until the result's rows have been taken.
    """
    affected = find_affected(db, night)
    if not (affected or night.has_refused or any(each.previous is not None for each in night.arrivals)):
        return ChangeSet(continued=set())
    set_followers_aside(db, night, affected)
    load_records(db, night)
    continued, cut = compare_with_holders(db, night, texts_of)
    if cut:
        return ChangeSet(continued=continued, cut=cut)
    load_sources(db, night, continued)
    db.execute(SETTLE_COPIES + settle_versions(night.run, night.unique_ids))
    if night.has_refused:
        db.execute(_REFUSED)
    causes = db.execute(_CAUSES).fetchall()
    reach = {shard: Reach(how_far) for shard, how_far in db.execute(_CHANGED).fetchall()}
    return ChangeSet(
        continued=continued,
        erased=db.execute(_ERASED).fetchall() if night.erased else [],
        reach=reach,
        rows=_by_shard(db, reach),
        documents={cause: count for cause, count, _ in causes if count},
        holders={cause: holders or [] for cause, _, holders in causes},
    )


def _by_shard(db: "DuckDBPyConnection", shards: Iterable[str]) -> Iterator[tuple[str, pa.RecordBatchReader]]:
    db.execute(_ROWS)
    for shard in shards:
        db.execute("SET VARIABLE shard = ?", [shard])
        rows = db.sql("FROM sorted_changes WHERE shard = getvariable('shard')")
        yield shard, rows.to_arrow_reader(1 << 16).cast(CHANGES)
