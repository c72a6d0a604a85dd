"""Which inputs are no longer there. When in doubt they are, so only a listing that succeeds is believed."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tagmill.model.base.errors import InputError, cause_of
from tagmill.pipelines.sources.inputs import is_hidden
from tagmill.pipelines.storage import each_of, store_for
from tagmill.pipelines.storage.store import Walk
from tagmill.pipelines.tables.snapshot import Input


@dataclass(frozen=True)
class Absence:
    has_folder: bool = True  # whether its folder is still there, with other files
    doubt: str = ""  # why it may exist after all


def find_absences(unlisted: Iterable[Input], roots: Collection[str]) -> dict[str, Absence]:
    """Return those that cannot be found, by name. `roots` are the starts of the names that the run lists."""

    @cache
    def entries(folder: str) -> set[str]:
        names: list[str] = []

        def enters(subfolder: str) -> bool:
            names.append(subfolder)
            return False

        names += [file.name for file in store_for(folder or "/").walk(folder or "/", Walk(enters=enters))]
        return {name.removeprefix(f"{folder}/").partition("/")[0] for name in names}

    def absence(name: str) -> Absence | None:
        folder, _, child = name.rpartition("/")
        try:
            # A web server's index page need not link to every file.
            if child in entries(folder) or (name.startswith("http") and store_for(name).stat(name)):
                return None
            if mounts[name] and not os.path.ismount(mounts[name]):
                return Absence(doubt=f"{mounts[name]} is no longer mounted, so its rows are kept.")
            has_folder = not all(map(is_hidden, entries(folder)))
            while folder and all(map(is_hidden, entries(folder))):
                if "://" in folder and not folder.startswith(tuple(roots)):
                    if name.startswith(tuple(roots)) and not entries(folder):
                        return Absence(doubt=f"{folder} now lists no files, so its rows are kept.")
                    return Absence(has_folder=False)
                folder, _, child = folder.rpartition("/")
            if child in entries(folder):
                return Absence(
                    doubt=f"{folder}/{child} is empty, like a disk that is not mounted, so its rows are "
                    "kept. To drop them, remove the empty folder and prune again."
                )
        except (OSError, InputError) as error:
            return Absence(doubt=f"{folder}: {cause_of(error)}, so its rows are kept.")
        return Absence(has_folder)

    mounts = {each.name: each.mount for each in unlisted}
    found = zip(mounts, each_of(absence, list(mounts)), strict=True)
    return {name: each for name, each in found if each}


def mount_point(folder: str) -> str:
    if "://" in folder:
        return ""
    return str(next(path for path in (Path(folder or "/"), *Path(folder).parents) if os.path.ismount(path)))
