"""A stage is a layer that is computed, not learned. It runs in the annotator, so on every engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from tagmill.model.annotations.schema import Output, Table
from tagmill.model.text.tokenizer import Tokens

PageLinks = Sequence[tuple[str, int, int]]  # the Wikipedia title, start and stop of each link in a text


@dataclass(frozen=True, kw_only=True)
class Annotated:
    """Some whole documents, with the columns that tasks and earlier stages have filled.

    A document of over `PART_TOKENS` tokens comes alone, in parts whose cuts depend on it alone,
    unless a stage needs whole documents.
    """

    texts: Sequence[str]
    first_text: int  # the place of `texts[0]` among those that the annotator was given
    is_continued: bool  # whether the one document began in an earlier part
    published: pa.TimestampArray  # for each of `texts`; null unless it is known when it first appeared
    tokens: Tokens
    sentences: pa.RecordBatch
    documents: Mapping[str, pa.Array]  # a value for each of `texts`
    links: Sequence[PageLinks] = ()  # those of each of `texts`, or nothing at all
    titles: Sequence[str | None] = ()  # of each of `texts`
    tables: Mapping[str, pa.ListArray] = field(default_factory=dict)  # a list of rows for each of `texts`
    # Runs the tasks that the stage `calls` on sentences of its choice, and returns their columns.
    tag: Callable[[Tokens], Mapping[str, pa.Array]] | None = None


class Stage(ABC):
    """Threads may share one."""

    name: ClassVar[str]  # what --tasks calls it
    version: ClassVar[int]  # Raise it when any text would get another answer: stored rows are then redone.
    needs: ClassVar[tuple[str, ...]] = ()  # tasks, and earlier stages
    calls: ClassVar[tuple[str, ...]] = ()  # tasks of the bundled network that it runs with `Annotated.tag`
    outputs: ClassVar[tuple[Output, ...]] = ()
    tables: ClassVar[tuple[Table, ...]] = ()  # A stage with one gets whole documents.
    option: ClassVar[str | None] = None  # the option that names its files. It runs when that is given.
    default_files: ClassVar[tuple[Path, ...]] = ()  # With these, it needs no option.
    needs_whole_documents: ClassVar[bool] = False

    @staticmethod
    def read_resource(files: Sequence[Path]) -> bytes:  # noqa: ARG004
        """Check the files, and return all that workers need of them. Other bytes redo the work."""
        return b""

    @staticmethod
    def mapped_file(files: Sequence[Path]) -> Path | None:  # noqa: ARG004
        """Name a file that is too large to be the resource. Each machine gets one copy, to memory-map.

        The resource must identify its content.
        """
        return None

    @classmethod
    def load(cls, resource: bytes, file: Path | None) -> "Stage":  # noqa: ARG003
        return cls(resource)

    def __init__(self, resource: bytes) -> None:  # noqa: B027
        """Most stages have nothing to load."""

    @abstractmethod
    def __call__(self, batch: Annotated) -> Mapping[str, pa.Array]:
        """Return an array for each output, with a value for each document, sentence, token or entity.

        For each table, return an array with a list of rows for each document.
        """
