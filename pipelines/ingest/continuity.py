"""Which arrivals are later states of their holders, and not new files under old names (rule 2)."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tagmill.pipelines.ingest.likeness import SAMPLE_SIZE, are_versions
from tagmill.pipelines.ingest.night import Arrival, Night, TextsOf
from tagmill.pipelines.ingest.records import load

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_OVERLAPS = """
CREATE VIEW reread AS SELECT * FROM records JOIN candidates USING (source);

SELECT source, bool_or(has_id), count(*) FILTER (NOT is_repeated), bool_or(ends_unchanged) FROM (
    SELECT source, id IS NOT NULL AS has_id, is_repeated,
        ordinal = last AND (previous, hash, fields) IN (SELECT (source, hash, fields) FROM records)
            AS ends_unchanged
    FROM reread WHERE (previous, hash) IN (SELECT (source, hash) FROM records)
    UNION ALL
    SELECT f.source, has_id, false, false FROM followers f JOIN candidates USING (source)
    JOIN holders ON holders.source = previous AND holders.input = holder)
GROUP BY source
"""
_PAIRS = f"""
WITH old AS (
    SELECT *, CASE WHEN is_held THEN row_number() OVER (PARTITION BY source ORDER BY record) - 1 END AS place
    FROM records WHERE source IN (SELECT previous FROM candidates SEMI JOIN doubtful USING (source))
    QUALIFY id IS NULL OR row_number() OVER (PARTITION BY source, id ORDER BY record) = 1)
SELECT new.source, old.shard, old.doc_key, new.shard, new.doc_key
FROM reread new SEMI JOIN doubtful USING (source) JOIN old ON old.source = new.previous
    AND coalesce(hex(old.id), old.place::VARCHAR) = coalesce(hex(new.id), new.ordinal::VARCHAR)
QUALIFY row_number() OVER (PARTITION BY new.source ORDER BY new.record) <= {SAMPLE_SIZE}
"""


def compare_with_holders(
    db: "DuckDBPyConnection", night: Night, texts_of: TextsOf
) -> tuple[set[int], set[int]]:
    """Return the arrivals that continue their holders, and those among them that have been cut short."""
    holders = {holder.input: (source, holder) for source, holder in enumerate(night.holders)}
    continued = {arrival.input for arrival in night.arrivals if arrival.has_previous_bytes}
    candidates = {
        source: (arrival, *holders[arrival.previous])
        for source, arrival in enumerate(night.arrivals, len(night.holders))
        if arrival.previous is not None and not arrival.has_previous_bytes
    }
    if not candidates:
        return continued, set()
    rows = (
        (source, previous, arrival.documents - 1) for source, (arrival, previous, _) in candidates.items()
    )
    load(db, "candidates", rows, "source previous last")
    overlaps = {source: found for source, *found in db.execute(_OVERLAPS).fetchall()}
    doubtful, suspects = {}, set()
    for source, (arrival, _, holder) in candidates.items():
        with_id, unrepeated, ends_unchanged = overlaps.get(source, (False, 0, False))
        # A few short texts turn up in any two files of reviews.
        shares_much = 4 * unrepeated > min(holder.most_documents, arrival.documents) + 1
        if arrival.name != holder.name:  # It has been moved only if it is mostly the same.
            if 2 * unrepeated >= max(holder.most_documents, arrival.documents):
                continued.add(arrival.input)
        elif with_id or shares_much or holder.most_documents < 2 or not arrival.documents:
            continued.add(arrival.input)
        else:
            doubtful[source] = arrival
        if arrival.ends_broken or (arrival.ends_early and not ends_unchanged):
            suspects.add(arrival.input)
    continued |= _edited_throughout(db, doubtful, texts_of) if doubtful else set()
    return continued, continued & suspects


def _edited_throughout(
    db: "DuckDBPyConnection", doubtful: Mapping[int, Arrival], texts_of: TextsOf
) -> set[int]:
    load(db, "doubtful", zip(doubtful), "source")
    pairs = [(source, (a, b), (c, d)) for source, a, b, c, d in db.execute(_PAIRS).fetchall()]
    texts = texts_of({ref for _, *refs in pairs for ref in refs})
    by_source = defaultdict(list)
    for source, old, new in pairs:
        if old in texts:
            by_source[source].append((texts[old], texts[new]))
    return {doubtful[source].input for source, compared in by_source.items() if are_versions(compared)}
