"""Files on a local or mounted disk."""

import glob
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tagmill.pipelines.storage.store import StoredFile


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
        return StoredFile(name, status.st_size, str(status.st_mtime_ns))

    def walk(self, folder: str) -> Iterator[StoredFile]:
        pending, seen = [Path(folder)] if Path(folder).is_dir() else [], set()
        while pending:
            current = pending.pop()
            if (real := current.resolve()) in seen:  # Links may form a cycle.
                continue
            seen.add(real)
            with os.scandir(current) as entries:
                for entry in entries:
                    if entry.is_dir():
                        pending.append(Path(entry.path))
                    elif entry.is_file() and (file := self.stat(entry.path)):
                        yield file

    def glob(self, pattern: str) -> Iterator[str]:
        return glob.iglob(pattern, recursive=True)  # noqa: PTH207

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

    def delete(self, name: str) -> None:
        Path(name).unlink(missing_ok=True)
