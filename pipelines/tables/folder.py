"""An output folder's files.

Readers glob `*.parquet` in a table's folder. Workers write to `_pending/`, where no such glob looks, and a
sink moves the files in once a snapshot lists them.
"""

import json
from contextlib import suppress
from typing import BinaryIO, TypeVar

import msgspec

from tagmill.model.base.errors import InputError
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.schema import TABLES
from tagmill.pipelines.tables.snapshot import FORMAT_VERSION, Snapshot, StoredShard, published_name
from tagmill.pipelines.work.folder import WorkFolder

PENDING, LEDGER_FOLDER = "_pending", "_ledger"
SNAPSHOT, SUCCESS, REPORT = "_snapshot.json", "_SUCCESS", "_report.html"

Value = TypeVar("Value")


def pending_name(table: str, stem: str) -> str:
    return f"{PENDING}/{stem}.{table}"


def ledger_name(shard: str) -> str:
    return f"{LEDGER_FOLDER}/{shard}.ledger"


class OutputFolder(WorkFolder):
    def table_files(self) -> dict[str, StoredFile]:
        """List the published files, by their names in the folder."""
        return {
            published_name(table, stem): file
            for table in TABLES
            for stem, file in self.files(table, ".parquet").items()
        }

    def place_of(self, shard: StoredShard, table: str) -> str:
        """Return a file's name in the folder. Only a published one has a version."""
        file = shard.files[table]
        is_pending = not file.version and self.exists(pending_name(table, file.stem))
        return (pending_name if is_pending else published_name)(table, file.stem)

    def open_table(self, shard: StoredShard, table: str) -> BinaryIO:
        return self.open(self.place_of(shard, table))

    def snapshot(self) -> Snapshot | None:
        return self.load(SNAPSHOT, Snapshot)

    def commit(self, snapshot: Snapshot) -> None:
        self.save(SNAPSHOT, snapshot)

    def save(self, name: str, value: object) -> None:
        try:
            content = msgspec.json.encode(value)
        except (
            UnicodeEncodeError
        ):  # Python's own JSON is far slower, but takes a file's name that is not UTF-8.
            content = json.dumps(msgspec.to_builtins(value)).encode()
        self.write(name, content)

    def load(self, name: str, kind: type[Value]) -> Value | None:
        """Return None if the file is missing or damaged."""
        with suppress(FileNotFoundError, NotADirectoryError, ValueError, msgspec.ValidationError):
            described = json.loads(self.read(name))
            self.check_version(described.get("format_version") if isinstance(described, dict) else None)
            return msgspec.convert(described, kind, str_keys=True)
        return None

    def check_version(self, version: object) -> None:
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(f"{self}: a newer tagmill wrote this folder. Upgrade tagmill.")

    def mark_complete(self, is_complete: bool) -> None:
        if not is_complete:
            self.delete(SUCCESS)
        elif not self.exists(SUCCESS):
            self.write(SUCCESS, b"")
