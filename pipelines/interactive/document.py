"""An annotated text. It holds Arrow rows, and makes Python objects only when they are asked for.

The views are imported where they are used, so that `tagmill tag` starts without Arrow's compute functions.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

import numpy as np
import pyarrow as pa

from tagmill.model.annotations.arrays import columns_of
from tagmill.model.base.errors import InputError
from tagmill.model.stages import STAGES
from tagmill.model.stages.schema import DOCUMENTS, OUTPUTS, SENTENCE, STAGE_SPAN_COLUMNS
from tagmill.pipelines.interactive.records import Frame, Sentence, Span, Token, sentence_of, span_of
from tagmill.pipelines.interactive.texts import RowLabel

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_CHARACTERS, _SHOWN_ENTITIES, _SHOWN_SENTENCES = 60, 5, 50
_SENTENCES_AT_ONCE, _DOCUMENTS_AT_ONCE = 50, 4096
_REMEDY = "Load an annotator"
_DOCUMENT_OUTPUTS = ["language", *(output.field.name for output in OUTPUTS if output.level == "document")]
_STAGE_TABLES = {table.name: table.fields for stage in STAGES for table in stage.tables}


class Document:
    """`tokens`, `chunks`, `entities`, `frames` and `cues` gather those of all its sentences.

    So do stages' layers of spans, such as `terms`. What a stage says of the whole text is an attribute too.
    """

    def __init__(self, text: str, rows: pa.StructArray, outputs: Mapping[str, Any], label: RowLabel) -> None:
        self.text, self._rows, self._outputs, self._label = text, rows, outputs, label

    def __getattr__(self, name: str) -> Any:
        if name in STAGE_SPAN_COLUMNS:
            return self._gathered(name)
        if name in _DOCUMENT_OUTPUTS:
            return self._outputs.get(name)
        raise AttributeError(f"'Document' object has no attribute {name!r}")

    @cached_property
    def sentences(self) -> list[Sentence]:
        return list(each_sentence(self))

    @property
    def tokens(self) -> list[Token]:
        return self._gathered("tokens")

    @property
    def chunks(self) -> list[Span]:
        return self._gathered("chunks")

    @property
    def entities(self) -> list[Span]:
        return self._gathered("entities")

    @property
    def frames(self) -> list[Frame]:
        return self._gathered("frames")

    @property
    def cues(self) -> list[Span]:
        return self._gathered("cues")

    def to_arrow(self, view: str = "sentences") -> pa.Table:
        """Return a view, as `tagmill.read` would. `doc_key` is "0", and `doc_id` is null."""
        return Documents([self]).to_arrow(view)

    def to_pandas(self, view: str = "sentences") -> "pd.DataFrame":
        return Documents([self]).to_pandas(view)

    def _gathered(self, layer: str) -> list[Any]:
        """An empty list would say that the text has none."""
        if self._rows.field(layer).null_count:
            from tagmill.pipelines.tables.views import not_asked_for

            raise not_asked_for(layer, _REMEDY)
        return [item for sentence in self.sentences for item in getattr(sentence, layer)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Document) and self.text == other.text and self._rows.equals(other._rows)

    def __hash__(self) -> int:
        return hash(self.text)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled slice would carry its whole batch.
        rows = pa.RecordBatch.from_struct_array(self._rows).serialize().to_pybytes()
        return _unpickled, (self.text, rows, self._outputs, self._label)

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= _SHOWN_CHARACTERS else f"{self.text[:_SHOWN_CHARACTERS]}…"
        entities = self._rows.field("entities").flatten()
        shown = [repr(span_of(row)) for row in entities[:_SHOWN_ENTITIES].to_pylist()]
        if len(entities) > _SHOWN_ENTITIES:
            shown.append("…")
        listed = f", entities=[{', '.join(shown)}]" if shown else ""
        return f"Document({text!r}, {len(self._rows)} sentence(s){listed})"

    def _repr_html_(self) -> str:
        return _html([self])


class Documents(list[Document]):
    """A list of documents. Its slices, copies and sums are of this class too."""

    def to_arrow(self, view: str = "sentences") -> pa.Table:
        """Return a view, as `tagmill.read` would. `doc_key` is the place in this list, as a string."""
        from tagmill.pipelines.tables.views import not_asked_for, view_named

        chosen, places = view_named(view), range(len(self))
        if chosen.table == "rejects":
            raise InputError("Only an output folder has rejects. An annotator rejects no text.")
        if not self._is_asked_for(view):
            raise not_asked_for(view, _REMEDY)
        stored = (
            self._rows_of(chosen.table, places[first : first + _DOCUMENTS_AT_ONCE])
            for first in places[::_DOCUMENTS_AT_ONCE]
        )
        return pa.Table.from_batches(map(chosen.rows, stored), chosen.schema)

    def to_pandas(self, view: str = "sentences") -> "pd.DataFrame":
        """Return a view whose rows have their text's index, so that it joins with the frame of the texts."""
        import pandas as pd

        table = self.to_arrow(view)
        labels = pd.Index([d._label.label for d in self], name=self[0]._label.index_name if self else None)
        frame: pd.DataFrame = table.to_pandas()
        return frame.set_axis(labels.take(table["doc_key"].cast(pa.int64()).to_numpy()))

    def _is_asked_for(self, view: str) -> bool:
        """If it was not, an empty table would say that the texts have no such thing."""
        if view in _STAGE_TABLES:
            return not self or any(view in document._outputs for document in self)
        if view not in SENTENCE.names:
            return True
        with_rows = [document._rows for document in self if len(document._rows)]
        return not with_rows or any(rows.field(view).null_count < len(rows) for rows in with_rows)

    def _rows_of(self, table: str, places: range) -> pa.RecordBatch:
        if table in _STAGE_TABLES:
            return self._stage_rows(table, places)
        return self._document_rows(places) if table == "documents" else self._sentence_rows(places)

    def _stage_rows(self, table: str, places: range) -> pa.RecordBatch:
        from tagmill.pipelines.tables.rows import annotation_rows

        lists = pa.array(
            [self[place]._outputs.get(table) for place in places], pa.list_(_STAGE_TABLES[table])
        )
        columns = columns_of(pa.RecordBatch.from_struct_array(lists.flatten()))
        return annotation_rows(
            table, columns, columns_of(self._document_rows(places)), lists.value_parent_indices()
        )

    def _sentence_rows(self, places: range) -> pa.RecordBatch:
        each = [self[place]._rows for place in places]
        columns = dict(zip(SENTENCE.names, pa.concat_arrays(each).flatten(), strict=True))
        columns["doc_key"] = pa.array(np.repeat(places, [len(rows) for rows in each])).cast(pa.string())
        return pa.record_batch(columns)

    def _document_rows(self, places: range) -> pa.RecordBatch:
        from tagmill.pipelines.tables.keys import text_hashes

        rows = [{**self[place]._outputs, "doc_key": str(place), "text": self[place].text} for place in places]
        columns = columns_of(pa.RecordBatch.from_pylist(rows, DOCUMENTS))
        return pa.record_batch(columns | {"text_hash": text_hashes(columns["text"])})

    @overload
    def __getitem__(self, place: SupportsIndex, /) -> Document: ...

    @overload
    def __getitem__(self, place: slice, /) -> "Documents": ...

    def __getitem__(self, place: SupportsIndex | slice, /) -> "Document | Documents":
        return (
            Documents(super().__getitem__(place)) if isinstance(place, slice) else super().__getitem__(place)
        )

    def __add__(self, more: list[Document], /) -> "Documents":  # type: ignore[override]
        return Documents(super().__add__(more))

    def copy(self) -> "Documents":
        return Documents(self)

    def _repr_html_(self) -> str:
        return _html(self)


def each_sentence(document: Document) -> Iterator[Sentence]:
    """Go through a long document without keeping its objects."""
    for first in range(0, len(document._rows), _SENTENCES_AT_ONCE):
        yield from map(sentence_of, document._rows[first : first + _SENTENCES_AT_ONCE].to_pylist())


def _unpickled(text: str, rows: bytes, outputs: Mapping[str, Any], label: RowLabel) -> Document:
    batch = pa.ipc.read_record_batch(pa.py_buffer(rows), SENTENCE)
    return Document(text, batch.to_struct_array(), outputs, label)


def _html(documents: Sequence[Document]) -> str:
    from tagmill.pipelines.interactive.html import draw

    shown = list(islice(chain.from_iterable(map(each_sentence, documents)), _SHOWN_SENTENCES))
    return draw(shown, more=sum(len(document._rows) for document in documents) - len(shown))
