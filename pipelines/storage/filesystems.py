"""HDFS, Azure and every other store that fsspec knows.

fsspec's `find`, `glob`, `rm` and `copy` are not used: they pass over errors, or expand wildcards in names.
"""

import errno
import hashlib
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from tagmill.model.base.errors import InputError, cause_of
from tagmill.pipelines.storage.globs import is_at_or_below_a_match, literal_start, may_hold_a_match
from tagmill.pipelines.storage.names import split_url
from tagmill.pipelines.storage.ranges import Chunk, open_ranges
from tagmill.pipelines.storage.retries import with_retries
from tagmill.pipelines.storage.store import EVERYTHING, StoredFile, Walk

Answer = TypeVar("Answer")
Info = Mapping[str, Any]

# What file systems call the field that changes with a file's content, best first.
_VERSION_FIELDS = ("etag", "ETag", "mtime", "modificationTime", "last_modified", "LastModified", "modified")
# Azure shows an upload only once it is whole, whereas a copy shows as an empty file until it ends.
_UPLOADS_ATOMICALLY = ("abfs", "abfss", "az")


class FsspecStore:
    """The `Store` protocol for the names that start with one `scheme://authority`."""

    swaps_atomically = False

    def __init__(self, scheme: str, authority: str) -> None:
        self._scheme, self._url = scheme, f"{scheme}://{authority}"
        self._of_thread = threading.local()
        self._temporary_folders: frozenset[str] = frozenset()
        try:
            self._first = self._of_thread.filesystem = _connect(self._url)
        except Exception as error:  # an unknown scheme, a missing package, or settings that it lacks
            raise InputError(f"Cannot use {scheme}:// names: {cause_of(error)}. {_advice(scheme)}") from None
        # A file system may or may not count the authority as part of a path.
        self._root_path = self._first._strip_protocol(f"{self._url}/x").removesuffix("x")

    def stat(self, name: str) -> StoredFile | None:
        info = self._info(name)
        return self._described(name, info) if info and info["type"] == "file" else None

    def walk(self, folder: str, how: Walk = EVERYTHING) -> Iterator[StoredFile]:
        pending = [folder]
        while pending:
            try:
                entries = self._entries(current := pending.pop(), is_listed=current != folder)
            except OSError as error:
                if how.on_error is None:
                    raise
                how.on_error(error)
                continue
            for name, info in entries.items():
                if info["type"] == "file":
                    yield self._described(name, info)
                elif info["type"] == "directory" and how.enters(name):
                    pending.append(name)

    def glob(self, pattern: str, how: Walk = EVERYTHING) -> Iterator[StoredFile]:
        def enters(folder: str) -> bool:
            if is_at_or_below_a_match(folder, pattern):
                return how.enters(folder)
            return may_hold_a_match(folder, pattern)

        files = self.walk(literal_start(pattern).rpartition("/")[0], replace(how, enters=enters))
        return (file for file in files if is_at_or_below_a_match(file.name, pattern))

    def open(self, name: str) -> BinaryIO:
        return open_ranges(name, partial(self._fetch, name), lambda: self._existing_info(name)["size"])

    def staging(self, folder: str) -> Path:
        self._temporary_folders |= {folder}
        return Path(tempfile.gettempdir())

    def publish(self, staged: Path, name: str) -> None:
        self._upload(staged, name, self._temporary_name(name))

    def read_for_swap(self, name: str) -> tuple[bytes, str]:
        """Return a small file's content, and the version to give `swap`."""
        content = self._call(name, lambda filesystem, path: filesystem.cat_file(path))
        return content, hashlib.sha256(content).hexdigest()

    def swap(self, name: str, content: bytes, version: str | None) -> bool:
        """Write only if the file is still at a version or, for None, absent. Another writer may slip in."""
        try:
            found = self.read_for_swap(name)[1]
        except FileNotFoundError:
            found = None
        if found != version:
            return False
        with tempfile.NamedTemporaryFile() as staged:
            staged.write(content)
            staged.flush()
            # Not by way of the temporary folder, which the run may be clearing.
            self._upload(Path(staged.name), name, _hidden_name_beside(name))
        return True

    def move_all(self, moves: Sequence[tuple[str, str]]) -> None:
        for old, new in moves:
            if old != new and self._info(old):
                self._replace(old, new)

    def delete(self, name: str) -> None:
        try:
            self._call(name, lambda filesystem, path: filesystem.rm_file(path))
        except OSError:
            if self._info(name):  # Not every file system tells a missing file from other failures.
                raise

    def delete_all(self, names: Sequence[str]) -> None:
        for name in names:
            self.delete(name)

    def _filesystem(self) -> Any:
        """Like fsspec itself, share only asynchronous file systems between threads."""
        if not hasattr(self._of_thread, "filesystem"):
            self._of_thread.filesystem = self._first if self._first.async_impl else _connect(self._url)
        return self._of_thread.filesystem

    def _path(self, name: str) -> str:
        return self._root_path + split_url(name)[2]

    def _call(self, name: str, call: Callable[[Any, str], Answer]) -> Answer:
        """Call a function of the file system and the name's path in it."""
        try:
            return with_retries(name, lambda: call(self._filesystem(), self._path(name)))
        except OSError as error:
            if isinstance(error.__cause__, FileNotFoundError | NotADirectoryError):
                raise FileNotFoundError(errno.ENOENT, "No such file or directory", name) from error
            raise

    def _existing_info(self, name: str) -> Info:
        return self._call(name, lambda filesystem, path: filesystem.info(path))

    def _info(self, name: str) -> Info | None:
        try:
            return self._existing_info(name)
        except FileNotFoundError:
            return None

    def _entries(self, folder: str, is_listed: bool = False) -> dict[str, Info]:
        try:
            listed = self._call(folder, lambda filesystem, path: filesystem.ls(path, detail=True))
        except FileNotFoundError:
            if is_listed:  # Arrow's HDFS client gives this answer for any I/O error.
                raise OSError(errno.EIO, "not found, although its parent lists it", folder) from None
            return {}
        entries = {}
        for info in listed:
            path = info["name"].strip("/")
            if path != self._path(folder).strip("/"):  # A file, or a folder's marker, lists itself.
                name = f"{folder}/{path.rpartition('/')[2]}"
                is_link = info["type"] not in ("file", "directory")
                entries[name] = (self._info(name) or info) if is_link else info
        return entries

    def _described(self, name: str, info: Info) -> StoredFile:
        if info["size"] is None:
            raise OSError(errno.ESPIPE, "the store does not tell its size; copy it to a disk first", name)
        if not (version := self._version(info)):
            with self.open(name) as file:  # Slow, but a change is never missed.
                version = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        return StoredFile(name, info["size"], version)

    def _version(self, info: Info) -> str:
        # In memory, writing a file creates it anew.
        fields = ("created",) if self._scheme == "memory" else _VERSION_FIELDS
        value = next((info[field] for field in fields if info.get(field)), "")
        # A listing and a look at one file may give the same value in different forms.
        return str(value.timestamp() if isinstance(value, datetime) else value).strip('"')

    def _fetch(self, name: str, start: int, length: int | None) -> Chunk:
        info = self._existing_info(name)
        size = info["size"]
        stop = size if length is None else min(size, start + length)
        content = self._call(name, partial(_read_range, start=start, stop=stop)) if start < stop else b""
        return Chunk(content, f"{size} {self._version(info)}", size)

    def _temporary_name(self, name: str) -> str:
        """Prefer the job's temporary folder, where the next run clears what a killed one left."""
        folders = [f for f in self._temporary_folders if name.startswith(f"{f.rpartition('/')[0]}/")]
        return f"{max(folders, key=len)}/{uuid.uuid4().hex}.tmp" if folders else _hidden_name_beside(name)

    def _make_parent(self, name: str) -> None:
        parent = name.rpartition("/")[0]
        self._call(parent, lambda filesystem, path: filesystem.makedirs(path, exist_ok=True))

    def _put(self, staged: Path, name: str) -> None:
        self._call(name, lambda filesystem, path: filesystem.put_file(str(staged), path))

    def _upload(self, staged: Path, name: str, temporary: str) -> None:
        if self._scheme in _UPLOADS_ATOMICALLY:
            self._put(staged, name)
            return
        try:
            self._make_parent(temporary)
            self._put(staged, temporary)
            self._replace(temporary, name)
        except OSError:
            with suppress(OSError):
                self.delete(temporary)
            raise

    def _replace(self, old: str, new: str) -> None:
        """HDFS will not rename onto a file. That file then steps aside, and its name is briefly absent."""
        self._make_parent(new)
        try:
            self._rename(old, new)
            return
        except OSError:
            if not (self._info(old) and (found := self._info(new)) and found["type"] == "file"):
                raise
        aside = self._temporary_name(new)
        self._make_parent(aside)
        self._rename(new, aside)
        try:
            self._rename(old, new)
        except OSError:
            self._rename(aside, new)
            raise
        self.delete(aside)

    def _rename(self, old: str, new: str) -> None:
        target = self._path(new)
        if not _can_rename(self._first):
            self._call(old, lambda filesystem, path: _copy_whole(filesystem, path, target))
            self.delete(old)
            return
        self._call(old, lambda filesystem, path: filesystem.mv(path, target))
        if self._info(old):  # WebHDFS refuses without an error.
            raise OSError(errno.EIO, f"the store would not rename it to {new}", old)


def _connect(url: str) -> Any:
    import fsspec
    from fsspec.dircache import DirCache

    filesystem, _ = fsspec.core.url_to_fs(f"{url}/", skip_instance_cache=True)
    filesystem.dircache = DirCache(use_listings_cache=False)  # Other machines write here too.
    return filesystem


def _advice(scheme: str) -> str:
    if scheme == "dbfs":
        return "Run where /dbfs is mounted, or give fsspec an instance and a token."
    return "Give a path, an s3:// or gs:// URL, or one that fsspec is set up to open."


def _can_rename(filesystem: Any) -> bool:
    from fsspec import AbstractFileSystem

    return type(filesystem).mv is not AbstractFileSystem.mv


def _copy_whole(filesystem: Any, path: str, target: str) -> None:
    filesystem.cp_file(path, target)
    if filesystem.size(target) != filesystem.size(path):  # Azure may answer before it has copied.
        raise TimeoutError(f"its copy to {target} has not finished")


def _read_range(filesystem: Any, path: str, start: int, stop: int) -> bytes:
    from fsspec.implementations.arrow import ArrowFSWrapper

    if isinstance(filesystem, ArrowFSWrapper):  # HDFS, whose `cat_file` fails on a range that starts at 0
        with filesystem.open(path, "rb") as file:
            file.seek(start)
            content = file.read(stop - start)
    else:
        content = filesystem.cat_file(path, start=start, end=stop)
    if len(content) != stop - start:
        raise OSError(errno.EIO, f"the store gave {len(content)} bytes for a range of {stop - start}")
    return content


def _hidden_name_beside(name: str) -> str:
    return f"{name.rpartition('/')[0]}/.{uuid.uuid4().hex}.tmp"
