"""One state of an output folder, although a run may be committing another."""

import logging
from collections.abc import Callable
from itertools import islice
from typing import TypeVar

from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.migrations import open_snapshot
from tagmill.pipelines.storage.names import full_name
from tagmill.pipelines.tables.folder import SUCCESS, OutputFolder
from tagmill.pipelines.tables.reading import table_batches
from tagmill.pipelines.tables.schema import STAGE_OF_TABLE
from tagmill.pipelines.tables.snapshot import Snapshot
from tagmill.pipelines.tables.views import ASKED_FOR_BY, VIEWS

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")


def from_one_state(name: str, read: Callable[[OutputFolder, Snapshot], Answer]) -> Answer:
    """Files never change, so reading either succeeds or misses one. Then it starts again on the new state."""
    folder = OutputFolder(full_name(name))
    while True:
        snapshot = open_snapshot(folder)
        if not (snapshot.shards or snapshot.inputs):
            raise InputError(f"{name}: no tagmill output there. Name the --output of `tagmill annotate`.")
        places = _places(folder, snapshot)
        try:
            answer = read(folder, snapshot)
        except BrokenPipeError:
            raise
        except Exception as error:
            if _places(folder, open_snapshot(folder)) != places:
                continue
            if isinstance(error, FileNotFoundError):
                raise TagmillError(f"{error.filename} is missing. Run the job again to redo it.") from None
            raise
        if not folder.exists(SUCCESS):
            log.warning("%s is incomplete: its last run was a preview, failed or is still going.", name)
        return answer


def is_asked_for(folder: OutputFolder, snapshot: Snapshot, view: str) -> bool:
    """If no run filled a view, an empty table would say that the texts have no such thing."""
    if view in STAGE_OF_TABLE:
        return not snapshot.shards or any(view in shard.files for shard in snapshot.shards)
    if view not in ASKED_FOR_BY:
        return True
    without = set[str]()  # The same settings give the same layers, so one batch speaks for all.
    for shard in snapshot.shards:
        if shard.settings in without:
            continue
        # With a column that every format has, a file that lacks the layer still gives its rows.
        for batch in islice(table_batches(folder, shard, VIEWS[view].table, ["doc_key", view]), 1):
            if view in batch.schema.names and batch[view].null_count < len(batch):
                return True
            without.add(shard.settings)
    return not without


def _places(folder: OutputFolder, snapshot: Snapshot) -> list[str]:
    return [folder.place_of(shard, table) for shard in snapshot.shards for table in shard.files]
