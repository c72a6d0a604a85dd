"""Work as small picklable descriptions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from tagmill.model.base.arguments import Device
from tagmill.model.base.digests import digest
from tagmill.model.runtime.selection import Selection
from tagmill.model.text.tokenizer import TOKENIZER_VERSION
from tagmill.pipelines.sources.formats import FORMATS
from tagmill.pipelines.sources.layout import Layout, ReadOptions
from tagmill.pipelines.storage.store import StoredFile

# Called with a unit of work's name and the share of it that is done.
OnProgress = Callable[[str, float], None]


@dataclass(frozen=True)
class Job:
    """What is the same for every shard of a run."""

    output: str
    options: ReadOptions
    selection: Selection = field(default_factory=Selection)
    device: Device = "auto"
    skip: tuple[str, ...] = ()  # patterns of files to leave out
    run: str = ""  # as the folder's lock names it
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    ships_models: bool = False

    @property
    def stamp(self) -> dict[str, object]:
        """Describe what makes the rows, for the files' metadata and the run's summary."""
        models, stages = self.selection.models, self.selection.stages
        return {
            "reader_version": max(each.version for each in FORMATS),
            "tokenizer_version": TOKENIZER_VERSION,
            "models": [{"name": m.name, "hash": m.hash, "tasks": list(m.tasks)} for m in models],
            "stages": [{"name": stage.name, "identity": stage.identity} for stage in stages],
            "language": self.selection.language,
        }

    @cached_property
    def settings(self) -> str:
        """Identify how texts are read and tokenized. Stored counts and samples are named by it."""
        return self.settings_with(TOKENIZER_VERSION)

    def settings_with(self, tokenizer_version: int) -> str:
        """Return `settings` as a release with that tokenizer had them."""
        return digest((1, 1, tokenizer_version), [], self.options.given)


@dataclass(frozen=True, slots=True)
class Piece:
    """The records that begin in a byte range of a file. A line begins at the line end before it."""

    file: StoredFile
    layout: Layout
    start: int
    stop: int
    head: str = ""  # see `fingerprints.head_hash`
    # In a file that may grow:
    at_line_end: bool = False  # The byte at `stop` is the last line end of the file, as it was listed.
    open_from: int | None = None  # The piece ends in a line with no end, which begins here.
    first_line: int = 0  # the number of the line in which `start` lies, if that is known
    # A preview's excerpt holds so many of the file's records, and `stop` is only about where they end.
    records: int | None = None

    @property
    def hashed_stop(self) -> int:
        return self.stop + self.at_line_end


@dataclass(frozen=True, slots=True)
class Shard:
    """A piece of a large file, or a group of small files. `name` is `<slot>-<identity>`."""

    name: str
    pieces: tuple[Piece, ...]

    @property
    def size(self) -> int:
        return sum(piece.stop - piece.start for piece in self.pieces)


def shard_of(pieces: tuple[Piece, ...], salt: str) -> Shard:
    slot = digest([(piece.file.name, piece.start, piece.stop) for piece in pieces])
    identity = digest([(piece.file.size, piece.file.version) for piece in pieces], salt)
    return Shard(f"{slot}-{identity}", pieces)
