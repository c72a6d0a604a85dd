"""Labelled sentences as batches of tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tagmill.model.data.conll import LabelledSentence
from tagmill.model.text.features import Featurizer
from tagmill.model.text.tokenizer import given_tokens

_BATCHES_A_POOL = 8  # Sorting within pools cuts padding, yet leaves batches mixed.


class Batch(NamedTuple):
    task: str
    rows: Tensor  # [tokens, features]
    tags: Tensor  # [tokens]; -1 for a tag that training never saw
    lengths: Tensor  # [sentences]


@dataclass(frozen=True)
class Examples:
    task: str
    rows: np.ndarray
    tags: np.ndarray
    bounds: np.ndarray

    def batch(self, sentences: np.ndarray) -> Batch:
        firsts, lasts = self.bounds[sentences], self.bounds[sentences + 1]
        tokens = np.concatenate([np.arange(*pair) for pair in zip(firsts, lasts, strict=True)])
        arrays = self.rows[tokens], self.tags[tokens], lasts - firsts
        return Batch(self.task, *(torch.from_numpy(array).long() for array in arrays))

    def in_order(self, size: int) -> Iterator[Batch]:
        order = np.arange(len(self.bounds) - 1)
        return (self.batch(order[i : i + size]) for i in range(0, len(order), size))

    def shuffled(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        lengths = np.diff(self.bounds)
        order = random.permutation(len(lengths))
        pools = np.arange(len(order)) // (size * _BATCHES_A_POOL)
        order = order[np.lexsort((lengths[order], pools))]
        return (self.batch(order[i : i + size]) for i in range(0, len(order), size))


def encode(
    task: str, sentences: Sequence[LabelledSentence], tags: Sequence[str], featurize: Featurizer
) -> Examples:
    tokens = given_tokens([sentence.words for sentence in sentences])
    rows, word_of_token = featurize(tokens)
    number = {tag: i for i, tag in enumerate(tags)}
    gold = np.array([number.get(tag, -1) for sentence in sentences for tag in sentence.tags])
    return Examples(task, rows[word_of_token], gold, tokens.bounds)
