"""From tokens' scores and votes to sentences' scores, with the same bits on every processor."""

import numpy as np

from tagmill.model.annotations.layers import Labelling
from tagmill.model.base.compiled import kernel
from tagmill.model.networks.branched.config import LOWEST_LOGIT


def labelling(labels: list[str], outputs: np.ndarray, bounds: np.ndarray) -> Labelling:
    """`outputs` [tokens, 2 * labels] has the logits of the tokens' scores, and then their votes."""
    logits, votes = np.split(np.ascontiguousarray(outputs.T), 2)  # Numba compiles once for each layout.
    attention = sigmoid(logits)
    means = np.empty((len(labels), len(bounds) - 1), np.float32)
    _weighted_means(votes, attention, bounds, means)
    return Labelling(labels, sigmoid(means), attention)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    scores = np.empty_like(logits)
    _fill_sigmoid(logits.reshape(-1), scores.reshape(-1))
    return scores


@kernel
def _fill_sigmoid(logits: np.ndarray, scores: np.ndarray) -> None:
    """Attention needs small scores to several digits. exp(x) is a series of x / 256, squared 8 times."""
    for i in range(len(logits)):
        x = -min(max(np.float64(logits[i]), LOWEST_LOGIT), -LOWEST_LOGIT) / 256
        power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
        for _ in range(8):
            power *= power
        scores[i] = 1 / (1 + power)


@kernel
def _weighted_means(votes: np.ndarray, attention: np.ndarray, bounds: np.ndarray, means: np.ndarray) -> None:
    for label in range(len(votes)):
        for sentence in range(len(bounds) - 1):
            total = weight = 0.0
            for token in range(bounds[sentence], bounds[sentence + 1]):
                total += attention[label, token] * votes[label, token]
                weight += attention[label, token]
            means[label, sentence] = total / weight
