"""An output folder, and the order of steps that keeps rows from doubling.

Readers glob `*.parquet` and never see a commit record. So old rows go before new ones appear, and
a record is written after its files and deleted after them: a record that is absent proves that
its rows are gone, and one that lacks a file is void.
"""

import json
import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tagmill.pipelines.output.commit import Commit, decode_commit
from tagmill.pipelines.output.schema import TABLES
from tagmill.pipelines.output.trim import copy_rows_of
from tagmill.pipelines.storage import store_for

_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}")
_TEMPORARY = re.compile(rf"[0-9a-f]{{32}}\.tmp|{_NAME.pattern}\.failed")


@dataclass(frozen=True)
class Contents:
    commits: list[Commit]
    debris: list[str]  # names with files but no record, or a record but not every file


class OutputFolder:
    def __init__(self, root: str) -> None:
        self.root = root
        self._store = store_for(root)

    def contents(self) -> Contents:
        tables = [self._names(table, ".parquet") for table in TABLES]
        recorded = self.committed()
        whole = recorded.intersection(*tables)
        commits = {commit.name: commit for commit in self.commits(recorded)}
        return Contents([commits[name] for name in sorted(whole)], sorted(recorded.union(*tables) - whole))

    def committed(self) -> set[str]:
        return self._names("_commits", ".json")

    def commits(self, names: Iterable[str]) -> Iterator[Commit]:
        for name in names:
            yield replace(decode_commit(self._read(self._record(name)), self._record(name)), name=name)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Lend a temporary file's path, which no `*.parquet` glob matches."""
        path = self._store.staging(f"{self.root}/_tmp") / f"{uuid.uuid4().hex}.tmp"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def publish(self, commit: Commit, files: Mapping[str, Path], replaces: Iterable[str]) -> None:
        for name in replaces:
            if self._store.stat(self._record(name)):
                self.remove(name)
        for table in TABLES:
            self._store.publish(files[table], self._data(table, commit.name))
        self._write(self._record(commit.name), commit.encode())

    def remove(self, name: str) -> None:
        for table in reversed(TABLES):
            self._store.delete(self._data(table, name))
        self._store.delete(self._record(name))

    def trim(self, commit: Commit, inputs: Collection[str]) -> None:
        """Keep only these inputs' rows of a group. The record says so first, so a rerun can finish."""
        pieces = [piece for piece in commit.pieces if piece.input in inputs]
        if not pieces:
            self.remove(commit.name)
            return
        self._write(self._record(commit.name), replace(commit, pieces=pieces, trimming=True).encode())
        for table in reversed(TABLES):
            name = self._data(table, commit.name)
            with self.staged() as path:
                with self._store.open(name) as file:
                    copy_rows_of(inputs, file, table, path)
                self._store.publish(path, name)
        self._write(self._record(commit.name), replace(commit, pieces=pieces, trimming=False).encode())

    def note_failures(self, name: str, messages: list[str]) -> None:
        """Leave word for the driver, which not every engine can bring a result back to."""
        self._write(f"{self.root}/_tmp/{name}.failed", json.dumps(messages).encode())

    def failures(self) -> dict[str, list[str]]:
        names = self._names("_tmp", ".failed")
        return {name: json.loads(self._read(f"{self.root}/_tmp/{name}.failed")) for name in sorted(names)}

    def clear_temporary(self) -> None:
        for file in list(self._store.walk(f"{self.root}/_tmp")):
            if _TEMPORARY.fullmatch(file.name.removeprefix(f"{self.root}/_tmp/")):
                self._store.delete(file.name)

    def mark_complete(self, is_complete: bool) -> None:
        name = f"{self.root}/_SUCCESS"
        if not is_complete:
            self._store.delete(name)
        elif not self._store.stat(name):
            self._write(name, b"")

    def save_summary(self, name: str, summary: Mapping[str, object]) -> None:
        self._write(f"{self.root}/_runs/{name}.json", json.dumps(summary, indent=2).encode() + b"\n")

    def _names(self, folder: str, suffix: str) -> set[str]:
        """List tagmill's own files. It never touches any other."""
        files = (
            f.name.removeprefix(f"{self.root}/{folder}/") for f in self._store.walk(f"{self.root}/{folder}")
        )
        stems = (name.removesuffix(suffix) for name in files if name.endswith(suffix))
        return set(filter(_NAME.fullmatch, stems))

    def _data(self, table: str, name: str) -> str:
        return f"{self.root}/{table}/{name}.parquet"

    def _record(self, name: str) -> str:
        return f"{self.root}/_commits/{name}.json"

    def _read(self, name: str) -> bytes:
        with self._store.open(name) as file:
            return file.read()

    def _write(self, name: str, content: bytes) -> None:
        with self.staged() as path:
            path.write_bytes(content)
            self._store.publish(path, name)
