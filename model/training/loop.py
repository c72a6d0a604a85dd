"""The training loop."""

import copy
import logging
from collections.abc import Callable, Sequence
from statistics import mean

import numpy as np
import torch

from tagmill.model.errors import TagmillError
from tagmill.model.networks.window import WindowNetwork
from tagmill.model.text.features import RARE
from tagmill.model.training.examples import Examples
from tagmill.model.training.recipe import Schedule

log = logging.getLogger(__name__)


def fit(
    network: WindowNetwork,
    training_sets: Sequence[Examples],
    dev_scores: Callable[[], dict[str, float]],
    schedule: Schedule,
) -> None:
    """Train on all tasks' batches in random order, and keep the epoch with the best mean dev score.

    Adam's learning rate falls in a straight line to zero.
    """
    words = list(network.tables["word"].parameters())
    others = [p for p in network.parameters() if p is not words[0]]
    optimizers = {
        torch.optim.SparseAdam(words): schedule.word_learning_rate,
        torch.optim.AdamW(others, weight_decay=schedule.weight_decay, fused=True): schedule.learning_rate,
    }
    word_column = list(network.tables).index("word")
    random = np.random.default_rng(schedule.seed)
    size = schedule.batch_sentences
    best_score, best_weights = -1.0, network.state_dict()

    for epoch in range(schedule.epochs):
        network.train()
        batches = [batch for examples in training_sets for batch in examples.shuffled(size, random)]
        total = 0.0
        for step, index in enumerate(random.permutation(len(batches))):
            task, rows, tags, lengths = batches[index]
            rows[torch.rand(len(rows)) < schedule.word_dropout, word_column] = RARE
            loss = network.head(task).loss(network(rows, lengths, task), tags, lengths) / size
            if not loss.isfinite():
                raise TagmillError(f"The loss is {loss:f} in epoch {epoch + 1}. Lower learning_rate.")
            network.zero_grad()
            loss.backward()
            for optimizer, rate in optimizers.items():
                optimizer.param_groups[0]["lr"] = rate * (1 - (epoch + step / len(batches)) / schedule.epochs)
                optimizer.step()
            total += loss.item()

        network.eval()
        scores = dev_scores()
        shown = ", ".join(f"{task} {figure:.2f}" for task, figure in scores.items())
        log.info("epoch %d/%d: loss %.3f; dev %s", epoch + 1, schedule.epochs, total / len(batches), shown)
        if mean(scores.values()) >= best_score:
            best_score, best_weights = mean(scores.values()), copy.deepcopy(network.state_dict())
    network.load_state_dict(best_weights)
