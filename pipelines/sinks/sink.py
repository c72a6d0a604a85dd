"""What a run needs of a place where readers find the tables."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class FileOfTable(NamedTuple):
    table: str
    stem: str


class Sink(Protocol):
    def publish(self, added: Sequence[FileOfTable], removed: Sequence[FileOfTable]) -> None:
        """Show readers some pending files in place of others. After a kill, the same call finishes that."""
