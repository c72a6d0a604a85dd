"""Texts in, rows of annotated sentences out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.model.columns import sentence_columns
from tagmill.model.errors import InputError
from tagmill.model.folder import load_model
from tagmill.model.runtime.tagger import Tagging, WindowTagger
from tagmill.model.selection import ChosenModel
from tagmill.model.stopwatch import Stopwatch
from tagmill.model.text.tokenizer import tokenize


class Sentences(NamedTuple):
    rows: pa.RecordBatch
    texts: np.ndarray  # which text each row came from
    lengths: np.ndarray  # how many tokens each row has


class Annotator:
    """Runs the tokenizer and any number of models. Threads may share one."""

    def __init__(self, models: Sequence[ChosenModel]) -> None:
        self._taggers = []
        for chosen in models:
            model = load_model(chosen.folder)
            if model.manifest.hash != chosen.hash:
                raise InputError(f"{chosen.folder}: the model changed during the run. Run again.")
            self._taggers.append(WindowTagger(model, chosen.tasks))

    def annotate(self, texts: Sequence[str], watch: Stopwatch | None = None) -> Iterator[Sentences]:
        """Yield the texts' sentences in order, in batches of bounded size."""
        watch = watch or Stopwatch()
        tokens = tokenize(texts)
        origins = tokens.characters.origins
        text_of = origins.searchsorted(tokens.starts[tokens.bounds[:-1]], "right") - 1
        numbers = (np.arange(len(text_of)) - text_of.searchsorted(text_of)).astype(np.int32)
        done = 0
        watch.lap("tokenize")
        for part in tokens.parts():
            taggings: dict[str, Tagging] = {}
            for tagger in self._taggers:
                taggings |= tagger.tag(part, watch)
            run = slice(done, done := done + len(part.bounds) - 1)
            rows = sentence_columns(part, origins[text_of[run]], numbers[run], taggings)
            watch.lap("columns")
            yield Sentences(rows, text_of[run], np.diff(part.bounds))
