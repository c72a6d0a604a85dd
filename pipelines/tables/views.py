"""Flat views of the nested tables: a row for each token, span or label, beside the keys of its sentence."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.model.annotations.arrays import as_arrow, columns_of, padded_rows
from tagmill.model.base.errors import InputError
from tagmill.model.stages import STAGES
from tagmill.model.stages.schema import STAGE_SPAN_COLUMNS
from tagmill.model.stages.stage import Stage
from tagmill.pipelines.tables.schema import STAGE_OF_TABLE, TABLES

Columns = dict[str, pa.Array]

# What a view repeats from the table that it unnests.
KEYS = {
    "documents": ("doc_key", "doc_id"),
    "sentences": ("doc_key", "doc_id", "document_published", "sentence", "kind"),
}
SPAN_LAYERS = ("chunks", "entities", *STAGE_SPAN_COLUMNS)
_LABEL_TASKS = "the task hedge, sentiment or tone"


def _asking_for(stage: type[Stage]) -> str:
    return f"{stage.option}=FILE" if stage.option and not stage.default_files else f"the task {stage.name}"


# How to ask for each layer that is null otherwise, and each table that is absent.
ASKED_FOR_BY = {
    "chunks": "the task chunk",
    "entities": "the task ner",
    "frames": "the task srl",
    "labels": _LABEL_TASKS,
    "token_scores": _LABEL_TASKS,
    "cues": _LABEL_TASKS,
    "spans": "a model of your own that finds spans",
    **{
        output.field.name: _asking_for(stage)
        for stage in STAGES
        for output in stage.outputs
        if output.field.name in STAGE_SPAN_COLUMNS
    },
    **{table: _asking_for(stage) for table, stage in STAGE_OF_TABLE.items()},
}


@dataclass(frozen=True)
class View:
    table: str
    # From the table's rows to the row that each item lies in, and the items' own columns.
    unnest: Callable[[pa.RecordBatch], tuple[np.ndarray, Columns]] | None = None
    needs: tuple[str, ...] = ()

    @property
    def source(self) -> pa.Schema:
        """The columns of the table that it reads."""
        schema = TABLES[self.table]
        return pa.schema(map(schema.field, (*KEYS[self.table], *self.needs))) if self.unnest else schema

    @property
    def schema(self) -> pa.Schema:
        return self.rows(pa.RecordBatch.from_pylist([], self.source)).schema

    def rows(self, stored: pa.RecordBatch) -> pa.RecordBatch:
        """Columns and fields that the stored rows lack are null."""
        stored = padded_rows(columns_of(stored), self.source, len(stored))
        if not self.unnest:
            return stored
        parents, columns = self.unnest(stored)
        return pa.record_batch(_taken(stored, KEYS[self.table], parents) | columns)


def view_named(name: str) -> View:
    if name not in VIEWS:
        raise InputError(f"There is no view {name!r}. Choose from {', '.join(VIEWS)}.")
    return VIEWS[name]


def not_asked_for(layer: str, remedy: str) -> InputError:
    return InputError(f"No {layer} were asked for. {remedy} with {ASKED_FOR_BY[layer]}.")


def _items(lists: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return the row that each item of some lists or maps lies in, and the items."""
    if pa.types.is_map(lists.type):
        lists = lists.view(pa.list_(lists.type.field(0)))
    lengths = lists.value_lengths().fill_null(0).to_numpy()
    return np.arange(len(lists)).repeat(lengths), lists.flatten()


def _places(parents: np.ndarray) -> pa.Array:
    """Number the items of each row from 0."""
    return as_arrow((np.arange(len(parents)) - parents.searchsorted(parents)).astype(np.int32))


def _fields(structs: pa.StructArray) -> Columns:
    return dict(zip(structs.type.names, structs.flatten(), strict=True))


def _taken(rows: pa.RecordBatch | Columns, names: Iterable[str], places: np.ndarray) -> Columns:
    return {name: rows[name].take(as_arrow(places)) for name in names}


def _sentence_text(sentences: pa.RecordBatch, parents: np.ndarray) -> Columns:
    return {"sentence_text": sentences["text"].take(as_arrow(parents))}


def _tokens(sentences: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    parents, tokens = _items(sentences["tokens"])
    return parents, {"token": _places(parents), **_fields(tokens)}


def _spans(layer: str, sentences: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    parents, spans = _items(sentences[layer])
    return parents, _fields(spans) | _sentence_text(sentences, parents)


def _task_spans(sentences: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    sentence_of_task, by_task = _items(sentences["spans"])
    tasks, lists = by_task.flatten()
    task_of_span, spans = _items(lists)
    parents = sentence_of_task[task_of_span]
    return parents, {"task": tasks.take(task_of_span), **_fields(spans), **_sentence_text(sentences, parents)}


def _frames(sentences: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    """A frame's predicate has a row before its arguments, so that one with no arguments is not lost."""
    sentence_of_frame, frames = _items(sentences["frames"])
    predicates, lists = frames.flatten()
    frame_of_argument, arguments = _items(lists)
    frame_of_span = np.concatenate([np.arange(len(frames)), frame_of_argument])
    order = frame_of_span.argsort(kind="stable")
    spans = pa.concat_arrays([predicates, arguments]).take(order)
    of_frame = {"frame": _places(sentence_of_frame), "predicate": predicates.field("text")}
    parents = sentence_of_frame[frame_of_span[order]]
    columns = _taken(of_frame, of_frame, frame_of_span[order]) | _fields(spans)
    return parents, columns | _sentence_text(sentences, parents)


def _labels(sentences: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    parents, pairs = _items(sentences["labels"])
    labels, scores = pairs.flatten()
    return parents, {
        "label": labels,
        "score": scores,
        **_taken(sentences, ("text", "start", "stop"), parents),
    }


def _cues(sentences: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    """Cues are marked whatever their sentence scores, so most questions need that score too."""
    parents, columns = _spans("cues", sentences)
    scores = np.zeros(len(parents), np.float32)
    for label in columns["label"].unique():
        has_label = pc.equal(columns["label"], label).to_numpy(zero_copy_only=False)
        of_sentence = pc.map_lookup(sentences["labels"], label, "first").to_numpy(zero_copy_only=False)
        scores[has_label] = of_sentence[parents[has_label]]
    return parents, columns | {"sentence_score": as_arrow(scores)}


def _token_scores(sentences: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    sentence_of_label, by_label = _items(sentences["token_scores"])
    labels, lists = by_label.flatten()
    label_of_score, scores = _items(lists)
    parents, places = sentence_of_label[label_of_score], _places(label_of_score)
    sentence_of_token, tokens = _items(sentences["tokens"])
    token_of_score = sentence_of_token.searchsorted(parents) + places.to_numpy()
    words = _taken(_fields(tokens), ("text", "start", "stop"), token_of_score)
    return parents, {"label": labels.take(label_of_score), "token": places, **words, "score": scores}


def _sections(documents: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    parents, sections = _items(documents["sections"])
    return parents, _fields(sections)


def _links(documents: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    parents, links = _items(documents["links"])
    texts, columns = documents["text"].to_pylist(), _fields(links)
    places = zip(parents.tolist(), columns["start"].to_pylist(), columns["stop"].to_pylist(), strict=True)
    return parents, columns | {
        "text": pa.array((texts[n][start:stop] for n, start, stop in places), pa.string())
    }


def _topics(documents: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    parents, topics = _items(documents["topics"])
    return parents, {"topic": topics}


def _metadata(documents: pa.RecordBatch) -> tuple[np.ndarray, Columns]:
    parents, pairs = _items(documents["metadata"])
    return parents, dict(zip(("key", "value"), pairs.flatten(), strict=True))


VIEWS = {
    **{table: View(table) for table in TABLES},
    "tokens": View("sentences", _tokens, ("tokens",)),
    **{layer: View("sentences", partial(_spans, layer), (layer, "text")) for layer in SPAN_LAYERS},
    "spans": View("sentences", _task_spans, ("spans", "text")),
    "frames": View("sentences", _frames, ("frames", "text")),
    "labels": View("sentences", _labels, ("labels", "text", "start", "stop")),
    "cues": View("sentences", _cues, ("cues", "labels", "text")),
    "token_scores": View("sentences", _token_scores, ("token_scores", "tokens")),
    "sections": View("documents", _sections, ("sections",)),
    "links": View("documents", _links, ("links", "text")),
    "topics": View("documents", _topics, ("topics",)),
    "metadata": View("documents", _metadata, ("metadata",)),
}
