"""Plain folders of Parquet files, which readers glob."""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from tagmill.pipelines.sinks.sink import FileOfTable
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.storage.local import LocalStore
from tagmill.pipelines.tables.folder import PENDING, OutputFolder, pending_name
from tagmill.pipelines.tables.schema import TABLES
from tagmill.pipelines.tables.snapshot import published_name

# A reader that has opened a table's folder lists that one, under any name. It must not be emptied meanwhile.
GRACE_SECONDS = 0.25


class ParquetSink:
    def __init__(self, folder: OutputFolder) -> None:
        self._folder, self._store = folder, store_for(folder.root)
        self._spares = Path(folder.root, PENDING, "tables")

    def publish(self, added: Sequence[FileOfTable], removed: Sequence[FileOfTable]) -> None:
        if isinstance(self._store, LocalStore):
            self._exchange_tables(self._store, added, removed)
        # Where the tables have been exchanged, this leaves them as they are.
        folder = self._folder
        self._store.move_all(
            [(f"{folder}/{pending_name(*f)}", f"{folder}/{published_name(*f)}") for f in added]
        )
        folder.delete_all([*(published_name(*file) for file in removed), *(pending_name(*f) for f in added)])

    def _exchange_tables(
        self, store: LocalStore, added: Sequence[FileOfTable], removed: Sequence[FileOfTable]
    ) -> None:
        """Replace each table's folder by one of hard links to the files that it is to hold."""
        shutil.rmtree(self._spares, ignore_errors=True)
        had_files = False
        for table in TABLES:
            new, old = ([file for file in files if file.table == table] for files in (added, removed))
            if not (new or old):
                continue
            live, spare = Path(self._folder.root, table).resolve(), self._spares / table
            live.mkdir(exist_ok=True)
            had_files = had_files or any(live.iterdir())
            try:
                self._link(live, spare, new, old)
                store.exchange(str(spare), str(live))
            except OSError:  # This file system cannot, so the files are moved one by one.
                break
        if had_files:
            time.sleep(GRACE_SECONDS)
        shutil.rmtree(self._spares, ignore_errors=True)

    def _link(self, live: Path, spare: Path, new: Sequence[FileOfTable], old: Sequence[FileOfTable]) -> None:
        """The user's own files are carried over too."""
        shutil.copytree(live, spare, symlinks=True, copy_function=os.link)
        for file in old:
            (spare / f"{file.stem}.parquet").unlink(missing_ok=True)
        for file in new:
            if not (link := spare / f"{file.stem}.parquet").exists():
                link.hardlink_to(f"{self._folder}/{pending_name(*file)}")
