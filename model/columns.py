"""Tokens and tags as Arrow columns, built from flat arrays with no Python object per token."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from tagmill.model.runtime.decoding import find_spans
from tagmill.model.runtime.tagger import Tagging
from tagmill.model.text.characters import characters, slices
from tagmill.model.text.tokenizer import Tokens

_PLACE = [("text", pa.string()), ("start", pa.int32()), ("stop", pa.int32())]
TOKEN = pa.struct([*_PLACE, ("pos", pa.string())])
SPAN = pa.struct(
    [
        ("label", pa.string()),
        *_PLACE,
        ("token_start", pa.int32()),
        ("token_stop", pa.int32()),
        ("score", pa.float32()),
    ]
)
SPANS = pa.list_(SPAN)
SENTENCE = pa.schema(
    [
        ("sentence", pa.int32()),
        ("start", pa.int32()),
        ("stop", pa.int32()),
        ("text", pa.string()),
        ("tokens", pa.list_(TOKEN)),
        ("chunks", SPANS),
        ("entities", SPANS),
        ("frames", pa.list_(pa.struct([("predicate", SPAN), ("arguments", SPANS)]))),
        ("labels", pa.map_(pa.string(), pa.float32())),
        ("token_scores", pa.map_(pa.string(), pa.list_(pa.float32()))),
        ("cues", SPANS),
        ("spans", pa.map_(pa.string(), SPANS)),
    ]
)
_COLUMN_OF_TASK = {"chunk": "chunks", "ner": "entities"}


def sentence_columns(
    tokens: Tokens, origins: np.ndarray, numbers: np.ndarray, taggings: Mapping[str, Tagging]
) -> pa.RecordBatch:
    """Return one row a sentence. `origins` gives where each one's text starts, `numbers` its rank."""
    bounds = tokens.bounds
    token_origins = origins.repeat(np.diff(bounds))
    pos = taggings.get("pos")
    words = [
        *_places(tokens.characters.points, tokens.starts, tokens.stops, token_origins),
        _named(pos.labels, pos.tags) if pos else pa.nulls(len(tokens), pa.string()),
    ]
    first, last = tokens.starts[bounds[:-1]], tokens.stops[bounds[1:] - 1]
    text, start, stop = _places(tokens.characters.points, first, last, origins)
    columns = {"sentence": _array(numbers), "start": start, "stop": stop, "text": text}
    columns["tokens"] = _lists(bounds, words, TOKEN)

    spans = {task: _spans(tokens, origins, t) for task, t in taggings.items() if task != "pos"}
    columns |= {column: spans.pop(task) for task, column in _COLUMN_OF_TASK.items() if task in spans}
    if spans:
        columns["spans"] = _by_task(spans, len(numbers))
    arrays = [columns.get(f.name) or pa.nulls(len(numbers), f.type) for f in SENTENCE]
    return pa.RecordBatch.from_arrays(arrays, schema=SENTENCE)


def _spans(tokens: Tokens, origins: np.ndarray, tagging: Tagging) -> pa.ListArray:
    firsts, lasts = np.zeros((2, len(tokens) + 1), np.int32)
    count = find_spans(tagging.tags, firsts, lasts)
    firsts, lasts = firsts[:count], lasts[:count]
    offsets = np.searchsorted(firsts, tokens.bounds).astype(np.int32)
    counts = np.diff(offsets)
    sentence_firsts = tokens.bounds[:-1].repeat(counts)
    starts, stops = tokens.starts.take(firsts), tokens.stops.take(lasts)
    scores = tagging.probabilities
    fields = [
        _named(tagging.labels, (tagging.tags.take(firsts) - 1) >> 2),
        *_places(tokens.characters.points, starts, stops, origins.repeat(counts)),
        _array(firsts - sentence_firsts),
        _array(lasts + 1 - sentence_firsts),
        pa.nulls(count, pa.float32()) if scores is None else _array(scores.take(lasts)),
    ]
    return _lists(offsets, fields, SPAN)


def _by_task(spans: Mapping[str, pa.ListArray], sentences: int) -> pa.MapArray:
    entries = np.arange(sentences * len(spans), dtype=np.int32)
    sentence, task = np.divmod(entries, len(spans))
    items = pa.concat_arrays(list(spans.values())).take(task * sentences + sentence)
    offsets = np.arange(sentences + 1, dtype=np.int32) * len(spans)
    return pa.MapArray.from_arrays(offsets, _named(list(spans), task), items)


def _places(points: np.ndarray, starts: np.ndarray, stops: np.ndarray, origins: np.ndarray) -> list[pa.Array]:
    return [slices(points, starts, stops), _array(starts - origins), _array(stops - origins)]


def _named(names: list[str], numbers: np.ndarray) -> pa.StringArray:
    points, _, _, origins = characters(names)
    stops = origins[:-1] + np.array([len(name) for name in names], np.int32)
    return slices(points, origins.take(numbers), stops.take(numbers))


def _lists(offsets: np.ndarray, fields: list[pa.Array], kind: pa.StructType) -> pa.ListArray:
    return pa.ListArray.from_arrays(_array(offsets), pa.StructArray.from_arrays(fields, type=kind))


def _array(values: np.ndarray) -> pa.Array:
    """Wrap without `pa.array`, whose first call imports pandas if it is installed."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])
