"""The snapshot: one state of an output folder, as its inputs and its shards. Writing it commits a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tagmill.model.base.digests import digest
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.work.counts import Counts, total

FORMAT_VERSION = 3
UNKNOWN_TOKENIZER = {"tokenizer_version": 0}  # In a stamp, this has a shard annotated again.

# The last record, if no line end or closing tag follows it: whether it could be read all the same.
Ending = Literal["", "unended", "broken"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Extent:
    """A `Piece` that has been read."""

    start: int
    stop: int
    counts: Counts  # `written` counts its documents, copies included
    content: str = ""  # the hash of its bytes
    at_line_end: bool = False
    is_open: bool = False  # It ends in a line with no end, so it is read again if the file grows.
    ending: Ending = ""

    @property
    def hashed_stop(self) -> int:
        return self.stop + self.at_line_end


@dataclass(frozen=True, kw_only=True, slots=True)
class Input:
    """A file as it was last read. The ledger has its records."""

    file: StoredFile
    # A file is superseded when a new one takes its name, as a rotated log's successor does.
    state: Literal["present", "missing", "superseded"] = "present"
    extents: list[Extent] = field(default_factory=list)
    format: str = ""
    readers: dict[str, int] = field(
        default_factory=dict
    )  # the formats' versions; with none, it is read again
    options: dict[str, Any] = field(default_factory=dict)  # those that it was read with
    may_grow: bool = False
    most_documents: int = 0  # that it has ever held at once
    mount: str = ""  # the mount point of its disk
    is_excerpt: bool = False  # A preview read only its start.
    has_copies: bool = False  # It may hold documents that others hold under other keys.
    is_left_behind: bool = False  # Its folder has been moved without it.

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def counts(self) -> Counts:
        return self.extents[0].counts if len(self.extents) == 1 else total(e.counts for e in self.extents)

    @property
    def ending(self) -> Ending:
        return next((extent.ending for extent in reversed(self.extents) if extent.counts.read), "")

    @property
    def is_derived(self) -> bool:
        """Tell whether it is another folder's table, whose rows keep their keys and file names."""
        return self.format == "tagmill"


@dataclass(frozen=True, kw_only=True, slots=True)
class TableFile:
    """It is never changed: other rows make a file of another name."""

    stem: str
    size: int
    schema: str
    crc32: int | None = None
    version: str = ""  # as the store gave it when the file was last known to be sound


@dataclass(frozen=True, kw_only=True, slots=True)
class StoredShard:
    """Some documents and rejects: a file of each table, and one of the ledger."""

    name: str
    files: dict[str, TableFile]  # by table
    stamp: dict[str, Any]  # what made its rows, as in `Job.stamp`
    run: str  # when the run that wrote it began
    device: str = "unknown"
    seconds: dict[str, float] = field(default_factory=dict)
    # For each input in its ledger: the documents that it holds and gives their `input_file`.
    counts: dict[int, Counts] = field(default_factory=dict)
    orphans: Counts = field(default_factory=Counts)  # the documents that no input holds any longer
    orphaned_by: list[int] = field(default_factory=list)  # the inputs that last held those
    ledger_size: int = 0  # of its file; 0 until it has one

    @property
    def settings(self) -> str:
        return settings_of(self.stamp)

    @property
    def tasks(self) -> list[str]:
        return tasks_of(self.stamp)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    @property
    def totals(self) -> Counts:
        return total([*self.counts.values(), self.orphans])


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    format_version: int = FORMAT_VERSION
    inputs: dict[int, Input] = field(default_factory=dict)  # by their numbers in the ledger
    shards: list[StoredShard] = field(default_factory=list)
    has_unique_ids: bool = False
    tombstones: int = 0  # how many of those in `_erased` have been applied
    # How the files differ from what the last summary told, in a folder that another format's run left.
    unreported: dict[str, list[str]] = field(default_factory=dict)
    # From the commit until the sink has published it: the files to remove, and the run's summary.
    retired: list[str] = field(default_factory=list)
    summary: dict[str, Any] | None = None

    @property
    def files(self) -> dict[str, tuple[str, TableFile]]:
        """Return each file's table and description, by its name in the folder."""
        return {
            published_name(table, file.stem): (table, file)
            for shard in self.shards
            for table, file in shard.files.items()
        }


def published_name(table: str, stem: str) -> str:
    return f"{table}/{stem}.parquet"


def settings_of(stamp: Mapping[str, Any]) -> str:
    """Identify all that decides a text's annotations, but for a device's last digits."""
    models = sorted((model["hash"], model["tasks"]) for model in stamp["models"])
    return digest(stamp["tokenizer_version"], models, stamp["stages"], stamp["language"])


def tasks_of(stamp: Mapping[str, Any]) -> list[str]:
    learned = (task for model in stamp["models"] for task in model["tasks"])
    return [*learned, *(stage["name"] for stage in stamp["stages"])]
