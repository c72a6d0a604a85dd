"""The window network in integers.

The first layer is linear in each window position, so its product with a word is computed once per
distinct word of a batch. A token then costs one sum of table rows and one product for all heads.
Every scale belongs to the model, so a sentence's scores do not depend on its batch.
"""

import threading
from collections.abc import Iterator, Sequence

import numpy as np

from tagmill.model.compiled import kernel
from tagmill.model.folder import Model
from tagmill.model.runtime.linear import ROWS, aligned, quantise, round_up
from tagmill.model.runtime.simd import load, prefetch, splat, store, to_float
from tagmill.model.text.features import Featurizer
from tagmill.model.text.tokenizer import Tokens, sentence_runs

_LANES = 64
_LOOKAHEAD = 2  # tokens; fetching their rows early hides the wait for memory
_RUN_TOKENS = 1024  # A run's hidden units and scores stay in the processor's cache.
_HIDDEN_UNIT = 127.5  # HardTanh's range of -1 to 1 becomes the bytes 0 to 255.
_TABLE_STEPS = 8  # The int16 table resolves an eighth of such a byte, and reaches 32 units.
_SPARE_ROWS = 1  # Decoders read whole vectors, past a task's last tag.


class WindowScorer:
    """Scores the tags of some of a model's tasks. Threads may share one."""

    def __init__(self, model: Model, tasks: Sequence[str]) -> None:
        config, weights = model.manifest.network, model.weights
        self._featurize = Featurizer(list(config.features), model.vocabulary, config.buckets)
        self._window, self._hidden = config.window, round_up(config.hidden, _LANES)
        self._scratch = threading.local()

        self._tables, steps = zip(
            *(_byte_table(weights[f"tables.{name}.weight"]) for name in config.features), strict=True
        )
        width = sum(config.features.values())
        self._width = round_up(width, 4)
        first = np.zeros((config.window, self._hidden, self._width), np.float32)
        by_position = weights["hidden.weight"].reshape(config.hidden, config.window, width)
        first[:, : config.hidden, :width] = by_position.transpose(1, 0, 2) * np.concatenate(steps)
        bias = np.zeros((config.window, self._hidden), np.float32)
        bias[0, : config.hidden] = weights["hidden.bias"].astype(np.float32) + 1
        unit = _HIDDEN_UNIT * _TABLE_STEPS
        self._first = quantise(first.reshape(-1, self._width) * unit, bias.ravel() * unit, zero=128)

        heads = np.concatenate([weights[f"heads.for_{task}.weight"] for task in tasks], dtype=np.float32)
        bias = np.concatenate([weights[f"heads.for_{task}.bias"] for task in tasks], dtype=np.float32)
        heads = np.pad(heads, ((0, 0), (0, self._hidden - config.hidden)))
        self._heads = quantise(heads / _HIDDEN_UNIT, bias, zero=_HIDDEN_UNIT)

    def scores(self, tokens: Tokens) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield, for each run of sentences, its bounds and its scores [tokens, the tasks' tags].

        The scores have spare rows and columns, and are overwritten by the next run.
        """
        rows, word_of_token = self._featurize(tokens)
        vectors = np.zeros((round_up(len(rows), ROWS), self._width), np.uint8)
        column = 0
        for feature, table in enumerate(self._tables):
            vectors[: len(rows), column : column + table.shape[1]] = table.take(rows[:, feature], 0)
            column += table.shape[1]
        table, tabled = self._table(len(vectors)), 0

        runs = list(sentence_runs(tokens.bounds, _RUN_TOKENS))
        height = round_up(max((int(run[-1] - run[0]) for run in runs), default=0), ROWS)
        hidden = aligned((height, self._hidden), np.uint8)
        scores = aligned((height + _SPARE_ROWS, self._heads.outputs), np.float32)
        for bounds in runs:
            words = word_of_token[bounds[0] : bounds[-1]]
            # Words are numbered as they first occur, so new rows are used while still in cache.
            needed = max(tabled, round_up(int(words.max()) + 1, ROWS))
            self._first.apply(vectors[tabled:needed], table[tabled:needed])
            tabled, height = needed, round_up(len(words), ROWS)
            _sum_windows(table, words, bounds - bounds[0], self._window, hidden)
            self._heads.apply(hidden[:height], scores[:height])
            yield bounds, scores

    def _table(self, words: int) -> np.ndarray:
        """Return this thread's table. Fresh memory for each batch would cost more than filling it."""
        if len(getattr(self._scratch, "table", ())) < words:
            self._scratch.table = None
            self._scratch.table = aligned((words * 3 // 2, self._first.outputs), np.int16)
        table: np.ndarray = self._scratch.table
        return table


def _byte_table(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a lookup table as bytes around 128, and the size of a step in each column."""
    values = table.astype(np.float32)
    steps = np.maximum(np.abs(values).max(0), 1e-20) / 127
    values /= steps
    values += 128.5
    return values.astype(np.uint8), steps


@kernel
def _sum_windows(
    table: np.ndarray, words: np.ndarray, bounds: np.ndarray, window: int, hidden: np.ndarray
) -> None:
    """Add each token's table rows, one a window position. Saturating to a byte is the HardTanh."""
    width = hidden.shape[1]
    places = np.empty(window, np.int64)
    for sentence in range(len(bounds) - 1):
        first, last = bounds[sentence], bounds[sentence + 1]
        for token in range(first, last):
            for position in range(window):
                neighbour = token + position - window // 2
                word = words[neighbour] if first <= neighbour < last else 0
                places[position] = (word * window + position) * width
            coming = words[min(token + window // 2 + _LOOKAHEAD, len(words) - 1)] * window * width
            for column in range(0, width, _LANES):
                total = splat(0, _LANES)
                for position in range(window):
                    total = total + load(table, places[position] + column, _LANES)
                    prefetch(table, coming)
                    prefetch(table, coming + _LANES // 2)
                    coming += _LANES
                store(hidden, token * width + column, to_float(total) * splat(1 / _TABLE_STEPS, _LANES))
