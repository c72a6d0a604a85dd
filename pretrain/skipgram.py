"""Skip-gram vectors from gensim, over words spelled as a tagger's vocabulary spells them."""

import tempfile
from collections.abc import Collection, Iterable, Sequence
from itertools import islice, pairwise
from pathlib import Path

from gensim.models import Word2Vec

from tagmill.model.text.features import normal_forms
from tagmill.model.text.tokenizer import Tokens, given_tokens, tokenize

_TEXTS_A_BATCH = 200
_SHORTEST_HELD_OUT = 6  # Shorter sentences, such as "Thank you.", belong to nobody.


def train_skipgram(
    texts: Iterable[str],
    output: Path,
    *,
    held_out: Sequence[Sequence[str]],
    words: int,
    dimensions: int,
    window: int,
    epochs: int,
    workers: int,
) -> int:
    """Write vectors in word2vec text format, and return how many sentences were left out.

    Sentences that occur in `held_out`, the words of development and test sets, are left out.
    """
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        left_out = write_sentences(texts, sentence_keys(held_out), corpus)
        model = Word2Vec(
            corpus_file=str(corpus),
            sg=1,
            vector_size=dimensions,
            window=window,
            min_count=2,
            max_final_vocab=words,
            epochs=epochs,
            workers=workers,
        )
    model.wv.save_word2vec_format(str(output))
    return left_out


def sentence_keys(sentences: Sequence[Sequence[str]]) -> set[str]:
    """Spell sentences so that case, spacing and typography cannot hide a copy of one."""
    long_enough = [sentence for sentence in sentences if len(sentence) >= _SHORTEST_HELD_OUT]
    return {line.replace(" ", "") for line in _lines(given_tokens(long_enough))}


def write_sentences(texts: Iterable[str], banned: Collection[str], corpus: Path) -> int:
    """Write a sentence of normal forms a line, and return how many were banned."""
    left_out = 0
    texts = iter(texts)
    with corpus.open("w", encoding="utf-8") as file:
        while batch := list(islice(texts, _TEXTS_A_BATCH)):
            lines = _lines(tokenize(batch))
            kept = [line + "\n" for line in lines if line.replace(" ", "") not in banned]
            left_out += len(lines) - len(kept)
            file.writelines(kept)
    return left_out


def _lines(tokens: Tokens) -> list[str]:
    forms = normal_forms(tokens)
    return [" ".join(forms[low:high]) for low, high in pairwise(tokens.bounds.tolist())]
