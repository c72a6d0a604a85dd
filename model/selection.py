"""Which model fills which task."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tagmill.model.errors import InputError
from tagmill.model.folder import BUNDLED_TAGGER, read_manifest


@dataclass(frozen=True)
class ChosenModel:
    """A checked model folder, and the tasks wanted of it."""

    folder: Path
    name: str
    hash: str
    tasks: tuple[str, ...]


def select_models(folders: Sequence[Path], tasks: Sequence[str] | None) -> tuple[ChosenModel, ...]:
    """Check the models, by default the bundled ones, and share the tasks out among them.

    Without tasks, or with "all", each model does all that it offers.
    """
    manifests = {folder.resolve(): read_manifest(folder) for folder in folders or [BUNDLED_TAGGER]}
    offered = [task for manifest in manifests.values() for task in manifest.tasks]
    for task in tasks or []:
        if task not in (*offered, "all"):
            raise InputError(f'No model offers the task "{task}" (offered: {", ".join(offered)}).')
    wanted = offered if not tasks or "all" in tasks else tasks
    for task in wanted:
        if offered.count(task) > 1:
            rivals = [str(folder) for folder, manifest in manifests.items() if task in manifest.tasks]
            raise InputError(f'{" and ".join(rivals)} both fill "{task}". Give one model a task.')
    chosen = (
        ChosenModel(folder, m.name, m.hash, tuple(task for task in m.tasks if task in wanted))
        for folder, m in manifests.items()
    )
    return tuple(model for model in chosen if model.tasks)
