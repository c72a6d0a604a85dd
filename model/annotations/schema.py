"""The Arrow types of annotations. Stages add their own fields to these: see `stages/schema.py`.

Fields are only ever added, and at the end, so that stored tables can be upgraded by padding them with nulls.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa

SCHEMA_VERSION = 3
METADATA_KEY = "tagmill"  # in each Parquet file's metadata

Level = Literal["document", "sentence", "token", "entity"]


@dataclass(frozen=True)
class Output:
    """A field that a stage fills."""

    level: Level
    field: pa.Field


@dataclass(frozen=True)
class Table:
    """A table that a stage fills. Each row is stored after its document's key, id and date."""

    name: str
    fields: pa.StructType


_OFFSETS = [("start", pa.int32()), ("stop", pa.int32())]
_PLACE = [("text", pa.string()), *_OFFSETS]
SPAN = pa.struct(
    [
        ("label", pa.string()),
        *_PLACE,
        ("token_start", pa.int32()),
        ("token_stop", pa.int32()),
        ("score", pa.float32()),
    ]
)


def spans_with(*fields: pa.Field | tuple[str, pa.DataType]) -> pa.ListType:
    """Return the type of a list of spans that have these further fields."""
    return pa.list_(pa.struct([*SPAN, *fields]))


FRAME = pa.struct([("predicate", SPAN), ("arguments", spans_with())])
TIMESTAMP = pa.timestamp("us", "UTC")
TOKEN_TAGS = ("pos", "lemma", "upos", "dep")  # A task of tokens fills the field of its name, if there is one.
COLUMN_OF_TASK = {"chunk": "chunks", "ner": "entities"}  # Other tasks of spans share the map `spans`.

_FIELDS: dict[Level, list[Any]] = {
    "token": [
        *_PLACE,
        ("pos", pa.string()),
        ("lemma", pa.string()),
        ("upos", pa.string()),
        ("head", pa.int32()),
        ("dep", pa.string()),
    ],
    "entity": [*SPAN, ("name", pa.string()), ("link", pa.string())],
    "document": [
        ("doc_key", pa.string()),
        ("doc_id", pa.string()),
        ("input_file", pa.string()),
        ("source", pa.string()),
        ("title", pa.string()),
        ("published", TIMESTAMP),
        ("topics", pa.list_(pa.string())),
        ("text", pa.string()),
        ("metadata", pa.map_(pa.string(), pa.string())),
        ("text_hash", pa.string()),
        ("language", pa.string()),
        ("annotated_at", TIMESTAMP),
        ("sections", pa.list_(pa.struct([("title", pa.string()), ("level", pa.int32()), *_OFFSETS]))),
        ("links", pa.list_(pa.struct([("target", pa.string()), *_OFFSETS]))),
    ],
}


def document_schema(outputs: Sequence[Output]) -> pa.Schema:
    return _with_outputs(_FIELDS["document"], "document", outputs)


def sentence_schema(outputs: Sequence[Output]) -> pa.Schema:
    """Describe a sentence, apart from the key and the id of its document."""
    token = pa.struct(_with_outputs(_FIELDS["token"], "token", outputs))
    entity = pa.struct(_with_outputs(_FIELDS["entity"], "entity", outputs))
    fields = [
        ("sentence", pa.int32()),
        *_OFFSETS,
        ("text", pa.string()),
        ("tokens", pa.list_(token)),
        ("chunks", spans_with()),
        ("entities", pa.list_(entity)),
        ("frames", pa.list_(FRAME)),
        ("labels", pa.map_(pa.string(), pa.float32())),
        ("token_scores", pa.map_(pa.string(), pa.list_(pa.float32()))),
        ("cues", spans_with()),
        ("spans", pa.map_(pa.string(), spans_with())),
        ("document_published", TIMESTAMP),
        ("kind", pa.string()),
    ]
    return _with_outputs(fields, "sentence", outputs)


def is_span_list(kind: pa.DataType) -> bool:
    is_struct_list = pa.types.is_list(kind) and pa.types.is_struct(kind.value_type)
    return is_struct_list and set(SPAN.names) <= set(kind.value_type.names)


def _with_outputs(fields: list[Any], level: Level, outputs: Sequence[Output]) -> pa.Schema:
    by_name = {field.name: field for field in pa.schema(fields)}
    by_name |= {output.field.name: output.field for output in outputs if output.level == level}
    return pa.schema(by_name.values())
