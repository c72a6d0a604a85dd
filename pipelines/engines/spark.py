"""One Spark task a shard. Workers do their own reading and writing."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from functools import partial

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext

from tagmill.model.errors import InputError
from tagmill.pipelines.shards import Job, Shard
from tagmill.pipelines.worker import Report, process_shard

_PLANNED_WORKERS = 32  # The cluster's size is not known until it is up, which planning does not need.


class SparkEngine:
    name = "spark"

    def __init__(self, workers: int | None) -> None:
        self._is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        if not (self._is_submitted or os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise InputError("Spark needs Java 17 or later on the PATH. Install it, or use --engine local.")
        self.workers = workers or _PLANNED_WORKERS
        self._master = f"local[{workers or '*'},4]"

    def run(self, job: Job, shards: Sequence[Shard], report: Report) -> dict[str, str]:
        context = self._context()
        try:
            context.parallelize(shards, len(shards)).foreach(partial(process_shard, job))
        except Py4JError as error:
            return dict.fromkeys((shard.name for shard in shards), _cause(str(error)))
        finally:
            context.stop()
        return {}

    def _context(self) -> SparkContext:
        SparkContext._ensure_initialized()  # Until then SparkConf does not see spark-submit's settings.
        conf = SparkConf().setIfMissing("spark.ui.showConsoleProgress", "false")
        if not self._is_submitted:
            conf.setAppName("tagmill").setMaster(self._master)
        if conf.get("spark.master", "local").startswith("local"):
            # Workers would otherwise run whichever python3 is first on the PATH.
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        return SparkContext(conf=conf)


def _cause(trace: str) -> str:
    """Pick the worker's own exception out of Spark's report."""
    python = re.search(r"^[\w.]*(?:Error|Exception): .*", trace.partition("Traceback")[2], re.MULTILINE)
    found = python or re.search(r"Job aborted.{0,200}|.{1,200}", trace)
    return f"Spark failed ({found[0] if found else 'see its log'})"
