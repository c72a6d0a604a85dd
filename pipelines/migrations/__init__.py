"""Open an output folder of any format as today's snapshot. No other package knows an earlier format.

Opening changes nothing. A run then indexes the shards that have no ledger, and commits the result with its
own work, so a kill leaves either the old format or the new.
"""

from dataclasses import replace

from tagmill.pipelines.migrations.format_2 import clean_up, open_folder, shut_out_releases, unreported_files
from tagmill.pipelines.migrations.hashed_options import with_known_options
from tagmill.pipelines.migrations.recovery import Opened, with_lost_ledgers
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.snapshot import Snapshot

__all__ = ["clean_up", "open_for_run", "open_snapshot", "shut_out_releases"]


def open_snapshot(folder: OutputFolder) -> Snapshot:
    """Open it for reading, perhaps while a run commits its first snapshot."""
    if snapshot := folder.snapshot():
        return snapshot
    try:
        opened = open_folder(folder)
    except Exception:
        if not folder.snapshot():
            raise
    return folder.snapshot() or opened.snapshot


def open_for_run(folder: OutputFolder, committed: Snapshot | None, reading: ReadOptions) -> Opened:
    snapshot, indexings, warnings = with_lost_ledgers(folder, committed) if committed else open_folder(folder)
    if not committed:
        snapshot = replace(snapshot, unreported=unreported_files(folder, snapshot))
    return Opened(with_known_options(snapshot, reading), indexings, warnings)
