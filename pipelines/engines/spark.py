"""One Spark task a unit of work. Workers do their own reading and writing."""

import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from py4j.protocol import Py4JError
from pyspark import BarrierTaskContext, SparkConf, SparkContext

from tagmill.model.errors import InputError, TagmillError
from tagmill.pipelines.engines.engine import Unit, Work
from tagmill.pipelines.shards import Report
from tagmill.pretrain.seat import Seat

_PLANNED_WORKERS = 32  # The cluster's size is not known until it is up, which planning does not need.
_SETTLING_SECONDS, _PATIENCE_SECONDS = 10, 300


class SparkEngine:
    name = "spark"

    def __init__(self, workers: int | None) -> None:
        self._is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        if not (self._is_submitted or os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise InputError("Spark needs Java 17 or later on the PATH. Install it, or use --engine local.")
        self.workers, self._asked_for = workers or _PLANNED_WORKERS, workers

    def run(self, work: Work[Unit], units: Sequence[Unit], report: Report) -> dict[str, str]:
        try:
            self._context.parallelize(units, len(units)).foreach(work)
        except Py4JError as error:
            return dict.fromkeys((unit.name for unit in units), _cause(str(error)))
        return {}

    def run_together(self, work: Callable[[Seat], None]) -> None:
        """Run as a barrier stage, whose tasks all start at once."""
        workers = self._slots()
        try:
            stage = self._context.parallelize(range(workers), workers).barrier()
            errors = stage.mapPartitions(partial(_in_barrier, work)).collect()
        except Py4JError as error:
            raise TagmillError(f"{_cause(str(error))}. Run again to go on.") from None
        if errors:
            raise errors[0]

    def trainer(self) -> "SparkEngine":
        return self

    def close(self) -> None:
        if "_context" in vars(self):
            self._context.stop()

    @cached_property
    def _context(self) -> SparkContext:
        SparkContext._ensure_initialized()  # Until then SparkConf does not see spark-submit's settings.
        conf = SparkConf().setIfMissing("spark.ui.showConsoleProgress", "false")
        if not self._is_submitted:
            conf.setAppName("tagmill").setMaster(f"local[{self._asked_for or '*'},4]")
        if conf.get("spark.master", "local").startswith("local"):
            # Workers would otherwise run whichever python3 is first on the PATH.
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        return SparkContext(conf=conf)

    def _slots(self) -> int:
        """Wait until executors stop arriving. A barrier stage wider than the cluster would wait for ever."""
        scala = self._context._jsc.sc()  # The same calls as in Spark's own TorchDistributor.
        profile = scala.resourceProfileManager().defaultResourceProfile()
        slots, changed = 0, time.monotonic()
        while True:
            if (now := int(scala.maxNumConcurrentTasks(profile))) != slots:
                slots, changed = now, time.monotonic()
            if scala.isLocal() or slots >= (self._asked_for or sys.maxsize):
                return min(slots, self._asked_for or slots)
            if time.monotonic() - changed > (_SETTLING_SECONDS if slots else _PATIENCE_SECONDS):
                if not slots:
                    raise TagmillError(f"Spark gave no executor in {_PATIENCE_SECONDS} s. Check the cluster.")
                return slots
            time.sleep(0.2)


def _in_barrier(work: Callable[[Seat], None], _: Iterator[int]) -> Iterator[TagmillError]:
    task = BarrierTaskContext.get()
    worker, peers, gpus = task.partitionId(), task.getTaskInfos(), task.resources().get("gpu")
    host = peers[worker].address.rpartition(":")[0]
    seat = Seat(
        worker, len(peers), host, int(gpus.addresses[0]) if gpus else None, lambda m: task.allGather(m)[0]
    )
    try:
        work(seat)
    except TagmillError as error:  # All workers meet these together, so none is left waiting.
        yield error


def _cause(trace: str) -> str:
    """Pick the worker's own exception out of Spark's report."""
    python = re.search(r"^[\w.]*(?:Error|Exception): .*", trace.partition("Traceback")[2], re.MULTILINE)
    found = python or re.search(r"Job aborted.{0,200}", trace)
    return f"Spark failed ({found[0] if found else 'see its log'})"
