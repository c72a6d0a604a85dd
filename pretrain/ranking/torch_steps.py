"""Training steps in plain torch: what a GPU runs, and the reference for the compiled steps."""

from typing import NamedTuple

import numpy as np
import torch

from tagmill.pretrain.ranking.network import Weights, ranking_loss

SQUARES_DECAY = 0.99
TINY = 1e-6


class StepSettings(NamedTuple):
    batch: int
    corruptions: int
    learning_rate: float
    word_learning_rate: float
    weight_decay: float


def torch_steps(weights: Weights, windows: np.ndarray, noise: np.ndarray, settings: StepSettings) -> float:
    """Train on one batch after another, and return the sum over windows of their mean loss.

    Shapes: windows [count, window] and noise [count], where count is a multiple of the batch.
    """
    table, table_squares, layers, layer_squares = weights
    total = torch.zeros((), device=table.device)
    for rows in (
        torch.from_numpy(np.column_stack([windows, noise])).to(table.device).long().split(settings.batch)
    ):
        vectors, free_layers = table[rows].requires_grad_(), layers.detach().requires_grad_()
        loss = ranking_loss(vectors[:, :-1], vectors[:, -1], free_layers, settings.corruptions).mean(1).sum()
        by_vector, by_layer = torch.autograd.grad(loss, [vectors, free_layers])
        total += loss.detach()

        rows, by_vector = rows.flatten(), by_vector.flatten(0, 1)
        table_squares.index_add_(0, rows, by_vector.square().sum(1))
        steps = by_vector * (table_squares[rows, None] + TINY).rsqrt()
        table.index_add_(0, rows, steps, alpha=-settings.word_learning_rate)
        layer_squares.lerp_(by_layer.square(), 1 - SQUARES_DECAY)
        layers[:-1] *= 1 - settings.learning_rate * settings.weight_decay
        layers.addcdiv_(by_layer, (layer_squares + TINY).sqrt(), value=-settings.learning_rate)
    return float(total)


@torch.no_grad()
def mean_loss(weights: Weights, windows: np.ndarray, noise: np.ndarray, corruptions: int) -> float:
    rows = torch.from_numpy(np.column_stack([windows, noise])).to(weights.table.device).long()
    batches = (weights.table[batch] for batch in rows.split(256))
    losses = [ranking_loss(v[:, :-1], v[:, -1], weights.layers, corruptions).mean(1) for v in batches]
    return float(torch.cat(losses).mean())
