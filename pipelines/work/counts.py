"""What became of the records that were read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tagmill.model.base.errors import TagmillError
from tagmill.pipelines.sources.records import Item, Record, Reject, Skip, SkippedFile, SourceDocument


@dataclass
class Counts:
    """`read` = `written` + the sums of `skipped` and `rejected`, which are by reason."""

    read: int = 0
    written: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    rejected: dict[str, int] = field(default_factory=dict)
    sentences: int = 0
    tokens: int = 0
    skipped_files: dict[str, int] = field(default_factory=dict)
    warnings: dict[str, int] = field(default_factory=dict)
    languages: dict[str, int] = field(default_factory=dict)  # of the documents

    def count_read(self, item: Item) -> None:
        """Count what a reader yielded. `written` is counted where rows are written."""
        self.read += isinstance(item, Record)
        if isinstance(item, SourceDocument):
            return
        if isinstance(item, Reject | Skip):
            tally, key = self.rejected if isinstance(item, Reject) else self.skipped, item.reason
        elif isinstance(item, SkippedFile):
            tally, key = self.skipped_files, item.reason
        else:
            tally, key = self.warnings, item.message
        tally[key] = tally.get(key, 0) + 1

    @property
    def rejects(self) -> int:
        return sum(self.rejected.values())

    def counters(self) -> dict[str, int]:
        """Return flat counts, for an engine's own displays."""
        sums = {"skipped": sum(self.skipped.values()), "rejected": self.rejects}
        return {
            "read": self.read,
            "written": self.written,
            **sums,
            "sentences": self.sentences,
            "tokens": self.tokens,
        }


def total(parts: Iterable[Counts]) -> Counts:
    sums: dict[str, Any] = {}
    for part in parts:
        for name, value in vars(part).items():
            if value and isinstance(value, int):
                sums[name] = sums.get(name, 0) + value
            elif value:
                tally = sums.setdefault(name, {})
                for key, count in value.items():
                    tally[key] = tally.get(key, 0) + count
    return Counts(**sums)


def total_seconds(parts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Add up the time that each step of the work took."""
    seconds: dict[str, float] = {}
    for part in parts:
        seconds |= {step: seconds.get(step, 0) + spent for step, spent in part.items()}
    return seconds


MIN_REJECTS = 100  # Fewer never fail a run, however small it is.


def too_many_rejects(
    counts: Counts, limit: float, advice: str, fewest: int = MIN_REJECTS
) -> TagmillError | None:
    if counts.rejects < fewest or counts.rejects <= limit * counts.read:
        return None
    return TagmillError(
        f"{counts.rejects:,} of {counts.read:,} records were rejected ({reject_reasons(counts)}), more than "
        f"--max-reject-rate {limit:g} allows. {advice}"
    )


def reject_reasons(counts: Counts) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.rejected.items())
