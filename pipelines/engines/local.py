"""A pool of processes on this machine."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from multiprocessing.queues import SimpleQueue
from typing import Any

from tagmill.model.errors import TagmillError, cause_of
from tagmill.pipelines.engines.engine import Unit, Work
from tagmill.pipelines.shards import Report
from tagmill.pretrain.seat import Seat

_KILLED = "a worker was killed; run again to go on"
_messages: "SimpleQueue[Any]"  # set in each worker process


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalEngine:
    name = "local"

    def __init__(self, workers: int | None) -> None:
        self.workers = workers or usable_cores()

    def run(self, work: Work[Unit], units: Sequence[Unit], report: Report) -> dict[str, str]:
        if min(self.workers, len(units)) == 1:
            return {unit.name: _attempt(work, unit, report) for unit in units}
        errors: dict[str, str] = {}
        with _pool(min(self.workers, len(units))) as (pool, reports):
            threading.Thread(target=_relay, args=(reports, report), daemon=True).start()
            try:
                attempts = {unit.name: pool.submit(_attempt, work, unit, _send) for unit in units}
                for name, attempt in attempts.items():
                    errors[name] = attempt.result()
            except BrokenProcessPool:
                return {unit.name: errors.get(unit.name, _KILLED) for unit in units}
            reports.put(None)
        return errors

    def run_together(self, work: Callable[[Seat], None]) -> None:
        if self.workers == 1:
            work(Seat())
            return
        with _pool(self.workers) as (pool, _):
            seats = (
                Seat(worker, self.workers, from_first=partial(_from_first, worker, self.workers))
                for worker in range(self.workers)
            )
            errors = [attempt.exception() for attempt in [pool.submit(work, seat) for seat in seats]]
        # When one worker fails, the others only report that they have lost it.
        for kind in (TagmillError, OSError, BrokenProcessPool, BaseException):
            if error := next((error for error in errors if isinstance(error, kind)), None):
                raise TagmillError(f"Training failed: {_KILLED}.") if kind is BrokenProcessPool else error

    def trainer(self) -> "LocalEngine":
        return self

    def close(self) -> None:
        pass


@contextmanager
def _pool(workers: int) -> Iterator[tuple[ProcessPoolExecutor, "SimpleQueue[Any]"]]:
    context = multiprocessing.get_context("spawn")  # Arrow's threads do not survive a fork.
    messages: SimpleQueue[Any] = context.SimpleQueue()
    pool = ProcessPoolExecutor(workers, context, _start_worker, (messages,))
    try:
        yield pool, messages
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(work: Work[Unit], unit: Unit, report: Report) -> str:
    try:
        work(unit, report)
    except (OSError, MemoryError, TagmillError) as error:
        return cause_of(error)
    except Exception as error:  # A fault of ours in one unit must not stop the others.
        logging.getLogger(__name__).exception("%s failed", unit.name)
        return f"{type(error).__name__}: {cause_of(error)}"
    report(unit.name, 1.0)
    return ""


def _start_worker(messages: "SimpleQueue[Any]") -> None:
    global _messages  # noqa: PLW0603
    _messages = messages
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_die_with_driver, daemon=True).start()


def _die_with_driver() -> None:
    """An orphan could publish its result in the middle of the next run."""
    if driver := multiprocessing.parent_process():
        driver.join()
        os._exit(1)


def _send(name: str, share: float) -> None:
    _messages.put((name, share))


def _relay(reports: "SimpleQueue[Any]", report: Report) -> None:
    while message := reports.get():
        report(*message)


def _from_first(worker: int, workers: int, message: str) -> str:
    if worker == 0:
        for _ in range(workers):
            _messages.put(message)
    return str(_messages.get())
