"""Text in which words of a kind fill the same gaps."""

import random

from gensim.models import KeyedVectors

from tests.corpora import jsonl
from tests.labelled import FOODS, PEOPLE, PLACES

MONTHS = "January February April June July August".split()
# Every word here is common, so none needs to be passed over.
QUICK = "[sampling]\nsubsample = 1\n[network]\nhidden = 32\ndimensions = 10\n"


def prose(sentences, months=MONTHS):
    choose = random.Random(0).choice

    def sentence():
        return choose(
            [
                f"{choose(PEOPLE)} sold {choose(FOODS)} in {choose(PLACES)}.",
                f"By late {choose(months)} rain fell near {choose(PLACES)} again.",
                f"Every {choose(months)} we ate {choose(FOODS)}.",
            ]
        )

    return jsonl(*(" ".join(sentence() for _ in range(10)) for _ in range(sentences // 10)))


def exported(folder):
    return KeyedVectors.load_word2vec_format(folder / "vectors.txt")


def nearest(folder, word, count):
    return {found for found, _ in exported(folder).most_similar(word, topn=count)}
