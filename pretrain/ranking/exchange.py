"""Workers train apart for a round, then merge what changed through `torch.distributed`."""

import numpy as np
import torch
from torch import Tensor, distributed

from tagmill.pretrain.ranking.network import Weights

# A row that one worker has used this often in a round has settled, and needs no further push.
_SETTLED_USES = 200


class Exchange:
    """Every worker must make the same calls in the same order."""

    def __init__(self, weights: Weights) -> None:
        is_shared = distributed.is_initialized()
        self.worker = distributed.get_rank() if is_shared else 0
        self.workers = distributed.get_world_size() if is_shared else 1
        self._weights = weights
        self._agreed = Weights(*(tensor.clone() for tensor in weights)) if is_shared else weights

    def from_first(self, value: float) -> float:
        """Return the first worker's value, so that all decide alike."""
        if self.workers == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self._weights.table.device)
        distributed.broadcast(shared, 0)
        return float(shared)

    def merge(self, *used_rows: np.ndarray) -> None:
        """Send only the table rows that some worker has used.

        Changes to rare words add up, as if one worker had made them all. Common words and the
        layers are averaged: each worker has moved them the whole way, and a sum would overshoot.
        """
        if self.workers == 1:
            return
        own, agreed = self._weights, self._agreed
        counts = sum(np.bincount(rows.ravel(), minlength=len(own.table)) for rows in used_rows)
        uses = torch.from_numpy(counts).to(own.table)
        distributed.all_reduce(uses)
        rows = uses.nonzero()[:, 0]
        settled = (uses[rows] / (self.workers * _SETTLED_USES)).clamp(max=1)
        self._merge_rows(own.table, agreed.table, rows, 1 / (1 + (self.workers - 1) * settled[:, None]))
        self._merge_rows(own.table_squares, agreed.table_squares, rows, 1.0)
        for tensor in (own.layers, own.layer_squares):
            distributed.all_reduce(tensor)
            tensor /= self.workers

    @staticmethod
    def _merge_rows(own: Tensor, agreed: Tensor, rows: Tensor, weight: Tensor | float) -> None:
        before = agreed.index_select(0, rows)
        change = own.index_select(0, rows).sub_(before)
        distributed.all_reduce(change)
        merged = change.mul_(weight).add_(before)
        own.index_copy_(0, rows, merged)
        agreed.index_copy_(0, rows, merged)
