"""What a job needs of an engine."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from tagmill.pipelines.shards import Report
from tagmill.pretrain.seat import Seat


class Named(Protocol):
    @property
    def name(self) -> str: ...


Unit = TypeVar("Unit", bound=Named)
_Taken = TypeVar("_Taken", bound=Named, contravariant=True)


class Work(Protocol[_Taken]):
    """Picklable, and harmless to run twice. It leaves its result in the job's folder."""

    def __call__(self, unit: _Taken, report: Report | None = None, /) -> None: ...


class Engine(Protocol):
    name: str
    workers: int  # how many to plan for

    def run(self, work: Work[Unit], units: Sequence[Unit], report: Report) -> dict[str, str]:
        """Try every unit. Return, by name, why any that left no result may have failed."""

    def trainer(self) -> "Trainer":
        """Return the engine that training runs on."""

    def close(self) -> None: ...


class Trainer(Engine, Protocol):
    def run_together(self, work: Callable[[Seat], None]) -> None:
        """Run one copy on each worker, all at once. Raise TagmillError if any fails."""
