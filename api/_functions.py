"""The functions that need no corpus."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from tagmill.model.base.arguments import Device, Folders, Name, Names, Offsets, Tasks, check_choice, listed

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.compute as pc

    from tagmill.model.runtime.selection import Selection
    from tagmill.pipelines.interactive.annotator import Annotator
    from tagmill.pipelines.interactive.document import Document
    from tagmill.pipelines.interactive.published import Published


def train(
    recipe: Name,
    output: Name,
    *,
    task: str | None = None,
    text_field: str | None = None,
    label_field: str | Sequence[str] | None = None,
    offsets: Offsets | None = None,
    column: int | None = None,
    data: Name | None = None,
    device: Device = "auto",
) -> dict[str, dict[str, dict[str, float]]]:
    """Train a model into a folder. Return its metrics by task, then by `dev` or `test`.

    With a `task`, `recipe` is a file of labelled texts, and the folder also gets `report.txt`.
    """
    from tagmill.model.datasets.examples import layout_of
    from tagmill.model.training.command import train_file

    check_choice("device", device, Device)
    layout = layout_of(text_field, label_field, offsets, column)
    manifest, _ = train_file(Path(recipe), Path(output), task, layout, _path(data), device)
    metrics: dict[str, dict[str, dict[str, float]]] = {}
    for score in manifest.scores:
        metrics.setdefault(score.task, {})[score.split] = score.figures
    return metrics


def evaluate(
    file: Name,
    task: str,
    *,
    model: Name | None = None,
    kb: Name | None = None,
    text_field: str | None = None,
    label_field: str | Sequence[str] | None = None,
    offsets: Offsets | None = None,
    column: int | None = None,
    annotator: int = 0,
) -> dict[str, float]:
    """Score a model, by default the bundled one, on a labelled file, in percent."""
    from tagmill.model.datasets.examples import layout_of
    from tagmill.model.evaluation.files import evaluate as evaluate_model
    from tagmill.pipelines.work.local_copies import local_base

    layout = layout_of(text_field, label_field, offsets, column)
    return evaluate_model(Path(file), task.lower(), _path(model), layout, annotator, local_base(kb))


def tag(
    text: str,
    *,
    model: Folders = None,
    tasks: Tasks = None,
    terms: Names | None = None,
    kb: Name | None = None,
    published: "Published" = None,
) -> "Document":
    """Annotate one text, by default with the tasks of `tagmill tag`. The model stays loaded."""
    from tagmill.model.runtime.selection import select, shown_tasks
    from tagmill.pipelines.work.local_copies import local_base

    selection = select(model, shown_tasks(model, tasks), terms=terms, kb=local_base(kb))
    return _annotator(selection)(text, published=published)


def neighbors(vectors: Name, words: str | list[str]) -> dict[str, list[str]]:
    """Return each word's ten nearest words."""
    from tagmill.pretrain.neighbors import nearest_words

    words = listed(words)
    return {
        word: found.nearest for word, found in zip(words, nearest_words(Path(vectors), words), strict=True)
    }


def report(folder: Name) -> str:
    """Write `_report.html` into an output folder, and return its full name."""
    from tagmill.pipelines.report.page import write_report

    return write_report(os.fspath(folder))


def read(
    folder: Name,
    view: str = "sentences",
    *,
    columns: str | Sequence[str] | None = None,
    where: "pc.Expression | None" = None,
) -> "pa.Table":
    """Return a table of an output folder, or one layer of it unnested, such as "entities" or "labels"."""
    from tagmill.pipelines.query.read import read_view

    return read_view(os.fspath(folder), view, None if columns is None else listed(columns), where)


def query(folder: Name, sql: str) -> "pa.Table":
    """Run DuckDB's SQL over an output folder, in which each view of `read` is a table of its name."""
    from tagmill.pipelines.query.sql import query_table

    return query_table(os.fspath(folder), sql)


@lru_cache(maxsize=1)
def _annotator(selection: "Selection") -> "Annotator":
    from tagmill.pipelines.interactive.annotator import Annotator

    return Annotator(selection)


def _path(name: Name | None) -> Path | None:
    return None if name is None else Path(name)
