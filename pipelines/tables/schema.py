"""The tables of an output folder: three that every run writes, and those that stages declare."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from tagmill.model.base.digests import digest
from tagmill.model.stages import STAGES
from tagmill.model.stages.schema import DOCUMENTS, SENTENCE

# What a row of a stage's table repeats from its document's, and under which name.
FROM_DOCUMENT = {"doc_key": "doc_key", "doc_id": "doc_id", "published": "document_published"}
_REPEATED = [DOCUMENTS.field(name).with_name(new) for name, new in FROM_DOCUMENT.items()]

SENTENCES = pa.schema([DOCUMENTS.field("doc_key"), DOCUMENTS.field("doc_id"), *SENTENCE])
REJECTS = pa.schema(
    [(name, pa.string()) for name in ("input_file", "location", "doc_id", "reason", "excerpt")]
)
STAGE_OF_TABLE = {table.name: stage for stage in STAGES for table in stage.tables}
# In the order of publishing, so that a new sentence never lacks its document.
TABLES = {
    "documents": DOCUMENTS,
    "rejects": REJECTS,
    "sentences": SENTENCES,
    **{table.name: pa.schema([*_REPEATED, *table.fields]) for stage in STAGES for table in stage.tables},
}


def tables_of(tasks: Iterable[str]) -> list[str]:
    """List the tables that a run with these tasks writes."""
    names = set(tasks)
    return [table for table in TABLES if table not in STAGE_OF_TABLE or STAGE_OF_TABLE[table].name in names]


def leaves(schema: Iterable[pa.Field], path: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """Yield the columns that Parquet stores, by the names that it gives them."""
    for field in schema:
        name, kind = path + field.name, field.type
        if pa.types.is_map(kind):
            yield from leaves([kind.key_field, kind.item_field], f"{name}.key_value.")
        elif pa.types.is_list(kind):
            yield from leaves([kind.value_field.with_name("element")], f"{name}.list.")
        elif pa.types.is_struct(kind):
            yield from leaves(kind, f"{name}.")
        else:
            yield name, kind


def schema_id(schema: pa.Schema) -> str:
    """A file with another than its table's is rewritten, so a new column needs no migration of its own."""
    return digest([name for name, _ in leaves(schema)])


SCHEMA_IDS = {table: schema_id(schema) for table, schema in TABLES.items()}
