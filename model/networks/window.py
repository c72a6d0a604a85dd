"""Collobert's window network, with lookup tables and the first layer shared between tasks."""

from collections.abc import Mapping

from torch import Tensor, nn

from tagmill.model.config import Task, WindowConfig
from tagmill.model.layers import window_places
from tagmill.model.networks.dropout import Dropouts
from tagmill.model.networks.tagging import Batch, TaggingNetwork, take
from tagmill.model.text.features import PADDING


class WindowNetwork(TaggingNetwork):
    """Lookup tables, a window of their rows, a linear layer, HardTanh, and a head for each task."""

    def __init__(
        self,
        config: WindowConfig,
        tables: Mapping[str, tuple[int, int]],
        heads: Mapping[str, tuple[Task, int]],
        dropouts: Dropouts,
    ) -> None:
        super().__init__(tables, heads, dropouts)
        self.window, self.hidden = config.window, nn.Linear(config.window * config.width, config.hidden)

    def encode(self, batch: Batch) -> Tensor:
        return self.hidden_dropout(nn.functional.hardtanh(self.hidden(windows(self, batch, self.window))))


def windows(network: TaggingNetwork, batch: Batch, window: int) -> Tensor:
    """Return each token's vectors joined with its neighbours' [tokens, window * width]."""
    vectors = network.look_up(nn.functional.pad(batch.rows, (0, 0, 0, 1), value=PADDING))
    return take(vectors, window_places(batch.bounds, window).ravel()).view(len(batch.rows), -1)
