"""A knowledge base must be a local file to be memory-mapped. A machine's workers share one copy of it."""

import fcntl
import hashlib
import io
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from tagmill.model.base.arguments import Name
from tagmill.model.base.digests import digest
from tagmill.model.base.errors import InputError, TagmillError
from tagmill.model.base.kernel_cache import private_folder
from tagmill.model.stages.links import BUNDLED_BASE
from tagmill.model.stages.links.base import BASE_FILE, no_base
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.storage.names import full_name

_KEPT_SECONDS = 24 * 3600  # A copy that has not been opened for so long goes when another comes.
_MOST_PICKLED_BYTES = 4 << 20  # Dataflow allows a job's graph 10 MB.


def local_base(kb: Name | None) -> Path | None:
    """Return a local folder that holds the base which a user has named by its folder or URL."""
    if kb is None:
        return None
    if not os.fspath(kb):
        raise InputError("--kb is the empty string. Is a variable not set?")
    if (folder := full_name(os.fspath(kb))).startswith("/"):
        return Path(folder)
    if not (file := store_for(folder).stat(f"{folder}/{BASE_FILE}")):
        raise no_base(folder)
    return local_copy(file.name, digest(file.name, file.size, file.version), BASE_FILE).parent


def local_copy(name: str, identity: str, file_name: str) -> Path:
    """Fetch a stored file, unless this machine has one of that identity."""
    return _cached(partial(store_for(name).open, name), identity, file_name)


def travelling_base(kb: Name | None) -> Callable[[], Path]:
    """Return a function that pickles, and finds the base's file on any machine."""
    if kb is None:
        return _bundled_file
    folder = full_name(os.fspath(kb))
    if folder.startswith("/") and (file := Path(folder, BASE_FILE)).stat().st_size <= _MOST_PICKLED_BYTES:
        content = file.read_bytes()
        return partial(_cached, partial(io.BytesIO, content), hashlib.sha256(content).hexdigest(), BASE_FILE)
    return partial(_file_in, folder)


def _bundled_file() -> Path:
    return BUNDLED_BASE / BASE_FILE


def _file_in(folder: str) -> Path:
    local = local_base(folder)
    assert local
    return local / BASE_FILE


def _cached(source: Callable[[], BinaryIO], identity: str, file_name: str) -> Path:
    if not (private := private_folder()):
        raise TagmillError("No folder to keep a remote file's copy in. Set XDG_CACHE_HOME to a writable one.")
    copies = private / "copies"
    copies.mkdir(exist_ok=True)
    path = copies / identity / file_name
    with (private / "copies.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # One worker fetches, and the others wait.
        if not path.exists():
            _remove_unused(copies)
            path.parent.mkdir(exist_ok=True)
            with source() as original, (unfinished := path.with_name("unfinished")).open("wb") as copy:
                shutil.copyfileobj(original, copy)
                copy.flush()
                os.fsync(copy.fileno())
            unfinished.replace(path)
        os.utime(path.parent)
    return path


def _remove_unused(copies: Path) -> None:
    """A process that has a copy mapped keeps its pages."""
    for folder in copies.iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder)
