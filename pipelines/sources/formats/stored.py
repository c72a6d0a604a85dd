"""Documents as their sources gave them, from the rows that tagmill wrote."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tagmill.pipelines.sources.records import Block, Link, Origin, Place, Section, SourceDocument

BLOCK_COLUMNS = ["doc_key", "kind", "start", "stop"]


def stored_document(row: Mapping[str, Any], place: Place, blocks: Sequence[Block] | None) -> SourceDocument:
    return SourceDocument(
        place=place,
        origin=Origin(row["doc_key"], row["input_file"]),
        metadata=dict(row["metadata"]),
        **{name: row[name] for name in ("source", "text", "doc_id", "title", "published", "topics")},
        sections=records_of(Section, row.get("sections")),
        links=records_of(Link, row.get("links")),
        blocks=blocks,
    )


def records_of(kind: Callable[..., Any], structs: list[dict[str, Any]] | None) -> list[Any] | None:
    return None if structs is None else [kind(**struct) for struct in structs]


def blocks_of(sentences: Iterable[Mapping[str, Any]]) -> dict[str, list[Block]]:
    """Recover what the markup said of each document from the kinds of its sentences."""
    blocks: dict[str, list[Block]] = {}
    last_kind = None
    for row in sentences:
        own, kind = blocks.setdefault(row["doc_key"], []), row["kind"]
        if kind != "prose":
            own.append(
                Block(kind, own.pop().start if own and kind == last_kind else row["start"], row["stop"])
            )
        last_kind = kind
    return blocks
