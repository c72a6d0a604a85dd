"""Lookup tables as bytes."""

from collections.abc import Sequence

import numpy as np

from tagmill.model.runtime.linear import ROWS, round_up

ZERO = 128


class ByteTables:
    """A row's value in a column is `(byte - ZERO) * steps[column]`."""

    def __init__(self, tables: Sequence[np.ndarray]) -> None:
        self._tables, steps = zip(*map(_byte_table, tables), strict=True)
        self.steps = np.concatenate(steps)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Join the tables' rows [words, tables], with room to spare as a linear layer needs it."""
        vectors = np.zeros((round_up(len(rows), ROWS), round_up(len(self.steps), 4)), np.uint8)
        column = 0
        for feature, table in enumerate(self._tables):
            vectors[: len(rows), column : column + table.shape[1]] = table.take(rows[:, feature], 0)
            column += table.shape[1]
        return vectors


def _byte_table(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = table.astype(np.float32)
    steps = np.maximum(np.abs(values).max(0), 1e-20) / 127
    values /= steps
    values += ZERO + 0.5
    return values.astype(np.uint8), steps
