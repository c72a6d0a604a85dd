"""`tagmill.read`: a view of a whole output folder, in memory."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.model.base.errors import InputError
from tagmill.pipelines.query.state import from_one_state, is_asked_for
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.reading import table_batches
from tagmill.pipelines.tables.snapshot import Snapshot
from tagmill.pipelines.tables.views import not_asked_for, view_named


def read_view(
    name: str, view_name: str, columns: Sequence[str] | None, where: pc.Expression | None
) -> pa.Table:
    """Rows and columns are chosen a batch at a time, so only the result has to fit in memory."""
    view = view_named(view_name)
    schema = view.schema
    columns = schema.names if columns is None else list(columns)
    if unknown := [column for column in columns if column not in schema.names]:
        raise InputError(f"{view_name} has no column {unknown[0]!r} (found: {', '.join(schema.names)}).")
    if not isinstance(where, pc.Expression | None):
        raise TypeError('where must be an Arrow expression, such as pyarrow.compute.field("score") > 0.5.')

    def chosen(rows: pa.Table) -> pa.Table:
        return (rows if where is None else rows.filter(where)).select(columns)

    def read(folder: OutputFolder, snapshot: Snapshot) -> pa.Table:
        if not is_asked_for(folder, snapshot, view_name):
            raise not_asked_for(view_name, "Annotate")
        parts = [chosen(schema.empty_table())]
        for shard in snapshot.shards:
            for batch in table_batches(folder, shard, view.table, view.source.names):
                parts.append(chosen(pa.table(view.rows(batch))))
        return pa.concat_tables(parts)

    return from_one_state(name, read)
