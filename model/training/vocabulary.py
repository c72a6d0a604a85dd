"""A tagger's vocabulary, and the pretrained vectors that its word table starts from."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagmill.model.data.files import numbered_lines
from tagmill.model.errors import InputError
from tagmill.model.text.features import normal_forms
from tagmill.model.text.tokenizer import given_tokens

_MIN_COUNT = 2  # Rarer words stay RARE, so that its row is trained.


def build_vocabulary(pretrained: Sequence[str], sentences: Sequence[Sequence[str]]) -> list[str]:
    """Return the pretrained words, then the other words that recur in the sentences."""
    counts = Counter(normal_forms(given_tokens(sentences)))
    recurring = [word for word, count in counts.most_common() if count >= _MIN_COUNT]
    return list(dict.fromkeys([*pretrained, *recurring]))


def read_vectors(path: Path, dimensions: int) -> tuple[list[str], np.ndarray]:
    """Read word2vec or GloVe text, centred and scaled to unit variance.

    Of words with one normal form, the first is kept: these files list common words first.
    """
    words, vectors = [], []
    for number, line in numbered_lines(path):
        word, *values = line.rstrip(" \t").replace("\t", " ").split(" ")
        is_header = number == 1 and len(values) == 1 and (word + values[0]).isdecimal()
        if is_header or not values:
            continue
        try:
            vector = np.array(values, np.float32)
            if len(vector) != dimensions or not np.isfinite(vector).all():
                raise ValueError
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected a word and {dimensions} numbers "
                f"(network.features.word), found {len(values)} values."
            ) from None
        words.append(word)
        vectors.append(vector)
    if not words:
        raise InputError(f"{path}: no vectors. Expected word2vec or GloVe text.")
    first_of: dict[str, np.ndarray] = {}
    for form, vector in zip(normal_forms(given_tokens([words])), vectors, strict=True):
        first_of.setdefault(form, vector)
    table = np.stack(list(first_of.values()))
    table -= table.mean(0)
    return list(first_of), table / (table.std() or 1)
