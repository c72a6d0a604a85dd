"""Models and the stages' resources reach other machines through a job's output folder."""

import hashlib
import pickle
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, Generic, TypeVar

from tagmill.model.base.errors import TagmillError
from tagmill.model.runtime.selection import ChosenStage, Selection
from tagmill.model.stored.folder import MANIFEST, VOCABULARY, WEIGHTS
from tagmill.model.stored.selection import ChosenModel
from tagmill.pipelines.work.folder import WorkFolder
from tagmill.pipelines.work.local_copies import local_copy
from tagmill.pipelines.work.shards import Job

Value = TypeVar("Value")


def pack(model: ChosenModel, path: Path) -> None:
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in (f for name in (MANIFEST, VOCABULARY, WEIGHTS) for f in model.folder.rglob(name)):
            archive.write(file, file.relative_to(model.folder))


@contextmanager
def unpacked(
    models: Sequence[ChosenModel], read: Callable[[ChosenModel], bytes]
) -> Iterator[tuple[ChosenModel, ...]]:
    with tempfile.TemporaryDirectory() as local:
        for model in models:
            zipfile.ZipFile(BytesIO(read(model))).extractall(Path(local, model.hash))
        yield tuple(replace(model, folder=Path(local, model.hash)) for model in models)


def ship(job: Job, folder: WorkFolder) -> None:
    """Leave what workers need among the run's temporary files."""
    for stage in job.selection.stages:
        folder.write(shipped_name(stage.name, stage.identity), stage.resource)
        if stage.file and job.ships_models:
            with folder.temporary_file() as path:
                shutil.copyfile(stage.file, path)
                folder.move_in(path, shipped_name(stage.identity))
    for model in job.selection.models if job.ships_models else ():
        with folder.temporary_file() as path:
            pack(model, path)
            folder.move_in(path, shipped_name(model.hash))


def without_resources(job: Job) -> Job:
    """Return the job as it is pickled for each shard."""
    stages = tuple(replace(stage, resource=b"") for stage in job.selection.stages)
    return replace(job, selection=replace(job.selection, stages=stages))


@contextmanager
def received(job: Job, folder: WorkFolder) -> Iterator[Selection]:
    """Undo `ship`, on a worker."""
    models = job.selection.models
    stages = tuple(_received_stage(stage, folder, job.ships_models) for stage in job.selection.stages)
    with unpacked(
        models if job.ships_models else (), lambda model: folder.read(shipped_name(model.hash))
    ) as local:
        yield replace(job.selection, models=local or models, stages=stages)


def _received_stage(stage: ChosenStage, folder: WorkFolder, is_remote: bool) -> ChosenStage:
    if stage.file and is_remote:
        copy = local_copy(f"{folder}/{shipped_name(stage.identity)}", stage.identity, stage.file.name)
        stage = replace(stage, file=copy)
    return replace(stage, resource=folder.read(shipped_name(stage.name, stage.identity)))


def shipped_name(*identity: str) -> str:
    return f"_tmp/{hashlib.sha256(' '.join(identity).encode()).hexdigest()[:32]}.tmp"


class Reference(Generic[Value]):
    """A large value that pickles as the name of a temporary file, so that it stays out of a job's graph."""

    def __init__(self, folder: WorkFolder, value: Value | None, checksum: str = "") -> None:
        self._folder, self._value, self._checksum = folder, value, checksum

    def get(self) -> Value:
        if self._value is None:
            content = self._folder.read(shipped_name(self._checksum))
            # Only what the job's own driver pickled is ever unpickled.
            if hashlib.sha256(content).hexdigest() != self._checksum:
                raise TagmillError(f"{self._folder}: the plan of this run has been changed. Run again.")
            self._value = pickle.loads(content)
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._checksum:
            content = pickle.dumps(self._value)
            checksum = hashlib.sha256(content).hexdigest()
            self._folder.write(shipped_name(checksum), content)
            self._checksum = checksum
        return Reference, (self._folder, None, self._checksum)


class _ReferencedList(Sequence[Value]):
    def __init__(self, items: Reference[Sequence[Value]]) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items.get())

    def __getitem__(self, place: Any) -> Any:
        return self._items.get()[place]


def by_reference(folder: WorkFolder, items: Sequence[Value]) -> Sequence[Value]:
    return _ReferencedList(Reference(folder, items))
