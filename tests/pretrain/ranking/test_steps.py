import numpy as np
import pytest
import torch

from tagmill.pretrain.ranking.compiled_steps import compiled_steps
from tagmill.pretrain.ranking.network import Weights, random_weights, ranking_loss
from tagmill.pretrain.ranking.torch_steps import StepSettings, torch_steps
from tagmill.pretrain.settings import Network


def test_ranking_loss_is_the_papers_hinge_over_whole_windows():
    torch.manual_seed(0)
    vectors, noise, layers = torch.randn(4, 3, 2), torch.randn(4, 2), torch.randn(3 * 2 + 2, 5)

    def score(context, centre):
        return (
            torch.nn.functional.hardtanh(torch.cat([*context, centre]) @ layers[:-2] + layers[-2])
            @ layers[-1]
        )

    expected = [
        max(0, 1 - float(score(window[:-1], window[-1]) - score(window[:-1], noise[(i + step) % 4])))
        for i, window in enumerate(vectors)
        for step in range(3)
    ]
    assert 0 < expected.count(0) < len(expected)
    assert ranking_loss(vectors, noise, layers, 3).flatten().tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("network", "corruptions"),
    [
        (Network(), 16),
        (Network(window=11, dimensions=50, hidden=100), 1),
        (Network(window=3, dimensions=70, hidden=9), 4),
    ],
)
def test_compiled_steps_follow_autograd(network, corruptions):
    random = np.random.default_rng(0)
    windows, noise = (
        random.integers(40, size=(96, network.window), dtype=np.int32),
        random.integers(40, size=96, dtype=np.int32),
    )
    start = random_weights(network, 50, seed=0)
    start.table.mul_(8)  # Some hidden units then saturate, and some pairs are past the margin.
    plain, fast = (Weights(*(tensor.clone() for tensor in start)) for _ in range(2))
    settings = StepSettings(32, corruptions, 0.001, 0.5, 2.0)
    assert compiled_steps(fast, windows, noise, settings) == pytest.approx(
        torch_steps(plain, windows, noise, settings), rel=1e-4
    )
    for before, expected, found in zip(start, plain, fast, strict=True):
        assert (expected - before).abs().max() > 1e-3
        torch.testing.assert_close(found, expected, atol=2e-4, rtol=1e-3)
    assert torch.equal(fast.table[40:], start.table[40:])
    assert not fast.table[:, network.dimensions :].any()
    assert not fast.layers[:, network.hidden :].any()
