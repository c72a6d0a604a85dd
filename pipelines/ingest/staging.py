"""What workers leave among the pending files. A receipt comes last, and shows that a unit of work is done."""

from collections.abc import Iterable, Iterator, Set

import pyarrow as pa

from tagmill.model.stages.schema import DOCUMENTS
from tagmill.pipelines.ingest.sharding import Receipt
from tagmill.pipelines.storage import each_of
from tagmill.pipelines.tables.folder import PENDING, OutputFolder, pending_name
from tagmill.pipelines.tables.reading import table_batches
from tagmill.pipelines.tables.snapshot import StoredShard
from tagmill.pipelines.work.lock import check_held

# Records that look like copies are not annotated, but wait here until the change set has been decided.
SPOOL = "spool"
_BLOCK = pa.struct([("kind", pa.string()), ("start", pa.int32()), ("stop", pa.int32())])
SPOOL_SCHEMA = DOCUMENTS.append(pa.field("blocks", pa.list_(_BLOCK)))
RECEIPT = "receipt"


def leave_receipt(folder: OutputFolder, run: str, name: str, receipt: Receipt) -> None:
    check_held(folder.root, run)
    folder.save(pending_name(RECEIPT, name), receipt)


def receipt_of(folder: OutputFolder, name: str) -> Receipt | None:
    return folder.load(pending_name(RECEIPT, name), Receipt)


def finished_units(folder: OutputFolder) -> set[str]:
    return folder.names(PENDING, f".{RECEIPT}")


def receipts_of(folder: OutputFolder, names: Iterable[str]) -> dict[str, Receipt]:
    places = [f"{folder}/{name}" for name in names]
    found = each_of(lambda place: receipt_of(folder, place.rpartition("/")[2]), places)
    return {place.rpartition("/")[2]: each for place, each in zip(places, found, strict=True) if each}


def record_batches(
    folder: OutputFolder, shard: StoredShard, keys: Set[str], columns: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """Yield some documents of a shard, whether they have been annotated or spooled."""
    for table in ("documents", SPOOL):
        yield from table_batches(folder, shard, table, columns, keys)
