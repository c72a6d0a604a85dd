"""A tagger's vocabulary."""

from collections import Counter
from collections.abc import Sequence

from tagmill.model.text.features import normal_forms
from tagmill.model.text.tokenizer import given_tokens

_MIN_COUNT = 2  # Rarer words stay RARE, so that its row is trained.


def build_vocabulary(pretrained: Sequence[str], sentences: Sequence[Sequence[str]]) -> list[str]:
    """Return the pretrained words, then the other words that recur in the sentences."""
    counts = Counter(normal_forms(given_tokens(sentences)))
    recurring = [word for word, count in counts.most_common() if count >= _MIN_COUNT]
    return list(dict.fromkeys([*pretrained, *recurring]))
