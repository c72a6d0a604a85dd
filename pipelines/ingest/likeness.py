"""Whether a file that keeps none of its records has had them all edited, or is another file."""

import re
from collections.abc import Sequence

SAMPLE_SIZE = 20
COMPARED_CHARACTERS = 2000
_LEAST_OVERLAP = 0.7
_WORD = re.compile(r"\w+")


def are_versions(pairs: Sequence[tuple[str, str]]) -> bool:
    """Tell whether at least half of some old texts are like the new ones of their ids or positions.

    A log's lines come from one template, so a version must be nearer to its own old text than to any other.
    """
    old_words = {old: _words(old) for old, _ in pairs}

    def is_version(old: str, new: str) -> bool:
        overlaps = {text: _dice(words, _words(new)) for text, words in old_words.items()}
        own = overlaps.pop(old)
        is_cut = bool(new) and old.startswith(new)
        return is_cut or (own >= _LEAST_OVERLAP and own > max(overlaps.values(), default=0))

    return bool(pairs) and 2 * sum(is_version(*pair) for pair in pairs) >= len(pairs)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _dice(first: set[str], second: set[str]) -> float:
    return 2 * len(first & second) / max(len(first) + len(second), 1)
