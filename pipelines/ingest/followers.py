"""A short cut for large files that are read again, deleted or pruned. It changes no result.

Where unique records arrive unchanged and in their stored order, or go together, only the three at each end
of the stretch can tell on others. The rest are left out of the decision, and follow its first record.
"""

from typing import TYPE_CHECKING

from tagmill.pipelines.ingest.night import Night
from tagmill.pipelines.ingest.records import load

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FEWEST_AFFECTED = 5000  # Fewer are decided sooner than the ledger is scanned again.

_TABLE = """
CREATE TABLE followers (content BLOB, leader BLOB, distance BIGINT, source BIGINT, holder BIGINT, has_id BOOL)
"""
# Records of one `alignment` lie in one piece before and after, and have moved by the same distance.
_FIND = """
CREATE TABLE texts AS
SELECT content, any_value(id) AS id, any_value(source) AS source, any_value(holder) AS holder,
    any_value(position) FILTER (holder IS NOT NULL) AS position,
    sum(place) + if(count(*) = 2, sum(if(holder IS NULL, position, -position)), 0) AS alignment,
    count(holder) = 1 AND bool_and(is_plain) AND CASE count(*)
        WHEN 1 THEN NOT bool_or(is_reread)
        WHEN 2 THEN bit_xor(hash(fields)) = 0 AND min(input) <> max(input)
        ELSE false END AS is_plain
FROM (
    SELECT content, id, fields, input, position, input AS holder, input IN (FROM reread_inputs) AS is_reread,
        hash(shard, input, piece, run, is_held)::HUGEINT AS place,
        is_current AND NOT is_reject AND shard NOT IN (FROM lost) AS is_plain
    FROM stored SEMI JOIN affected USING (content)
    UNION ALL BY NAME
    SELECT content, id, fields, input, position, source, hash(source, piece)::HUGEINT AS place,
        NOT is_current AND NOT is_derived AS is_plain
    FROM arrived SEMI JOIN affected USING (content))
GROUP BY content;

INSERT INTO followers
WITH plain AS MATERIALIZED (
    SELECT *, position - row_number() OVER (PARTITION BY alignment ORDER BY position) AS stretch
    FROM texts ANTI JOIN erased USING (content) ANTI JOIN (SELECT id FROM texts WHERE NOT is_plain) USING (id)
    WHERE is_plain
), stretches AS (
    SELECT alignment, stretch, arg_min(content, position) AS leader, min(position) AS first,
        max(position) AS last
    FROM plain GROUP BY ALL)
SELECT content, leader, position - first, source, holder, id IS NOT NULL
FROM plain JOIN stretches USING (alignment, stretch) WHERE position BETWEEN first + 3 AND last - 3;

DROP TABLE texts;
CREATE OR REPLACE TABLE affected AS FROM affected ANTI JOIN followers USING (content);
"""
LEADERS = "(SELECT content AS leader, doc, shard, doc_key FROM records WHERE NOT is_arrival)"
ROWS_OF_FOLLOWERS = f"""
SELECT led.* EXCLUDE (leader) REPLACE (stored.doc_key AS doc_key, led.position + distance AS position,
    stored.id AS id, stored.content AS content, stored.fields AS fields)
FROM stored JOIN followers USING (content)
JOIN (SELECT changes.*, leader FROM changes JOIN {LEADERS} USING (shard, doc_key)) led USING (leader)
"""


def set_followers_aside(db: "DuckDBPyConnection", night: Night, affected: int) -> None:
    """Stored ids that have yet to be made unique may clash anywhere."""
    db.execute(_TABLE)
    if affected >= FEWEST_AFFECTED and (night.had_unique_ids or not night.unique_ids):
        load(db, "reread_inputs", ((a.previous,) for a in night.arrivals if a.previous is not None), "input")
        db.execute(_FIND)
