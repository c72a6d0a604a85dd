import numpy as np
import pytest
import torch

from tagmill.model.config import Task, WindowConfig, weight_shapes
from tagmill.model.folder import Manifest, Model
from tagmill.model.runtime.window import WindowScorer
from tagmill.model.text.tokenizer import tokenize
from tests.model.reference import reference

TASKS = {"pos": Task(labels=list("ABC"), likelihood="word"), "ner": Task(labels=["X"], likelihood="sentence")}


@pytest.mark.parametrize(
    "config",
    [
        WindowConfig(features={"word": 50, "caps": 5}),
        WindowConfig(features={"suffix2": 3, "word": 6, "shape": 2}, window=3, hidden=7, buckets=9),
        WindowConfig(features={"word": 8}, window=1, hidden=64),
        WindowConfig(features={"word": 8, "prefix1": 1}, window=9, hidden=129),
    ],
)
def test_scores_follow_the_torch_module(config):
    random, vocabulary = np.random.default_rng(0), ["the", "tea", "0", "."]
    shapes = weight_shapes(config, TASKS, len(vocabulary))
    weights = {
        name: random.normal(0, shape[-1] ** -0.5 if "tables" not in name else 1, shape)
        for name, shape in shapes.items()
    }
    model = Model(
        Manifest(name="", network=config, tasks=TASKS),
        vocabulary,
        {n: w.astype(np.float16) for n, w in weights.items()},
    )
    tokens = tokenize([f"The tea of Item{n}x cost {n}. Yes! Word{chr(97 + n % 26)}" for n in range(400)])

    runs = WindowScorer(model, ["ner", "pos"]).scores(tokens)
    fast = np.concatenate([scores[: bounds[-1] - bounds[0], :8].copy() for bounds, scores in runs])

    network, featurize = reference(model)
    rows, words = featurize(tokens)
    batch = torch.tensor(rows[words]).long(), torch.tensor(np.diff(tokens.bounds)).long()
    plain = torch.cat([network(*batch, task) for task in ("ner", "pos")], 1).detach().numpy()
    assert plain.std() > 0.3
    assert abs(fast - plain).max() < 0.06
