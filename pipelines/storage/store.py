"""What tagmill needs of a place that holds files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol


@dataclass(frozen=True, slots=True)
class StoredFile:
    name: str
    size: int
    version: str  # the modification time, or the ETag


class Store(Protocol):
    """Every method raises OSError when it fails."""

    def stat(self, name: str) -> StoredFile | None:
        """Describe a file. Return None for a folder, or if nothing has the name."""

    def walk(self, folder: str) -> Iterator[StoredFile]:
        """Yield the files at any depth below a folder; none if there is no such folder."""

    def glob(self, pattern: str) -> Iterator[str]:
        """Yield the files and folders that match. `**` crosses folders, and `*` does not."""

    def open(self, name: str) -> BinaryIO:
        """Open for reading and seeking."""

    def staging(self, folder: str) -> Path:
        """Return a local folder in which to write files that will be published below `folder`."""

    def publish(self, staged: Path, name: str) -> None:
        """Move a finished file into place. A reader sees all of it or none."""

    def delete(self, name: str) -> None:
        """Delete a file, if it exists."""
