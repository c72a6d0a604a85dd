"""The nearest words by Euclidean distance, as in the table of Collobert et al. 2011."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from tagmill.model.data.vectors import read_vectors
from tagmill.model.errors import InputError
from tagmill.model.text.features import RESERVED_ROWS, normal_forms
from tagmill.model.text.tokenizer import given_tokens

VECTORS = "vectors.txt"


def neighbor_table(path: Path, words: Sequence[str], count: int = 10) -> str:
    """Return a column for each word: itself, its rank in the file, and its neighbours."""
    vectors = read_vectors(path / VECTORS if path.is_dir() else path)
    table, columns = vectors.table[RESERVED_ROWS:], []
    for word, form in zip(words, normal_forms(given_tokens([words])), strict=True):
        if form not in vectors.words:
            raise InputError(f'{path}: no vector for "{word}" among its {len(vectors.words):,} words.')
        row = vectors.words.index(form)
        nearest = np.square(table - table[row]).sum(1).argsort(kind="stable")[: count + 1]
        columns.append(
            [form, str(row + 1), *[vectors.words[other] for other in nearest if other != row][:count]]
        )
    widths = [max(map(len, column)) + 2 for column in columns]
    lines = zip_longest(*columns, fillvalue="")
    return "\n".join("".join(map(str.ljust, cells, widths)).rstrip() for cells in lines)
