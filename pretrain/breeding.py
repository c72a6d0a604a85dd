"""Collobert et al.'s search: keep the best settings, and try others close to them."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from tagmill.pretrain.settings import Network, Training

Setting = tuple[Network, Training]


def next_generation(survivors: Sequence[Setting], size: int, random: Random) -> list[tuple[int, Setting]]:
    """Return settings with their parents' places: the survivors unchanged, then their children in turn."""
    parents = (number % len(survivors) for number in range(size))
    return [
        (parent, survivors[parent] if number == parent else _perturbed(*survivors[parent], random))
        for number, parent in enumerate(parents)
    ]


def _perturbed(network: Network, training: Training, random: Random) -> Setting:
    """Change both rates and, half the time, the layers' shape. The vectors' size must carry over."""
    training = replace(
        training,
        learning_rate=training.learning_rate * 2 ** random.uniform(-1, 1),
        word_learning_rate=training.word_learning_rate * 2 ** random.uniform(-1, 1),
    )
    if random.random() < 0.5:
        window = max(network.window + random.choice([-2, 0, 2]), 3)
        network = replace(
            network, window=window, hidden=round(network.hidden * 2 ** random.uniform(-0.5, 0.5))
        )
    return network, training
