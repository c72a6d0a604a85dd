"""A window model, ready to tag."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagmill.model.data.tags import legal_moves, marks_spans, tag_set
from tagmill.model.folder import Model
from tagmill.model.runtime.decoding import best_tags, padded_paths, span_probabilities, viterbi
from tagmill.model.runtime.window import WindowScorer
from tagmill.model.stopwatch import Stopwatch
from tagmill.model.text.tokenizer import Tokens

PRECISION = "int8"


@dataclass(frozen=True)
class Tagging:
    """One task's answer for a batch of tokens."""

    labels: list[str]
    tags: np.ndarray  # int32 [tokens], places in `tag_set(task, labels)`
    probabilities: np.ndarray | None  # float32 [tokens]: a span's, at its last token


class _Decoder:
    def __init__(self, model: Model, task: str, column: int) -> None:
        self.labels = model.manifest.tasks[task].labels
        self.size = len(tag_set(task, self.labels))
        # Chunks are too many to be worth it: their probabilities would add a tenth to the job.
        self.gives_probabilities = marks_spans(task) and task != "chunk"
        self._column = column
        start, moves, end = (np.where(ok, 0, -np.inf) for ok in legal_moves(task, self.labels))
        self._follows_paths = marks_spans(task)
        if model.manifest.tasks[task].likelihood == "sentence":
            start += model.weights[f"heads.for_{task}.start"]
            moves += model.weights[f"heads.for_{task}.transitions"]
            self._follows_paths = True
        self._paths = padded_paths(start, moves, end)
        self._path_odds = self._paths.exp()
        self._allowed = padded_paths(np.zeros(self.size), moves, end).start

    def decode(self, scores: np.ndarray, bounds: np.ndarray, into: Tagging) -> None:
        run, bounds = slice(bounds[0], bounds[-1]), bounds - bounds[0]
        tags, column = into.tags[run], self._column
        if self._follows_paths:
            viterbi(scores, column, bounds, *self._paths, tags)
        else:
            best_tags(scores, column, self._allowed, tags)
        if into.probabilities is not None:
            odds = self._path_odds
            span_probabilities(scores, column, bounds, self._allowed, *odds, tags, into.probabilities[run])


class WindowTagger:
    """Tags tokens for some of a model's tasks. Threads may share one."""

    def __init__(self, model: Model, tasks: Sequence[str]) -> None:
        self._scorer = WindowScorer(model, tasks)
        self._decoders: dict[str, _Decoder] = {}
        for task in tasks:
            column = sum(decoder.size for decoder in self._decoders.values())
            self._decoders[task] = _Decoder(model, task, column)

    def tag(self, tokens: Tokens, watch: Stopwatch | None = None) -> dict[str, Tagging]:
        """Tag one batch. Memory grows with its distinct words: see `Tokens.parts`."""
        watch = watch or Stopwatch()
        taggings = {
            task: Tagging(
                decoder.labels,
                np.empty(len(tokens), np.int32),
                np.empty(len(tokens), np.float32) if decoder.gives_probabilities else None,
            )
            for task, decoder in self._decoders.items()
        }
        for bounds, scores in self._scorer.scores(tokens):
            watch.lap("network")
            for task, decoder in self._decoders.items():
                decoder.decode(scores, bounds, taggings[task])
            watch.lap("decode")
        return taggings
