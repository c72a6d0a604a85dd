"""Texts of a user's own pipeline, annotated by `RunInference`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.ml.inference.base import ModelHandler, RunInference

from tagmill.model.annotator import BATCH_CHARACTERS, ROW_CHARACTERS
from tagmill.model.base.arguments import Device, Folders, Name, Names, Tasks, check_choice
from tagmill.model.runtime.selection import select
from tagmill.pipelines.interactive.annotator import Annotator
from tagmill.pipelines.interactive.portable import PortableSelection, portable
from tagmill.pipelines.work.local_copies import local_base


class Annotate(beam.PTransform):  # type: ignore[misc]
    """From `str` to `Document`, or from `(key, str)` to `(key, Document)`.

    In `(key, str, date)`, the date is the text's `published`.
    Workers need tagmill installed, and any `model` folder at the same path.
    Word lists are read at once, and travel with the pipeline. So does a small knowledge base. Workers
    fetch one that is in a bucket, and need a large local one at the same path.
    """

    def __init__(
        self,
        *,
        model: Folders = None,
        tasks: Tasks = None,
        terms: Names | None = None,
        kb: Name | None = None,
        device: Device = "auto",
    ) -> None:
        super().__init__()
        check_choice("device", device, Device)
        selection = select(model, tasks, terms=terms, kb=local_base(kb))
        self._handler = _Handler(portable(selection, kb), device)

    def expand(self, texts: Any) -> Any:
        return texts | RunInference(self._handler)


class _Handler(ModelHandler):  # type: ignore[misc]
    def __init__(self, selection: PortableSelection, device: Device) -> None:
        super().__init__()
        self._selection, self._device = selection, device

    def load_model(self) -> Annotator:
        return Annotator(self._selection.on_this_machine(), self._device)

    def run_inference(
        self, batch: Sequence[Any], model: Annotator, inference_args: object = None
    ) -> Iterable[Any]:
        documents = model([_text(element) for element in batch], published=map(_published, batch))
        return [(e[0], d) if isinstance(e, tuple) else d for e, d in zip(batch, documents, strict=True)]

    def batch_elements_kwargs(self) -> Mapping[str, Any]:
        # Beam's own sizing starts from single elements, and each batch tables its words anew.
        return {
            "min_batch_size": BATCH_CHARACTERS,
            "max_batch_size": BATCH_CHARACTERS,
            "element_size_fn": _size,
        }

    def get_num_bytes(self, batch: Sequence[Any]) -> int:
        return sum(len(_text(element)) for element in batch)

    def get_metrics_namespace(self) -> str:
        return "tagmill"


def _text(element: object) -> str:
    text = element[1] if isinstance(element, tuple) and len(element) in (2, 3) else element
    if not isinstance(text, str):
        raise TypeError(f"Annotate takes a str, (key, str) or (key, str, date), not {type(text).__name__}.")
    return text


def _published(element: object) -> Any:
    return element[2] if isinstance(element, tuple) and len(element) == 3 else None


def _size(element: object) -> int:
    return len(_text(element)) + ROW_CHARACTERS
