"""Files on a local or mounted disk."""

import ctypes
import errno
import glob
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from tagmill.pipelines.storage.store import EVERYTHING, StoredFile, Walk

_EXCHANGE, _HERE = 2, -100  # RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS; AT_FDCWD


class LocalStore:
    def stat(self, name: str) -> StoredFile | None:
        try:
            status = Path(name).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISDIR(status.st_mode):
            return None
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "not a regular file; save a pipe's output to a file first", name)
        return StoredFile(name, status.st_size, str(status.st_mtime_ns), status.st_ctime_ns)

    def walk(self, folder: str, how: Walk = EVERYTHING) -> Iterator[StoredFile]:
        pending, seen = [Path(folder)] if Path(folder).is_dir() else [], set()
        while pending:
            current = pending.pop()
            if (real := current.resolve()) in seen:  # Links may form a cycle.
                continue
            seen.add(real)
            try:
                with os.scandir(current) as entries:
                    for entry in entries:
                        if entry.is_dir():
                            if how.enters(entry.path):
                                pending.append(Path(entry.path))
                        elif entry.is_file() and (file := self.stat(entry.path)):
                            yield file
            except OSError as error:
                if how.on_error is None:
                    raise
                how.on_error(OSError(error.errno, error.strerror, str(current)))

    def glob(self, pattern: str, how: Walk = EVERYTHING) -> Iterator[StoredFile]:
        for match in glob.iglob(pattern, recursive=True):  # noqa: PTH207
            if file := self.stat(match):
                yield file
            elif how.enters(match.rstrip("/")):
                yield from self.walk(match.rstrip("/"), how)

    def open(self, name: str) -> BinaryIO:
        return Path(name).open("rb")

    def staging(self, folder: str) -> Path:
        Path(folder).mkdir(parents=True, exist_ok=True)
        return Path(folder)

    def publish(self, staged: Path, name: str) -> None:
        with staged.open("rb+") as file:
            os.fsync(file.fileno())  # Or a power cut could leave a committed file empty.
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        staged.replace(name)

    def exchange(self, first: str, second: str) -> None:
        """Give two folders each other's names in one step, which not every file system can."""
        system, one, other = ctypes.CDLL(None, use_errno=True), os.fsencode(first), os.fsencode(second)
        if hasattr(system, "renameat2"):
            has_failed = system.renameat2(_HERE, one, _HERE, other, _EXCHANGE)
        elif hasattr(system, "renamex_np"):
            has_failed = system.renamex_np(one, other, _EXCHANGE)
        else:
            raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS), second)
        if has_failed:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), second)

    def delete(self, name: str) -> None:
        Path(name).unlink(missing_ok=True)

    def move_all(self, moves: Sequence[tuple[str, str]]) -> None:
        for old, new in moves:
            if Path(old).exists():
                self.publish(Path(old), new)

    def delete_all(self, names: Sequence[str]) -> None:
        for name in names:
            self.delete(name)
