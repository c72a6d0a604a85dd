"""Progress on standard error: a bar on a terminal, and a line for each tenth in a log."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from tagmill.pipelines.work.polling import polling
from tagmill.pipelines.work.shards import OnProgress

log = logging.getLogger(__name__)

_POLL_SECONDS = 5.0  # for each page of the listing
_NAMES_A_PAGE = 1000
_REST_PER_SECOND_OF_LISTING = 20


class SizedUnit(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int: ...


@contextmanager
def progress(
    shards: Sequence[SizedUnit], finished: Callable[[], set[str]] | None, doing: str = "Reading"
) -> Iterator[OnProgress]:
    """Yield a function for workers to report to.

    Those on a cluster cannot, so `finished` is polled until a worker reports. Give None if they all will.
    """
    sizes = {shard.name: shard.size for shard in shards}
    whole, shares = sum(sizes.values()), dict.fromkeys(sizes, 0.0)
    done, lock, workers_report = 0.0, threading.Lock(), threading.Event()
    log.info("%s %.1f MB in %d shard(s)", doing, whole / 1e6, len(shards))

    with _bar() if sys.stderr.isatty() else _lines() as show:

        def advance(name: str, share: float) -> None:
            nonlocal done
            with lock:
                if name in shares and share > shares[name]:
                    done += (share - shares[name]) * sizes[name]
                    shares[name] = share
                    show(done / max(whole, 1))

        def report(name: str, share: float) -> None:
            workers_report.set()
            advance(name, share)

        def poll() -> float | None:
            if finished is None or workers_report.is_set():
                return None
            started = time.monotonic()
            try:
                names = finished()
            except OSError:
                names = set()
            seconds = time.monotonic() - started
            for name in names:
                advance(name, 1.0)
            pages = max(len(names) / _NAMES_A_PAGE, 1)
            return max(pages * _POLL_SECONDS, seconds * _REST_PER_SECOND_OF_LISTING)

        with polling(poll, _POLL_SECONDS):
            yield report


@contextmanager
def _bar() -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Working", total=1.0)
        yield lambda share: bar.update(task, completed=round(share, 6))


@contextmanager
def _lines() -> Iterator[Callable[[float], None]]:
    shown = 0

    def show(share: float) -> None:
        nonlocal shown
        if (tenths := int(10 * share + 1e-6)) > shown:
            shown = tenths
            log.info("%d%% done", 10 * tenths)

    yield show
