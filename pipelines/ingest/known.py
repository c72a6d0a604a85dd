"""What workers need of the ledger: which records they need not annotate, and which they must not keep."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.model.base.errors import InputError
from tagmill.pipelines.ingest.ledger import HASH, read_ledger
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.keys import HASH_BYTES
from tagmill.pipelines.tables.snapshot import FORMAT_VERSION
from tagmill.pipelines.work.local_copies import local_copy
from tagmill.pipelines.work.shipping import shipped_name

ERASED = "erased"  # a reason to skip a record
_TOMBSTONES = "_erased"


@dataclass(frozen=True, kw_only=True)
class _Tombstones:
    format_version: int = FORMAT_VERSION
    hashes: list[bytes]


def erased_hashes(folder: OutputFolder) -> set[bytes]:
    tombstones = folder.load(_TOMBSTONES, _Tombstones) if folder.exists(_TOMBSTONES) else None
    return set(tombstones.hashes if tombstones else ())


def check_tombstones(folder: OutputFolder, expected: int) -> None:
    if expected and len(erased_hashes(folder)) < expected:
        raise InputError(
            f"{folder}/{_TOMBSTONES} is missing or damaged. Restore it, or annotate with --overwrite, "
            "which lets erased records be read again."
        )


def save_erased(folder: OutputFolder, hashes: Collection[bytes]) -> None:
    folder.save(_TOMBSTONES, _Tombstones(hashes=sorted(hashes)))


def sorted_starts(folder: OutputFolder, shards: Sequence[str]) -> np.ndarray:
    """Return the first eight bytes of the hash of each record of some shards, after a zero."""
    ledgers = (read_ledger(folder, shard, ["superseded", "content"]) for shard in shards)
    parts = (_starts(part) for rows in ledgers for part in pc.coalesce(*rows.columns).chunks)
    starts = np.concatenate([np.zeros(1, np.uint64), *parts])
    starts.sort()
    return starts


def ship_filter(folder: OutputFolder, run: str, shards: Sequence[str]) -> None:
    """A false hit only puts off a record's annotation."""
    with folder.temporary_file() as path:
        sorted_starts(folder, shards).tofile(path)
        folder.move_in(path, shipped_name(run, "filter"))


class KnownRecords:
    """A machine's workers share one copy of the filter, in the page cache."""

    def __init__(self, folder: OutputFolder, run: str) -> None:
        name = f"{folder}/{shipped_name(run, 'filter')}"
        self._starts = np.memmap(
            name if name.startswith("/") else local_copy(name, run, "filter"), np.uint64, "r"
        )

    def __call__(self, hashes: pa.Array) -> np.ndarray:
        starts = _starts(hashes)
        return np.asarray(self._starts.take(self._starts.searchsorted(starts), mode="clip") == starts)


def _starts(hashes: pa.Array) -> np.ndarray:
    if not len(hashes):
        return np.zeros(0, np.uint64)
    hashes = hashes.cast(HASH)
    return np.ndarray(
        len(hashes), np.uint64, hashes.buffers()[1], hashes.offset * HASH_BYTES, HASH_BYTES
    ).copy()
