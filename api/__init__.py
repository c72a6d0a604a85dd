"""tagmill turns raw corpora into Parquet tables of linguistic annotations.

    >>> annotator = tagmill.load()
    >>> annotator("Ada Lovelace was born in London.").entities

The names in `__all__` are public, with `tagmill.spark.annotate` and `tagmill.beam.Annotate`. All else is
private. Each name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tagmill._version import __version__ as __version__

if TYPE_CHECKING:
    from tagmill._functions import evaluate, neighbors, query, read, report, tag, train
    from tagmill.model.base.errors import InputError, TagmillError
    from tagmill.pipelines.commands import annotate, build_kb, distil, erase, pretrain_lm, tokenize
    from tagmill.pipelines.interactive.annotator import Annotator, load
    from tagmill.pipelines.interactive.document import Document, Documents
    from tagmill.pipelines.interactive.records import Frame, Sentence, Span, Token

__all__ = [
    "Annotator",
    "Document",
    "Documents",
    "Frame",
    "InputError",
    "Sentence",
    "Span",
    "TagmillError",
    "Token",
    "annotate",
    "build_kb",
    "distil",
    "erase",
    "evaluate",
    "load",
    "neighbors",
    "pretrain_lm",
    "query",
    "read",
    "report",
    "tag",
    "tokenize",
    "train",
]

_HOMES = {
    "_functions": ["evaluate", "neighbors", "query", "read", "report", "tag", "train"],
    "model.base.errors": ["InputError", "TagmillError"],
    "pipelines.commands": ["annotate", "build_kb", "distil", "erase", "pretrain_lm", "tokenize"],
    "pipelines.interactive.annotator": ["Annotator", "load"],
    "pipelines.interactive.document": ["Document", "Documents"],
    "pipelines.interactive.records": ["Frame", "Sentence", "Span", "Token"],
}

if not TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name: str) -> object:
        if name in ("spark", "beam"):
            return import_module(f"tagmill.{name}")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"tagmill.{home}"), name)
        raise AttributeError(f"module 'tagmill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
