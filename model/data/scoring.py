"""Accuracy over tokens, and conlleval's precision, recall and F1 over spans, in percent."""

from collections.abc import Sequence

from tagmill.model.data.tags import marks_spans, spans_of

Tagging = Sequence[Sequence[str]]


def score(task: str, gold: Tagging, predicted: Tagging) -> dict[str, float]:
    """Return `accuracy`, or `precision`, `recall` and `f1` for a task of spans."""
    pairs = list(zip(gold, predicted, strict=True))
    if not marks_spans(task):
        right = sum(a == b for pair in pairs for a, b in zip(*pair, strict=True))
        return {"accuracy": _percent(right, sum(map(len, gold)))}
    wanted = {(i, span) for i, tags in enumerate(gold) for span in spans_of(tags)}
    found = {(i, span) for i, tags in enumerate(predicted) for span in spans_of(tags)}
    right = len(wanted & found)
    return {
        "precision": _percent(right, len(found)),
        "recall": _percent(right, len(wanted)),
        "f1": _percent(2 * right, len(found) + len(wanted)),
    }


def headline(figures: dict[str, float]) -> float:
    """Return the one figure that a task is judged by."""
    return figures["f1"] if "f1" in figures else figures["accuracy"]


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
