"""The tables and flat views in DuckDB.

`tables/views.py` has the same views for Arrow, and a test holds each pair equal. They are written twice
because DuckDB reads only the columns and row groups that a query needs, and on every core, from SQL alone.
"""

from collections import defaultdict
from collections.abc import Collection
from functools import reduce

import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from tagmill.pipelines.tables.database import scan
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.schema import TABLES
from tagmill.pipelines.tables.snapshot import Snapshot
from tagmill.pipelines.tables.views import KEYS, SPAN_LAYERS, VIEWS


def _places(items: str) -> str:
    """Number a list's items from 0, beside its `unnest`."""
    return f"unnest(range(len({items})))::INTEGER"


# Each flat view's own columns, and what they are taken from.
_UNNESTED = {
    "tokens": f"place AS token, item.* FROM (SELECT *, unnest(tokens) AS item, {_places('tokens')} AS place"
    " FROM sentences)",
    **{
        layer: f'item.*, text AS sentence_text FROM (SELECT *, unnest("{layer}") AS item FROM sentences)'
        for layer in SPAN_LAYERS
    },
    "spans": """
        pair.key AS task, item.*, text AS sentence_text
        FROM (SELECT *, unnest(pair.value) AS item
            FROM (SELECT *, unnest(map_entries(spans)) AS pair FROM sentences))""",
    "frames": f"""
        place AS frame, whole.predicate.text AS predicate, item.*, text AS sentence_text
        FROM (SELECT *, unnest([whole.predicate] || whole.arguments) AS item
            FROM (SELECT *, unnest(frames) AS whole, {_places("frames")} AS place FROM sentences))""",
    "labels": """
        unnest(map_keys(labels)) AS label, unnest(map_values(labels)) AS score, text, start, stop
        FROM sentences""",
    "cues": """
        item.*, text AS sentence_text, labels[item.label] AS sentence_score
        FROM (SELECT *, unnest(cues) AS item FROM sentences)""",
    "token_scores": f"""
        pair.key AS label, place AS token, word.text, word.start, word.stop, score
        FROM (SELECT *, unnest(pair.value) AS score, unnest(tokens) AS word, {_places("pair.value")} AS place
            FROM (SELECT *, unnest(map_entries(token_scores)) AS pair FROM sentences))""",
    "sections": "item.* FROM (SELECT *, unnest(sections) AS item FROM documents)",
    "links": """
        item.*, text[item.start + 1 : item.stop] AS text
        FROM (SELECT *, unnest(links) AS item FROM documents)""",
    "topics": "unnest(topics) AS topic FROM documents",
    "metadata": "unnest(map_keys(metadata)) AS key, unnest(map_values(metadata)) AS value FROM documents",
}


def create_views(
    connection: DuckDBPyConnection, folder: OutputFolder, snapshot: Snapshot, names: Collection[str]
) -> None:
    """Create these views, and the tables that they are made from."""
    for table in dict.fromkeys(VIEWS[name].table for name in names):
        _table(connection, folder, snapshot, table).create_view(table)
    for name in names:
        if name not in TABLES:
            keys = ", ".join(KEYS[VIEWS[name].table])
            connection.execute(f'CREATE VIEW "{name}" AS SELECT {keys}, {_UNNESTED[name]}')


def _table(
    connection: DuckDBPyConnection, folder: OutputFolder, snapshot: Snapshot, table: str
) -> DuckDBPyRelation:
    """Files of one schema are scanned together. `union_by_name` would hold every file's footer in memory."""
    by_schema = defaultdict(list)
    for shard in snapshot.shards:
        if table in shard.files:
            by_schema[shard.files[table].schema].append(f"{folder}/{folder.place_of(shard, table)}")
    # Given an Arrow table in place of a stream, DuckDB would import pandas.
    today = connection.from_arrow(pa.RecordBatchReader.from_batches(TABLES[table], []).__arrow_c_stream__())
    parts = [scan(connection, names) for names in by_schema.values()] or [connection.sql("SELECT 1 LIMIT 0")]
    return reduce(DuckDBPyRelation.union, (_padded(part, today) for part in parts))


def _padded(stored: DuckDBPyRelation, today: DuckDBPyRelation) -> DuckDBPyRelation:
    """Columns that the files lack are null. So are the fields that a cast adds to a struct."""
    values = {name: f'"{name}"' for name in stored.columns}
    columns = zip(today.columns, today.types, strict=True)
    return stored.project(
        ", ".join(f'{values.get(name, "NULL")}::{kind} AS "{name}"' for name, kind in columns)
    )
