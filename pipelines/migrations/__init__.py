"""Open an output folder of any format as today's snapshot. No other package knows an earlier format.

Opening changes nothing. A run then indexes the shards that have no ledger, and commits the result with its
own work, so a kill leaves either the old format or the new.
"""

from tagmill.pipelines.migrations import format_2
from tagmill.pipelines.migrations.indexing import Opened, with_lost_ledgers
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.snapshot import Snapshot

clean_up = format_2.clean_up


def open_snapshot(folder: OutputFolder) -> Snapshot:
    """Open it for reading, perhaps while a run commits its first snapshot."""
    if snapshot := folder.snapshot():
        return snapshot
    try:
        opened = format_2.open_folder(folder)
    except Exception:
        if not folder.snapshot():
            raise
    return folder.snapshot() or opened.snapshot


def open_for_run(folder: OutputFolder, snapshot: Snapshot | None, reading: ReadOptions) -> Opened:
    opened = with_lost_ledgers(folder, snapshot) if snapshot else format_2.open_folder(folder)
    return opened._replace(snapshot=format_2.with_known_options(opened.snapshot, reading))
