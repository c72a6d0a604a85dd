"""A pool of processes on this machine."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.queues import SimpleQueue

from tagmill.model.errors import TagmillError, cause_of
from tagmill.pipelines.shards import Job, Shard
from tagmill.pipelines.worker import Report, process_shard

_reports: "SimpleQueue[tuple[str, float] | None]"  # set in each worker process


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalEngine:
    name = "local"

    def __init__(self, workers: int | None) -> None:
        self.workers = workers or usable_cores()

    def run(self, job: Job, shards: Sequence[Shard], report: Report) -> dict[str, str]:
        if min(self.workers, len(shards)) == 1:
            return {shard.name: _attempt(job, shard, report) for shard in shards}
        context = multiprocessing.get_context("spawn")  # Arrow's threads do not survive a fork.
        reports: SimpleQueue[tuple[str, float] | None] = context.SimpleQueue()
        threading.Thread(target=_relay, args=(reports, report), daemon=True).start()
        pool = ProcessPoolExecutor(min(self.workers, len(shards)), context, _start_worker, (reports,))
        errors: dict[str, str] = {}
        try:
            attempts = {shard.name: pool.submit(_attempt, job, shard, _send) for shard in shards}
            for name, attempt in attempts.items():
                errors[name] = attempt.result()
        except BrokenProcessPool:
            return {s.name: errors.get(s.name, "a worker was killed; run again to go on") for s in shards}
        finally:
            pool.shutdown(cancel_futures=True)
        reports.put(None)
        return errors


def _attempt(job: Job, shard: Shard, report: Report) -> str:
    try:
        process_shard(job, shard, report)
    except (OSError, MemoryError, TagmillError) as error:
        return cause_of(error)
    except Exception as error:  # A fault of ours in one shard must not stop the others.
        logging.getLogger(__name__).exception("Shard %s failed", shard.name)
        return f"{type(error).__name__}: {cause_of(error)}"
    report(shard.name, 1.0)
    return ""


def _start_worker(reports: "SimpleQueue[tuple[str, float] | None]") -> None:
    global _reports  # noqa: PLW0603
    _reports = reports
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_die_with_driver, daemon=True).start()


def _die_with_driver() -> None:
    """An orphan could publish its shard in the middle of the next run."""
    if driver := multiprocessing.parent_process():
        driver.join()
        os._exit(1)


def _send(name: str, share: float) -> None:
    _reports.put((name, share))


def _relay(reports: "SimpleQueue[tuple[str, float] | None]", report: Report) -> None:
    while message := reports.get():
        report(*message)
