"""The shape of a tagger, shared by the torch module, the fast path and the model folder."""

from dataclasses import dataclass
from typing import Literal

from tagmill.model.data.tags import tag_set
from tagmill.model.text.features import FEATURES, table_rows

Likelihood = Literal["word", "sentence"]


@dataclass(frozen=True, kw_only=True)
class WindowConfig:
    """Collobert's window network. `features` gives the width of each lookup table in use."""

    features: dict[str, int]
    window: int = 5
    hidden: int = 300
    buckets: int = 4096

    def __post_init__(self) -> None:
        if unknown := [name for name in self.features if name not in FEATURES]:
            raise ValueError(f'unknown feature "{unknown[0]}" (known: {", ".join(FEATURES)})')
        if "word" not in self.features:
            raise ValueError('features must include "word"')
        if min(self.window, self.hidden, self.buckets, *self.features.values()) < 1:
            raise ValueError("sizes must be positive")
        if self.window % 2 == 0:
            raise ValueError("window must be odd")


@dataclass(frozen=True, kw_only=True)
class Task:
    """One output layer, and the likelihood that it was trained with."""

    labels: list[str]
    likelihood: Likelihood


def weight_shapes(
    config: WindowConfig, tasks: dict[str, Task], vocabulary_size: int
) -> dict[str, tuple[int, ...]]:
    """Return the name and shape of every tensor of a window network."""
    shapes: dict[str, tuple[int, ...]] = {
        f"tables.{name}.weight": (table_rows(name, vocabulary_size, config.buckets), width)
        for name, width in config.features.items()
    }
    shapes["hidden.weight"] = (config.hidden, config.window * sum(config.features.values()))
    shapes["hidden.bias"] = (config.hidden,)
    for name, task in tasks.items():
        tags = len(tag_set(name, task.labels))
        shapes |= {f"heads.for_{name}.weight": (tags, config.hidden), f"heads.for_{name}.bias": (tags,)}
        if task.likelihood == "sentence":
            shapes |= {f"heads.for_{name}.start": (tags,), f"heads.for_{name}.transitions": (tags, tags)}
    return shapes
