"""Score a model on labelled sentences, with the runtime that `annotate` uses."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from tagmill.model.data.conll import LabelledSentence, read_conll
from tagmill.model.data.scoring import score
from tagmill.model.data.tags import OUTSIDE, marks_spans, tag_set
from tagmill.model.errors import InputError
from tagmill.model.folder import load_model
from tagmill.model.runtime.tagger import WindowTagger
from tagmill.model.selection import select_models
from tagmill.model.text.tokenizer import given_tokens


def evaluate(
    path: Path, task: str, folder: Path | None = None, column: int | None = None
) -> dict[str, float]:
    """Score a model, by default the bundled one, on a CoNLL or CoNLL-U file's own tokens."""
    (chosen,) = select_models([folder] if folder else [], [task])
    if chosen.tasks != (task,):
        raise InputError(f"Name one task with --task: {', '.join(chosen.tasks)}.")
    model = load_model(chosen.folder)
    sentences = read_conll(path, task, column)
    found = {tag for sentence in sentences for tag in sentence.tags}
    if marks_spans(task):
        found = {tag[2:] for tag in found - {OUTSIDE}}
    if found and found.isdisjoint(model.manifest.tasks[task].labels):
        raise InputError(
            f"{path}: none of its labels ({', '.join(sorted(found)[:5])}) is one of the model's "
            f"for {task}. Check --task, or name the column with --column."
        )
    return evaluate_sentences(WindowTagger(model, [task]), task, sentences)


def evaluate_sentences(
    tagger: WindowTagger, task: str, sentences: Sequence[LabelledSentence]
) -> dict[str, float]:
    predicted = predict(tagger, task, [sentence.words for sentence in sentences])
    return score(task, [sentence.tags for sentence in sentences], predicted)


def predict(tagger: WindowTagger, task: str, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return the tags of sentences that are already split into words."""
    predicted = []
    for part in given_tokens(sentences).parts():
        tagging = tagger.tag(part)[task]
        names = tag_set(task, tagging.labels)
        tags = [names[tag] for tag in tagging.tags.tolist()]
        predicted += [tags[low:high] for low, high in pairwise(part.bounds.tolist())]
    return predicted
