from random import Random

from tagmill.pretrain.breeding import next_generation
from tagmill.pretrain.settings import Network, Training


def test_survivors_go_on_unchanged_beside_children_that_are_close_to_them():
    survivors = [(Network(window=3), Training(learning_rate=0.01)), (Network(), Training(learning_rate=1e-5))]
    generation = next_generation(survivors, 20, Random(0))
    assert generation[:2] == list(enumerate(survivors))
    assert len({setting for _, setting in generation}) == 20
    assert len({network for _, (network, _) in generation}) > 2
    for parent, (network, training) in generation[2:]:
        assert 0.5 <= training.learning_rate / survivors[parent][1].learning_rate <= 2
        assert network.dimensions == 64
