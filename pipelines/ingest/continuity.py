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

SELECT source, count(id), count(*) FILTER (NOT is_repeated), any_value(size),
    bool_or(ordinal = last AND (previous, hash, fields) IN (SELECT (source, hash, fields) FROM records))
FROM reread JOIN (SELECT source AS previous, count(*) AS size FROM records GROUP BY ALL) USING (previous)
WHERE (previous, hash) IN (SELECT (source, hash) FROM records)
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
        with_id, unrepeated, size, ends_unchanged = overlaps.get(source, (0, 0, 0, False))
        # A few short texts turn up in any two files of reviews.
        shares_much = 4 * unrepeated > min(size, arrival.documents) + 1
        had_several = holder.most_documents > 1
        if shares_much or (
            arrival.name == holder.name and (with_id or not had_several or not arrival.documents)
        ):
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
