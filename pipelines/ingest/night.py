"""What the change set is decided from, beside the ledger's rows."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field

DocumentRef = tuple[str, str]  # a shard, and a key in it
TextsOf = Callable[[Set[DocumentRef]], Mapping[DocumentRef, str]]


@dataclass(frozen=True, kw_only=True)
class Holder:
    """An input that the ledger knows."""

    input: int
    name: str
    most_documents: int = 0
    is_gone: bool = False  # It has just been found missing.
    is_prunable: bool = False


@dataclass(frozen=True, kw_only=True)
class StagedPiece:
    shard: str
    start: int
    documents: int


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """An input that this run has read."""

    input: int  # its number among the staged rows
    name: str
    pieces: list[StagedPiece]  # in order
    previous: int | None = None  # the holder that it may be a later state of
    has_previous_bytes: bool = False  # If it begins with them, it surely is.
    start: int = 0  # The holder's records before this byte have not been read again, and stay.
    kept_documents: int = 0  # how many those are
    is_reinterpreted: bool = False  # The holder's bytes were read with other options, or another reader.
    is_resettled: bool = False  # Its own documents give way to their copies in other inputs.
    is_whole: bool = True
    is_derived: bool = False
    is_bad: bool = False
    is_prunable: bool = False
    # If it is still the same file, it has been cut: surely, or unless its last record is unchanged.
    ends_broken: bool = False
    ends_early: bool = False

    @property
    def documents(self) -> int:
        return self.kept_documents + sum(piece.documents for piece in self.pieces)


@dataclass(frozen=True, kw_only=True)
class Night:
    run: int  # as in the ledger
    holders: list[Holder]
    arrivals: list[Arrival]  # by name
    has_refused: bool = False  # whether the staged shards hold records of other inputs too
    erased: Set[bytes] = field(default_factory=frozenset)
    lost_shards: Set[str] = field(default_factory=frozenset)  # Their files of documents are damaged.
    unique_ids: bool = False
    had_unique_ids: bool = False  # whether the stored documents' ids are known to be unique

    @property
    def only_adds(self) -> bool:
        """Tell whether nothing can change but through a copy among the arrivals' records."""
        is_due = self.erased or self.lost_shards or self.has_refused
        compares_ids = self.unique_ids and (self.arrivals or not self.had_unique_ids)
        rereads = any(arrival.previous is not None for arrival in self.arrivals)
        may_remove = any(holder.is_gone or holder.is_prunable for holder in self.holders)
        return not (is_due or compares_ids or rereads or may_remove)
