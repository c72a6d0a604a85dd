"""A recipe: the TOML file that says what to train, on which data, and how."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tagmill.model.config import Likelihood, WindowConfig
from tagmill.model.typed import read_toml


@dataclass(frozen=True, kw_only=True)
class TaskRecipe:
    train: str
    dev: str | None = None
    dev_share: float = 0.05  # Without `dev`, this much of the end of `train` is held out.
    test: str | None = None
    column: int | None = None
    likelihood: Likelihood = "sentence"
    terms: str = "not stated"

    def __post_init__(self) -> None:
        if not 0 < self.dev_share < 1:
            raise ValueError("dev_share must lie between 0 and 1")


@dataclass(frozen=True, kw_only=True)
class VectorsRecipe:
    file: str
    terms: str = "not stated"


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int = 15
    batch_sentences: int = 32
    learning_rate: float = 0.002
    word_learning_rate: float = 0.005
    weight_decay: float = 0.0
    input_dropout: float = 0.3
    hidden_dropout: float = 0.2
    word_dropout: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch_sentences, self.learning_rate, self.word_learning_rate) <= 0:
            raise ValueError("epochs, batch_sentences and learning rates must be positive")
        if min(self.weight_decay, self.seed) < 0:
            raise ValueError("weight_decay and seed must not be negative")
        if not all(0 <= p < 1 for p in (self.input_dropout, self.hidden_dropout, self.word_dropout)):
            raise ValueError("dropout rates must be at least 0 and below 1")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    network: WindowConfig
    tasks: dict[str, TaskRecipe]
    vectors: VectorsRecipe | None = None
    training: Schedule = field(default_factory=Schedule)

    def __post_init__(self) -> None:
        if not self.tasks:
            raise ValueError("name at least one task, such as [tasks.ner]")
        for name in self.tasks:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name == "all":
                raise ValueError(f'task "{name}": use small letters, digits and _, and not "all"')


def read_recipe(path: Path) -> Recipe:
    """Read and check a recipe. Without `name`, the model is named after the file."""
    return read_toml(Recipe, path, name=path.stem)
