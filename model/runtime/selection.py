"""From `--model`, `--tasks` and the stages' options to what an annotator runs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tagmill.model.base.arguments import Folders, Names, Tasks, listed
from tagmill.model.base.digests import digest
from tagmill.model.base.errors import InputError
from tagmill.model.stages import STAGES
from tagmill.model.stages.stage import Stage
from tagmill.model.stored.selection import ChosenModel, offered_tasks, select_models

DEFAULT_TASKS = ("pos", "chunk", "ner")
SHOWN_TASKS = (*DEFAULT_TASKS, "srl", "hedge", "sentiment")


@dataclass(frozen=True)
class ChosenStage:
    name: str
    identity: str  # its version and its resource's hash: a change redoes the work
    resource: bytes = field(default=b"", compare=False, repr=False)
    file: Path | None = field(default=None, compare=False)  # its mapped file, on this machine

    def load(self) -> Stage:
        return next(stage for stage in STAGES if stage.name == self.name).load(self.resource, self.file)


@dataclass(frozen=True)
class Selection:
    """With no models and no stages, an annotator only tokenizes."""

    models: tuple[ChosenModel, ...] = ()
    stages: tuple[ChosenStage, ...] = ()
    language: str | None = None  # Texts that are known to be in another get no sentences.

    @property
    def tasks(self) -> list[str]:
        return [
            *(task for model in self.models for task in model.tasks),
            *(stage.name for stage in self.stages),
        ]


def select(model: Folders, tasks: Tasks, **files: Names | None) -> Selection:
    """Take arguments as users give them. `files` has the stages' options.

    A task that `model` offers wins over a stage of its name. The bundled model does the tasks that are
    wanted, or that a stage needs, and that `model` lacks.
    """
    folders = [Path(name).expanduser() for name in listed(model)]
    paths = {option: [Path(name).expanduser() for name in listed(names)] for option, names in files.items()}
    offered, wanted = offered_tasks(folders), _task_names(tasks)
    if wanted is None:
        wanted = offered if folders else list(DEFAULT_TASKS)
    elif "all" in wanted:
        wanted = [*(offered if folders else bundled_tasks()), *(task for task in wanted if task != "all")]

    stages: list[type[Stage]] = []
    needed: list[str] = []
    for stage in reversed(STAGES):  # A stage needs only earlier ones.
        is_named = stage.name in (*wanted, *needed) and stage.name not in offered
        if is_named and stage.option and not (paths.get(stage.option) or stage.default_files):
            raise InputError(f'The task "{stage.name}" needs --{stage.option} FILE.')
        if is_named or paths.get(stage.option or ""):
            stages.insert(0, stage)
            needed += stage.needs

    staged = {stage.name for stage in stages} - set(offered)
    learned = [task for task in (*wanted, *needed) if task not in staged]
    models = select_models(folders, learned, borrows=True) if learned else ()
    return Selection(models, tuple(_chosen(stage, paths.get(stage.option or "", [])) for stage in stages))


def shown_tasks(model: Folders, tasks: Tasks) -> Tasks:
    """Fill in the default of `tag`. With a model, it stays all that the model offers."""
    return SHOWN_TASKS if tasks is None and not listed(model) else tasks


def bundled_tasks() -> list[str]:
    """List what `all` stands for: the bundled model's tasks, and the stages that need no file."""
    return [*offered_tasks([]), *(stage.name for stage in STAGES if stage.default_files or not stage.option)]


def called_models(stage: type[Stage]) -> tuple[ChosenModel, ...]:
    return select_models([], stage.calls) if stage.calls else ()


def _task_names(tasks: Tasks) -> list[str] | None:
    if tasks is None:
        return None
    if names := [task.strip().lower() for task in (tasks.split(",") if isinstance(tasks, str) else tasks)]:
        return names
    raise InputError("Name at least one task.")


def _chosen(stage: type[Stage], files: Sequence[Path]) -> ChosenStage:
    files = files or stage.default_files
    resource = stage.read_resource(files)
    networks = [model.hash for model in called_models(stage)]
    identity = digest(stage.version, hashlib.sha256(resource).hexdigest(), *networks)
    return ChosenStage(stage.name, identity, resource, stage.mapped_file(files))
