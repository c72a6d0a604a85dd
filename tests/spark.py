"""Real Spark, on loopback."""

import shutil
import subprocess
from pathlib import Path

import pytest

JOBS = Path(__file__).parents[1] / "jobs"
needs_java = pytest.mark.skipif(
    not shutil.which("java"), reason="JAVA IS MISSING: the Spark tests need Java 17 or later on the PATH"
)


def spark_command(script, master, settings=()):
    options = [part for setting in ("ui.enabled=false", *settings) for part in ("--conf", f"spark.{setting}")]
    return ["spark-submit", "--master", master, *options, JOBS / script]


def spark_submit(script, *arguments, master="local[2]", settings=()):
    command = [*spark_command(script, master, settings), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)
