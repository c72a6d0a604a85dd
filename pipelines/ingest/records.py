"""The first step of the decision: load the records that the night can affect, and no others.

The steps work on tables of one DuckDB connection, which spills to disk what does not fit its memory.
A *source* is an input as the ledger has it (a holder), or as it has just been read (an arrival). Sources are
numbered holders first, and stored records before arriving ones, so the lower number is the earlier. The
records that stay before an append count among its arrival's.
"""

from collections.abc import Iterable, Sequence, Set
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tagmill.pipelines.ingest.night import Night

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FLAGS = "has_previous_bytes is_reinterpreted is_resettled is_whole is_derived is_bad".split()

_AFFECTED = """
CREATE VIEW arrived AS
SELECT staged.* EXCLUDE (sentences, tokens, language), source, is_reread, is_derived,
    first + position AS ordinal
FROM staged JOIN pieces USING (shard, input, piece);

CREATE TABLE affected AS
SELECT content FROM arrived GROUP BY content HAVING count(*) > 1 OR bool_or(is_reread OR NOT is_current)
UNION FROM erased
UNION SELECT content FROM stored WHERE coalesce(superseded, content) IN (SELECT content FROM arrived)
"""
_OF_RELEASED = "SELECT content FROM stored JOIN releases USING (input) WHERE is_held AND piece >= start"
_OF_TAILS = """
(SELECT content FROM stored JOIN releases USING (input) WHERE is_held AND piece < start AND NOT is_reject
QUALIFY row_number() OVER (PARTITION BY input ORDER BY piece DESC, position DESC) <= 3)
"""
_OF_REREAD_IDS = """
SELECT content FROM stored SEMI JOIN releases USING (input)
WHERE id IN (SELECT id FROM arrived WHERE is_reread)
"""
_OF_PRUNABLE = "SELECT content FROM stored SEMI JOIN prunable USING (input) WHERE NOT is_held"
_OF_LOST = "SELECT content FROM stored SEMI JOIN lost USING (shard)"
_OF_SHARED_IDS = """
SELECT content FROM (SELECT id, content FROM {} UNION ALL SELECT id, content FROM arrived)
WHERE id IS NOT NULL QUALIFY count(*) OVER (PARTITION BY id) > 1
"""
_RECORDS = """
CREATE TABLE touched AS
SELECT *, min(record) OVER (PARTITION BY shard, doc_key) AS doc,
    count(*) OVER (PARTITION BY source, hash, is_held) > 1 AS is_repeated
FROM (
    SELECT *, coalesce(superseded, content) AS hash, ordinal IS NOT NULL AS is_arrival,
        row_number() OVER (ORDER BY is_arrival, source, is_reject, is_held DESC, piece, position, doc_key)
            AS record
    FROM (
        SELECT stored.* EXCLUDE (sentences, tokens, language),
            if(is_held AND piece < start, appended, source) AS source
        FROM stored SEMI JOIN affected USING (content) JOIN holders USING (input)
        UNION ALL BY NAME
        SELECT * EXCLUDE (is_reread, is_derived) FROM arrived SEMI JOIN affected USING (content)));

CREATE VIEW records AS FROM touched WHERE NOT is_reject;
"""


def find_affected(db: "DuckDBPyConnection", night: Night) -> int:
    """Return how many texts are. If none is, every staged record is a new document as it stands."""
    pieces = [
        (
            piece.shard,
            arrival.input,
            piece.start,
            source,
            arrival.previous is not None,
            arrival.is_derived,
            first,
        )
        for source, arrival in enumerate(night.arrivals, len(night.holders))
        for piece, first in zip(
            arrival.pieces,
            accumulate((piece.documents for piece in arrival.pieces), initial=arrival.kept_documents),
            strict=False,
        )
    ]
    releases, prunable = _releases(night), _prunable(night)
    load(db, "pieces", pieces, "shard:string input piece source is_reread:bool is_derived:bool first")
    load(db, "erased", zip(night.erased), "content:binary")
    queries = [_AFFECTED]
    if releases:
        load(db, "releases", releases.items(), "input start")
        queries += [_OF_RELEASED, _OF_REREAD_IDS]
    if any(releases.values()):
        queries.append(_OF_TAILS)
    if prunable:
        load(db, "prunable", zip(prunable), "input")
        queries.append(_OF_PRUNABLE)
    load(db, "lost", zip(night.lost_shards), "shard:string")
    if night.lost_shards:
        queries.append(_OF_LOST)
    if night.unique_ids:
        compared = "stored SEMI JOIN arrived USING (id)" if night.had_unique_ids else "stored"
        queries.append(f"({_OF_SHARED_IDS.format(compared)})")
    db.execute("\nUNION ".join(queries))
    return db.execute("SELECT count(*) FROM affected").fetchall()[0][0]


def load_records(db: "DuckDBPyConnection", night: Night) -> None:
    arrivals = enumerate(night.arrivals, len(night.holders))
    appends = {arrival.previous: (source, arrival.start) for source, arrival in arrivals if arrival.start}
    rows = ((n, each.input, *appends.get(each.input, (None, 0))) for n, each in enumerate(night.holders))
    load(db, "holders", rows, "source input appended start")
    db.execute(_RECORDS)
    # What a killed run has staged is no earlier than what this one has.
    db.execute("UPDATE touched SET run = ? WHERE is_arrival", [night.run])


def load_sources(db: "DuckDBPyConnection", night: Night, continued: Set[int]) -> None:
    """Describe the sources, given the arrivals that are later states of their holders.

    `own` pairs the two. A holder no longer holds its records from the byte `released_from` on.
    """
    source_of = {holder.input: source for source, holder in enumerate(night.holders)}
    arrivals = dict(enumerate(night.arrivals, len(night.holders)))
    successors = {a.previous: source for source, a in arrivals.items() if a.input in continued}
    names = sorted({each.name for each in night.holders} | {each.name for each in night.arrivals})
    rank, releases = {name: place for place, name in enumerate(names)}, _releases(night)
    rows: list[tuple[Any, ...]] = []
    for holder in night.holders:
        own = successors.get(holder.input)
        is_prunable = holder.is_prunable if own is None else arrivals[own].is_prunable
        flags = (own is not None and getattr(arrivals[own], flag) for flag in _FLAGS)
        described = rank[holder.name], own, releases.get(holder.input), 0, is_prunable
        rows.append((source_of[holder.input], holder.input, *described, *flags))
    for source, arrival in arrivals.items():
        previous = arrival.previous if arrival.input in continued else None
        own = None if previous is None else source_of[previous]
        described = rank[arrival.name], own, None, arrival.documents, False
        number = arrival.input if previous is None else previous
        rows.append((source, number, *described, *(getattr(arrival, flag) for flag in _FLAGS)))
    flags_spelt = " ".join(f"{flag}:bool" for flag in ("is_prunable", *_FLAGS))
    load(db, "sources", rows, f"source holder name own released_from documents {flags_spelt}")


def _releases(night: Night) -> dict[int, int]:
    reread = {arrival.previous: arrival.start for arrival in night.arrivals if arrival.previous is not None}
    return {holder.input: 0 for holder in night.holders if holder.is_gone} | reread


def _prunable(night: Night) -> set[int]:
    reread = {a.previous for a in night.arrivals if a.is_prunable and a.previous is not None}
    return {holder.input for holder in night.holders if holder.is_prunable} | reread


def load(db: "DuckDBPyConnection", table: str, rows: Iterable[Sequence[Any]], columns: str) -> None:
    """Make a small table. A column is `name:type`, or an integer."""
    fields = [(name, kind or "int64") for name, _, kind in (each.partition(":") for each in columns.split())]
    values = list(zip(*rows, strict=True)) or [() for _ in fields]
    db.from_arrow(pa.table(values, schema=pa.schema(fields))).create(table)
