"""Real Spark, on loopback."""

import shutil
import subprocess
from pathlib import Path

import pytest

JOBS = Path(__file__).parents[1] / "jobs"
needs_java = pytest.mark.skipif(
    not shutil.which("java"), reason="JAVA IS MISSING: the Spark tests need Java 17 or later on the PATH"
)


def spark_command(script, master):
    return ["spark-submit", "--master", master, "--conf", "spark.ui.enabled=false", JOBS / script]


def spark_submit(script, *arguments, master="local[2]"):
    command = [*spark_command(script, master), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)
