"""Texts in, Arrow rows out: the language and the tokenizer, then the models, then the stages."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.model.annotations.arrays import as_arrow, columns_of, padded_rows, with_item_field
from tagmill.model.annotations.columns import layer_columns
from tagmill.model.annotations.layers import Layer
from tagmill.model.annotations.schema import TIMESTAMP
from tagmill.model.base.errors import InputError, TagmillError
from tagmill.model.base.stopwatch import Stopwatch
from tagmill.model.runtime.backend import FAST_PATH, Backend
from tagmill.model.runtime.preparing import prepare_together
from tagmill.model.runtime.selection import Selection, called_models
from tagmill.model.stages.language import language_of
from tagmill.model.stages.schema import SENTENCE
from tagmill.model.stages.sentence_kinds import Blocks, sentence_kinds
from tagmill.model.stages.stage import Annotated, PageLinks, Stage
from tagmill.model.stored.folder import Model, load_model
from tagmill.model.stored.selection import ChosenModel
from tagmill.model.text.tokenizer import PART_TOKENS, Tokens, tokenize

# After running out of memory, batches are halved from this share of the size that failed.
_SAFE_SHARE = 0.75
BATCH_CHARACTERS = 600_000  # Give the annotator about so many at a time, which make one part.
ROW_CHARACTERS = 100  # What a text weighs beside its characters, so that empty ones fill a batch too.
_PARTS_AHEAD = 2  # keeps a GPU busy while the last part is written
_NESTED_IN = {"token": "tokens", "entity": "entities"}

Layers = list[tuple[Tokens, dict[str, Layer]]]  # of a part, or of its halves if memory ran out


class _Whole(NamedTuple):
    """Texts, with the columns that are found before they are cut into parts."""

    texts: Sequence[str]
    published: pa.TimestampArray
    documents: dict[str, pa.Array]
    sentences: dict[str, pa.Array]
    links: Sequence[PageLinks]
    titles: Sequence[str | None]


class _Part(NamedTuple):
    texts: slice
    is_continued: bool
    first_sentence: int  # among all that were tokenized together
    tokens: Tokens


class ArrowAnnotator:
    """Threads may share one."""

    def __init__(self, selection: Selection, backend: Backend = FAST_PATH) -> None:
        self.backend, self.tasks, self._language = backend, selection.tasks, selection.language
        self._taggers = prepare_together(
            [(_load(chosen), chosen.tasks) for chosen in selection.models], backend
        )
        self._stages = [chosen.load() for chosen in selection.stages]
        self._called = {
            stage.name: ArrowAnnotator(Selection(called_models(type(stage))), backend).tag
            for stage in self._stages
            if stage.calls
        }
        self._cuts_documents = not any(stage.needs_whole_documents or stage.tables for stage in self._stages)
        self._too_many_tokens = math.inf
        self._device_thread = None if backend is FAST_PATH else ThreadPoolExecutor(1)

    @property
    def works_ahead(self) -> bool:
        """Tell whether tagging goes on while the caller does something else."""
        return self._device_thread is not None

    def annotate(
        self,
        texts: Sequence[str],
        watch: Stopwatch | None = None,
        blocks: Sequence[Blocks | None] = (),
        published: Sequence[datetime | None] = (),
        links: Sequence[PageLinks] = (),
        titles: Sequence[str | None] = (),
    ) -> Iterator[Annotated]:
        """Return the texts in order, in parts of bounded size. A GPU starts on them at once."""
        watch = watch or Stopwatch()
        languages = list(map(language_of, texts))
        watch.lap("language")
        tokens = tokenize(
            [text if self._wants(code) else "" for text, code in zip(texts, languages, strict=True)]
        )
        parts, text_of = list(_parts(tokens, self._cuts_documents)), tokens.text_of_sentence
        numbers = (np.arange(len(text_of)) - text_of.searchsorted(text_of)).astype(np.int32)
        moments = pa.array(published, TIMESTAMP) if published else pa.nulls(len(texts), TIMESTAMP)
        whole = _Whole(
            texts=texts,
            published=moments,
            documents={"language": pa.array(languages, pa.string())},
            sentences={
                "sentence": as_arrow(numbers),
                "kind": sentence_kinds(tokens, blocks),
                "document_published": moments.take(as_arrow(text_of)),
            },
            links=links,
            titles=titles or [None] * len(texts),
        )
        watch.lap("tokenize")
        if self._device_thread:
            tagged = self._tag_ahead(self._device_thread, parts, watch)
        else:
            tagged = (self._tag_part(part.tokens, watch) for part in parts)
        return (self._annotated(whole, *pair, watch) for pair in zip(parts, tagged, strict=True))

    def tag(self, tokens: Tokens) -> dict[str, pa.Array]:
        """Return the columns of some sentences, of which there may be none."""
        pieces = tokens.parts() if len(tokens) else [tokens]
        columns = _columns([tagged for piece in pieces for tagged in self._tag(piece, Stopwatch())])
        return columns_of(padded_rows(columns, SENTENCE, len(tokens.bounds) - 1))

    def _wants(self, language: str | None) -> bool:
        return self._language is None or language in (None, self._language)

    def _tag_ahead(
        self, thread: ThreadPoolExecutor, parts: Sequence[_Part], watch: Stopwatch
    ) -> Iterator[Layers]:
        submitted = (thread.submit(self._tag_part, part.tokens, Stopwatch()) for part in parts)
        waiting = deque(islice(submitted, _PARTS_AHEAD))

        def results() -> Iterator[Layers]:
            while waiting:
                layers = waiting.popleft().result()
                watch.lap("network")
                waiting.extend(islice(submitted, 1))
                yield layers

        return results()

    def _tag_part(self, tokens: Tokens, watch: Stopwatch) -> Layers:
        """The networks take even an uncut document in pieces."""
        pieces = [tokens] if self._cuts_documents or not len(tokens) else tokens.parts()
        return [tagged for piece in pieces for tagged in self._tag(piece, watch)]

    def _tag(self, tokens: Tokens, watch: Stopwatch) -> Layers:
        """When memory runs out, halve this batch and later ones like it."""
        if not len(tokens):
            return [(tokens, {})]
        is_one_sentence = len(tokens.bounds) == 2
        if is_one_sentence or len(tokens) < self._too_many_tokens:
            try:
                return [(tokens, {k: v for t in self._taggers for k, v in t.tag(tokens, {}, watch).items()})]
            except self.backend.out_of_memory:
                if is_one_sentence:
                    raise TagmillError(
                        f"{self.backend.device} has too little free memory for one sentence."
                    ) from None
                self._too_many_tokens = _SAFE_SHARE * len(tokens)
        # The halves are tried outside the handler, which holds on to the failed attempt's tensors.
        return [tagged for half in _halves(tokens) for tagged in self._tag(half, watch)]

    def _annotated(self, whole: _Whole, part: _Part, layers: Layers, watch: Stopwatch) -> Annotated:
        columns, rows = _columns(layers), len(part.tokens.bounds) - 1
        columns |= {name: column.slice(part.first_sentence, rows) for name, column in whole.sentences.items()}
        batch = Annotated(
            texts=whole.texts[part.texts],
            first_text=part.texts.start,
            is_continued=part.is_continued,
            published=whole.published[part.texts],
            tokens=part.tokens,
            sentences=padded_rows(columns, SENTENCE, rows),
            documents={name: column[part.texts] for name, column in whole.documents.items()},
            links=whole.links[part.texts],
            titles=whole.titles[part.texts],
        )
        watch.lap("columns")
        for stage in self._stages:
            batch = _with_outputs(replace(batch, tag=self._called.get(stage.name)), stage)
            watch.lap(stage.name)
        return batch


def document_columns(parts: Sequence[Mapping[str, pa.Array]]) -> dict[str, pa.Array]:
    """Join the `documents` of a batch's parts, those that only continue a document left out."""
    return {name: pa.concat_arrays([part[name] for part in parts]) for name in parts[0]} if parts else {}


def _columns(layers: Layers) -> dict[str, pa.Array]:
    pieces = [layer_columns(*piece) for piece in layers]
    if len(pieces) == 1:
        return pieces[0]
    return {name: pa.concat_arrays([piece[name] for piece in pieces]) for name in pieces[0]}


def _load(chosen: ChosenModel) -> Model:
    model = load_model(chosen.folder)
    if model.manifest.hash != chosen.hash:
        raise InputError(f"{chosen.folder}: the model changed during the run. Run again.")
    return model


def _parts(tokens: Tokens, may_cut: bool) -> Iterator[_Part]:
    """Group whole texts. Cut only one that is too large alone."""
    texts = len(tokens.characters.origins) - 1
    first_sentences = tokens.text_of_sentence.searchsorted(np.arange(texts + 1))
    first_tokens = tokens.bounds[first_sentences]
    first = 0
    while first < texts:
        last = max(int(first_tokens.searchsorted(first_tokens[first] + PART_TOKENS, "right")) - 1, first + 1)
        sentence = int(first_sentences[first])
        whole = tokens.part(tokens.bounds[sentence : first_sentences[last] + 1])
        for number, part in enumerate(whole.parts() if may_cut and len(whole) else [whole]):
            yield _Part(slice(first, last), number > 0, sentence, part)
            sentence += len(part.bounds) - 1
        first = last


def _halves(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """Cut between texts if there are several, as a probe may read each as a whole."""
    firsts = np.flatnonzero(np.diff(tokens.text_of_sentence)) + 1
    if not len(firsts):
        return tokens.halves()
    cut = firsts[np.abs(tokens.bounds[firsts] - len(tokens) // 2).argmin()]
    return tokens.part(tokens.bounds[: cut + 1]), tokens.part(tokens.bounds[cut:])


def _with_outputs(batch: Annotated, stage: Stage) -> Annotated:
    arrays, columns, documents = stage(batch), columns_of(batch.sentences), dict(batch.documents)
    for output in stage.outputs:
        name = output.field.name
        if output.level in _NESTED_IN:
            column = _NESTED_IN[output.level]
            columns[column] = with_item_field(columns[column], name, arrays[name])
        else:
            (documents if output.level == "document" else columns)[name] = arrays[name]
    return replace(
        batch,
        sentences=padded_rows(columns, SENTENCE, len(batch.sentences)),
        documents=documents,
        tables={**batch.tables, **{table.name: arrays[table.name] for table in stage.tables}},
    )
