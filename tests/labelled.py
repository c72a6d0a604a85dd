"""A tiny labelled corpus from a grammar, and a recipe that learns it."""

import random

PEOPLE = ["Ada", "Ada Byrne", "Tom", "Tom Ray Lund", "Mia"]
PLACES = ["Oslo", "Lima", "New Delhi", "Perth"]
FOODS = ["rice", "green tea", "plums", "rye bread"]

RECIPE = """
[network]
hidden = 40
buckets = 64
features = {{ word = 10, caps = 3, suffix2 = 4 }}
{network}
[training]
epochs = 6
batch_sentences = 8
learning_rate = 0.01
input_dropout = 0.05
[tasks.pos]
train = "corpus.txt"
likelihood = "{likelihood}"
[tasks.ner]
train = "corpus.txt"
column = 3
likelihood = "{likelihood}"
[tasks.food]
train = "corpus.txt"
likelihood = "{likelihood}"
"""


def corpus(sentences, seed=0):
    """Return lines of word, part of speech, entity tag and food tag."""
    choose = random.Random(seed).choice

    def phrase(words, pos, entity="", food=""):
        def tag(label, i):
            return f"{'I' if i else 'B'}-{label}" if label else "O"

        return [f"{w} {pos} {tag(entity, i)} {tag(food, i)}" for i, w in enumerate(words.split())]

    lines = []
    for _ in range(sentences):
        lines += phrase(choose(PEOPLE), "NNP", "PER") + phrase(choose(["sold", "ate"]), "VBD")
        lines += phrase(choose(FOODS), "NN", food="FOOD")
        if choose([True, False]):
            lines += phrase("in", "IN") + phrase(choose(PLACES), "NNP", "LOC")
        lines += [*phrase(".", "."), ""]
    return "\n".join(lines)


def write_recipe(folder, likelihood="sentence", network="", extra=""):
    (folder / "corpus.txt").write_text(corpus(120))
    (folder / "small.toml").write_text(RECIPE.format(likelihood=likelihood, network=network) + extra)
    return folder / "small.toml"
