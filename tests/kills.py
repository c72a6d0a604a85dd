"""Stop a run at any one of its changes to storage, as a kill would."""

import itertools
import os
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tagmill.pipelines.storage import store_for
from tagmill.pipelines.storage.local import LocalStore


class Killed(BaseException):
    """No handler of errors catches it."""


@contextmanager
def killed_at(step, output, since=None):
    """Yield a list, which has an item afterwards if the run got as far as that step.

    With `since`, steps count only from the first change to that file of the output.
    """
    store, steps, kills = type(store_for(str(output))), itertools.count(), []
    is_counting = since is None

    def is_dead():
        if is_counting and next(steps) >= step:  # A dead process does not clean up, either.
            kills.append(step)
        return bool(kills)

    def dying(function):
        def change(*arguments, **options):
            nonlocal is_counting
            is_counting = is_counting or f"{output}/{since}" in arguments
            if is_dead():
                raise Killed
            return function(*arguments, **options)

        return change

    def remove_tree(folder, *arguments, remove=shutil.rmtree, **options):
        """A kill leaves half of the tree."""
        was_dead = bool(kills)
        if Path(folder).is_relative_to(output) and is_dead():
            if not was_dead:
                for file in sorted(path for path in Path(folder).rglob("*") if path.is_file())[::2]:
                    file.unlink()
            raise Killed
        remove(folder, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        names = ["publish", "delete_all", "move_all"]
        if store is LocalStore:
            names += ["delete", "exchange"]
            patch.setattr(os, "link", dying(os.link))
            patch.setattr(shutil, "rmtree", remove_tree)
        for name in names:
            patch.setattr(store, name, dying(getattr(store, name)))
        yield kills
