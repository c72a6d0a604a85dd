"""Models reach other machines through the output folder, which every worker can read."""

import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from tagmill.model.folder import MANIFEST, VOCABULARY, WEIGHTS
from tagmill.model.selection import ChosenModel
from tagmill.pipelines.work_folder import WorkFolder


def ship(models: Sequence[ChosenModel], folder: WorkFolder) -> None:
    for model in models:
        with folder.staged() as path:
            with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
                for file in (f for name in (MANIFEST, VOCABULARY, WEIGHTS) for f in model.folder.rglob(name)):
                    archive.write(file, file.relative_to(model.folder))
            folder.move_in(path, _name(model))


@contextmanager
def unpacked(models: Sequence[ChosenModel], folder: WorkFolder) -> Iterator[list[ChosenModel]]:
    with tempfile.TemporaryDirectory() as local:
        for model in models:
            zipfile.ZipFile(BytesIO(folder.read(_name(model)))).extractall(Path(local, model.hash))
        yield [replace(model, folder=Path(local, model.hash)) for model in models]


def _name(model: ChosenModel) -> str:
    return f"_tmp/{model.hash[:32]}.tmp"  # It goes with the run's other temporary files.
