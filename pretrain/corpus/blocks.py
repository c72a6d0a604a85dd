"""Tokenized text in blocks that training can read many times over, and counts of its words.

A block numbers its own words from 1, and knows them by their hashes. So blocks are written before
there is a vocabulary, and serve every dictionary. A 0 ends each sentence.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from tagmill.model.text.features import PADDING, RARE, distinct_forms
from tagmill.model.text.hashing import word_hashes
from tagmill.model.text.tokenizer import tokenize

BLOCK_TOKENS = 1 << 18  # the usual size; the largest is twice that
_LONGEST_WORD = 50  # Longer tokens, such as web addresses, never enter a vocabulary.


@dataclass(frozen=True)
class Block:
    content: bytes
    tokens: int
    counts: dict[str, int]


def make_blocks(texts: Sequence[str]) -> Iterator[Block]:
    for part in tokenize(texts).parts(2 * BLOCK_TOKENS):
        forms, word_of_token = distinct_forms(part)
        counts = Counter[str]()
        for form, count in zip(forms, np.bincount(word_of_token)[1:].tolist(), strict=True):
            if 0 < len(form) <= _LONGEST_WORD:
                counts[form] += count
        arrays = {"words": np.insert(word_of_token, part.bounds[1:], 0), "hashes": word_hashes(forms)}
        yield Block(safetensors.numpy.save(arrays), len(part), counts)


class RowFinder:
    """Turns blocks into rows of one dictionary's table."""

    def __init__(self, words: Sequence[str], first_row: int) -> None:
        hashes = word_hashes(words)
        order = hashes.argsort()
        self._hashes, self._rows = hashes[order], (order + first_row).astype(np.int32)

    def rows(self, block: bytes) -> np.ndarray:
        """Return the block's tokens, with PADDING after each sentence."""
        arrays = safetensors.numpy.load(block)
        places = self._hashes.searchsorted(arrays["hashes"]).clip(max=len(self._hashes) - 1)
        rows = np.where(self._hashes[places] == arrays["hashes"], self._rows[places], np.int32(RARE))
        return np.insert(rows, 0, PADDING).take(arrays["words"])


def commonest(parts: Iterable[dict[str, int]], keep: int) -> dict[str, int]:
    """Add up counts, and return the `keep` largest, ties in alphabetical order.

    Memory is bounded by dropping the tail along the way, so only counts near the end may fall short.
    """

    def top() -> dict[str, int]:
        return dict(sorted(total.items(), key=lambda pair: (-pair[1], pair[0]))[:keep])

    total = Counter[str]()
    for counts in parts:
        total.update(counts)
        if len(total) > 1.5 * keep:
            total = Counter(top())
    return top()
