"""From a recipe to a model folder: read the data, fit the network, score it, save it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from tagmill.model.config import Task
from tagmill.model.data.conll import LabelledSentence, read_conll
from tagmill.model.data.retokenize import retokenized
from tagmill.model.data.scoring import headline, score
from tagmill.model.data.tags import OUTSIDE, marks_spans, tag_set
from tagmill.model.data.vectors import Vectors, read_vectors
from tagmill.model.errors import InputError
from tagmill.model.evaluation import evaluate_sentences
from tagmill.model.folder import Manifest, Model, Score, TrainingData, save_model
from tagmill.model.networks.window import WindowNetwork
from tagmill.model.runtime.tagger import WindowTagger
from tagmill.model.text.features import Featurizer
from tagmill.model.training.examples import Examples, encode
from tagmill.model.training.loop import fit
from tagmill.model.training.recipe import Recipe, TaskRecipe, read_recipe
from tagmill.model.training.vocabulary import build_vocabulary

_DEV_BATCH_SENTENCES = 256


@dataclass(frozen=True)
class Corpus:
    train: list[LabelledSentence]
    dev: list[LabelledSentence]
    test: list[LabelledSentence]


def train(recipe_path: Path, output: Path, data: Path | None = None) -> Manifest:
    """Train a recipe's model into `output`. Its files are found in `data`, or beside the recipe."""
    recipe = read_recipe(recipe_path)
    data = data or recipe_path.parent
    corpora = {name: _read_corpus(name, task, data) for name, task in recipe.tasks.items()}
    tasks = {
        name: Task(labels=_labels(name, corpora[name], data / task.train), likelihood=task.likelihood)
        for name, task in recipe.tasks.items()
    }
    vectors = _initial_vectors(recipe, recipe_path)
    _check_writable(output)
    vocabulary = build_vocabulary(
        vectors.words if vectors else [], [s.words for c in corpora.values() for s in c.train]
    )

    network = _fit_network(recipe, tasks, corpora, vocabulary, vectors)
    weights = {name: tensor.half().numpy() for name, tensor in network.state_dict().items()}
    manifest = Manifest(
        name=recipe.name, network=recipe.network, tasks=tasks, training_data=_training_data(recipe)
    )
    tagger = WindowTagger(Model(manifest, vocabulary, weights), list(tasks))
    manifest = replace(manifest, scores=_final_scores(recipe, corpora, tagger))
    save_model(Model(manifest, vocabulary, weights), output)
    return manifest


def reference_tags(network: WindowNetwork, examples: Examples, tags: Sequence[str]) -> list[list[str]]:
    """Tag sentences with the plain torch module."""
    tagged = []
    with torch.no_grad():
        for task, rows, _, lengths in examples.in_order(_DEV_BATCH_SENTENCES):
            best = network.head(task).decode(network(rows, lengths, task), lengths)
            tagged += [[tags[i] for i in path.tolist()] for path in best.split(lengths.tolist())]
    return tagged


def _fit_network(
    recipe: Recipe,
    tasks: dict[str, Task],
    corpora: dict[str, Corpus],
    vocabulary: list[str],
    vectors: Vectors | None,
) -> WindowNetwork:
    config, schedule = recipe.network, recipe.training
    torch.manual_seed(schedule.seed)
    network = WindowNetwork(config, tasks, len(vocabulary), schedule.input_dropout, schedule.hidden_dropout)
    if vectors:
        network.state_dict()["tables.word.weight"][: len(vectors.table)] = torch.from_numpy(
            vectors.standard()
        )

    featurize = Featurizer(list(config.features), vocabulary, config.buckets)
    tags = {name: tag_set(name, task.labels) for name, task in tasks.items()}
    dev_sets = {name: encode(name, c.dev, tags[name], featurize) for name, c in corpora.items()}

    def dev_scores() -> dict[str, float]:
        figures = {}
        for name, examples in dev_sets.items():
            gold = [sentence.tags for sentence in corpora[name].dev]
            figures[name] = headline(score(name, gold, reference_tags(network, examples, tags[name])))
        return figures

    training_sets = [encode(name, c.train, tags[name], featurize) for name, c in corpora.items()]
    fit(network, training_sets, dev_scores, schedule)
    return network


def _initial_vectors(recipe: Recipe, recipe_path: Path) -> Vectors | None:
    if not recipe.vectors:
        return None
    path = recipe_path.parent / recipe.vectors.file  # They are made for a recipe, and are not among its data.
    vectors, width = read_vectors(path), recipe.network.features["word"]
    if vectors.table.shape[1] != width:
        raise InputError(
            f"{path}: {vectors.table.shape[1]} dimensions, but network.features.word is {width}."
        )
    return vectors


def _read_corpus(name: str, task: TaskRecipe, data: Path) -> Corpus:
    train, dev, test = (
        read_conll(data / file, name, task.column) if file else []
        for file in (task.train, task.dev, task.test)
    )
    if not dev:
        if len(train) < 2:
            raise InputError(f"{data / task.train}: one sentence is too few to train and select on.")
        kept = max(1, int(len(train) * (1 - task.dev_share)))
        train, dev = train[:kept], train[kept:]
    return Corpus(train + retokenized(name, train), dev, test)


def _labels(name: str, corpus: Corpus, path: Path) -> list[str]:
    labels = {tag for sentence in corpus.train for tag in sentence.tags}
    if marks_spans(name):
        labels = {tag[2:] for tag in labels - {OUTSIDE}}
    if not labels:
        raise InputError(f"{path}: every {name} tag is O, so there is nothing to learn.")
    return sorted(labels)


def _check_writable(output: Path) -> None:
    nearest = next(folder for folder in (output, *output.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{output}: cannot write a model there. Name a folder with --output.")


def _training_data(recipe: Recipe) -> list[TrainingData]:
    used = [TrainingData(use=name, file=t.train, terms=t.terms) for name, t in recipe.tasks.items()]
    if vectors := recipe.vectors:
        used.append(TrainingData(use="vectors", file=Path(vectors.file).name, terms=vectors.terms))
    return used


def _final_scores(recipe: Recipe, corpora: dict[str, Corpus], tagger: WindowTagger) -> list[Score]:
    scores = []
    for name, task in recipe.tasks.items():
        dev_file = task.dev or f"the last {task.dev_share:.0%} of {task.train}"
        splits = ("dev", dev_file, corpora[name].dev), ("test", task.test, corpora[name].test)
        for split, file, sentences in splits:
            if file:
                figures = evaluate_sentences(tagger, name, sentences)
                rounded = {measure: round(figure, 2) for measure, figure in figures.items()}
                scores.append(Score(task=name, split=split, file=file, figures=rounded))
    return scores
