"""A folder that a job's driver and workers all write into, on disk or in a bucket."""

import json
import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tagmill.model.base.errors import TagmillError, cause_of, failure_of
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.work.shards import Shard

_HASHES = r"[0-9a-f]{16}-[0-9a-f]{16}"


class WorkFolder:
    """Names are relative to the root. It pickles as its root alone."""

    def __init__(self, root: str) -> None:
        self.root = root

    def __str__(self) -> str:
        return self.root

    def stat(self, name: str) -> StoredFile | None:
        return store_for(self.root).stat(f"{self}/{name}")

    def exists(self, name: str) -> bool:
        return self.stat(name) is not None

    def open(self, name: str) -> BinaryIO:
        return store_for(self.root).open(f"{self}/{name}")

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    def write(self, name: str, content: bytes) -> None:
        with self.temporary_file() as path:
            path.write_bytes(content)
            self.move_in(path, name)

    def delete(self, name: str) -> None:
        store_for(self.root).delete(f"{self}/{name}")

    def delete_all(self, names: Iterable[str]) -> None:
        store_for(self.root).delete_all([f"{self}/{name}" for name in names])

    @contextmanager
    def temporary_file(self) -> Iterator[Path]:
        """Lend a temporary file's path, which no `*.parquet` glob matches."""
        path = store_for(self.root).staging(f"{self}/_tmp") / f"{uuid.uuid4().hex}.tmp"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def move_in(self, file: Path, name: str) -> None:
        store_for(self.root).publish(file, f"{self}/{name}")

    def names(self, folder: str, suffix: str, stem: str = _HASHES) -> set[str]:
        """List, without the suffix, the files of one of tagmill's own patterns. It touches no others."""
        return set(self.files(folder, suffix, stem))

    def files(self, folder: str, suffix: str, stem: str = _HASHES) -> dict[str, StoredFile]:
        pattern = re.compile(f"{re.escape(f'{self}/{folder}/')}({stem}){re.escape(suffix)}")
        files = store_for(self.root).walk(f"{self}/{folder}")
        return {match[1]: file for file in files if (match := pattern.fullmatch(file.name))}

    def note_failures(self, name: str, messages: list[str]) -> None:
        """Leave word for the driver, which not every engine can bring a result back to."""
        self.write(f"_tmp/{name}.failed", json.dumps(messages).encode())

    @contextmanager
    def noting_errors(self, name: str) -> Iterator[None]:
        """Unlike a failure, an error counts only if no later attempt succeeds."""
        try:
            with self.naming_storage_errors():
                yield
        except Exception as error:
            with suppress(OSError):
                self.write(f"_tmp/{name}.error", failure_of(error).encode(errors="replace"))
            raise

    @contextmanager
    def naming_storage_errors(self) -> Iterator[None]:
        """An error that names no other file, as that of a full disk does not, is this folder's."""
        try:
            yield
        except OSError as error:
            if error.filename and not str(error.filename).startswith(f"{self}/"):
                raise TagmillError(f"{error.filename}: {cause_of(error)}.") from error
            raise TagmillError(f"{self}: cannot write there ({cause_of(error)}).") from error

    def causes(self, names: Iterable[str], errors: Mapping[str, str]) -> dict[str, str]:
        """Say why each of some units of work left no result, from notes or the engine's errors."""
        erred, causes = self.names("_tmp", ".error"), {}
        for name in names:
            cause = self.read(f"_tmp/{name}.error").decode() if name in erred else errors.get(name)
            causes[name] = cause or f"its worker left no result in {self}"
        return causes

    def failures(
        self, shards: Sequence[Shard], done: Collection[str], errors: Mapping[str, str]
    ) -> list[str]:
        """Return a line for each input that failed, or one for the folder if that is at fault."""
        noted = self.names("_tmp", ".failed")
        lines = [line for name in sorted(noted) for line in json.loads(self.read(f"_tmp/{name}.failed"))]
        failed = [shard for shard in shards if shard.name not in done and shard.name not in noted]
        causes = self.causes([shard.name for shard in failed], errors) if failed else {}
        for shard in failed:
            names, cause = list(dict.fromkeys(piece.file.name for piece in shard.pieces)), causes[shard.name]
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            is_placed = cause.startswith(tuple(f"{name}:" for name in (self.root, *names)))
            lines.append(f"{cause}." if is_placed else f"{names[0]}{more}: {cause}.")
        return list(dict.fromkeys(lines))

    def clear_temporary(self) -> None:
        names = self.names("_tmp", "", rf"[0-9a-f]{{32}}\.tmp|{_HASHES}\.(?:failed|error)")
        self.delete_all(f"_tmp/{name}" for name in names)
