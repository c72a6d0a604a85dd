"""A model folder as the plain torch module."""

import torch

from tagmill.model.networks.window import WindowNetwork
from tagmill.model.text.features import Featurizer


def reference(model):
    """Return the network and its featurizer."""
    config = model.manifest.network
    network = WindowNetwork(config, model.manifest.tasks, len(model.vocabulary))
    network.load_state_dict({name: torch.tensor(weight).float() for name, weight in model.weights.items()})
    return network.eval(), Featurizer(list(config.features), model.vocabulary, config.buckets)
