"""The two training criteria of Collobert et al. 2011, and the best path under the second."""

from typing import NamedTuple

import torch
from torch import Tensor


class PathScores(NamedTuple):
    """What a path of tags earns apart from the network's scores; -inf forbids a move."""

    start: Tensor  # [tags]
    transitions: Tensor  # [from, to]
    end: Tensor  # [tags]


def word_log_likelihood(scores: Tensor, tags: Tensor) -> Tensor:
    """Return log p(tag | window) for each token, by a softmax over its scores.

    Shapes: scores [tokens, tags]; tags and the result [tokens].
    """
    return scores.log_softmax(1).gather(1, tags[:, None])[:, 0]


def sentence_log_likelihood(scores: Tensor, tags: Tensor, lengths: Tensor, path: PathScores) -> Tensor:
    """Return each sentence's path score minus the logadd of the scores of all its paths.

    Shapes: scores [tokens, tags] and tags [tokens], sentences end to end; lengths and the
    result [sentences].
    """
    places, mask = _rectangle(lengths)
    scores = scores - scores.detach().amax(1, keepdim=True)  # Moves all paths alike.
    gold = tags[places]
    steps = path.transitions[gold[:, :-1], gold[:, 1:]].masked_fill(~mask[:, 1:], 0)
    emitted = scores[places, gold].masked_fill(~mask, 0)
    gold_score = path.start[gold[:, 0]] + steps.sum(1) + emitted.sum(1) + path.end[gold[:, -1]]

    # The forward recursion, as products of probabilities that are rescaled at each word.
    moves = path.transitions.double().exp()
    reach = path.start.double().exp()
    alphas, scales = [], []
    for emission in scores.double().exp()[places].unbind(1):
        alpha = reach * emission
        scales.append(alpha.detach().sum(1, keepdim=True))
        alphas.append(alpha / scales[-1])
        reach = alphas[-1] @ moves
    last = torch.stack(alphas)[lengths - 1, torch.arange(len(lengths))]
    rescaled = torch.cat(scales, 1).log().masked_fill(~mask, 0).sum(1)
    log_total = (last @ path.end.double().exp()).log() + rescaled
    return gold_score - log_total.to(scores.dtype)


@torch.no_grad()
def viterbi(scores: Tensor, lengths: Tensor, path: PathScores) -> Tensor:
    """Return the tags of each sentence's best path.

    Shapes: scores [tokens, tags], sentences end to end; lengths [sentences]; the result [tokens].
    """
    places, mask = _rectangle(lengths)
    best = path.start + scores[places[:, 0]]
    pointers = []
    for t in range(1, places.shape[1]):
        reached, source = (best[:, :, None] + path.transitions).max(1)
        best = torch.where(mask[:, t, None], reached + scores[places[:, t]], best)
        pointers.append(torch.where(mask[:, t, None], source, torch.arange(scores.shape[1])))
    tags = [(best + path.end).argmax(1, keepdim=True)]
    for source in reversed(pointers):
        tags.append(source.gather(1, tags[-1]))
    return torch.cat(tags[::-1], 1)[mask]


def _rectangle(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return token numbers [sentences, longest], the last repeated as filler, and which are real."""
    steps = torch.arange(int(lengths.max()))
    firsts = lengths.cumsum(0) - lengths
    return firsts[:, None] + steps.minimum(lengths[:, None] - 1), steps < lengths[:, None]
