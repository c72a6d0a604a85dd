"""Spark with executors of their own."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from tests.clouds import S3, downloaded, free_port, running
from tests.corpora import ids, news, rows, run_job, summaries, write
from tests.spark import executable, needs_java, python_without_tagmill, spark_command, spark_submit

pytestmark = [needs_java, pytest.mark.slow]

# The real job, with a processor standing in for each GPU.
PRETEND_GPUS = """
from tagmill.pipelines.annotation import run, worker

def with_gpus(job, shard, worker_context):
    import dataclasses, torch
    from tagmill.model.runtime.gpu import backend, cards
    cards.gpu_count = lambda: 8
    plain = backend.torch_backend(torch.device("cpu"), torch.float16)
    backend.gpu_backend = lambda device: dataclasses.replace(plain, device=str(device))
    return worker.process_shard(job, shard, worker_context)

from tagmill._cli import main
run.process_shard = with_gpus
main()
"""


def test_a_task_uses_the_gpu_that_spark_assigned(tmp_path):
    discovery = executable(tmp_path / "gpus", """echo '{"name": "gpu", "addresses": ["5"]}'""")
    settings = [f"{who}.resource.gpu.amount=1" for who in ("worker", "executor", "task")]
    settings.append(f"worker.resource.gpu.discoveryScript={discovery}")
    arguments = [
        "annotate",
        write(tmp_path / "a", news(30)),
        "--output",
        tmp_path / "out",
        "--shard-bytes",
        999,
    ]
    script = write(tmp_path / "pretend.py", PRETEND_GPUS)
    done = spark_submit(script, *arguments, master="local-cluster[1,1,1024]", settings=settings)
    assert done.returncode == 0, done.stdout[-2000:]
    assert (summaries(tmp_path / "out")[0]["devices"], ids(tmp_path / "out")) == (
        {"cuda:5, float16": 2},
        list(range(30)),
    )


def test_a_standalone_cluster_without_tagmill_survives_a_killed_executor(tmp_path, small_model):
    python, port = python_without_tagmill(tmp_path), free_port()
    assert subprocess.run(
        [python, "-c", "import tagmill"], cwd=tmp_path, capture_output=True, check=False
    ).returncode
    master, local = f"spark://127.0.0.1:{port}", ["--host", "127.0.0.1", "--webui-port", "0"]
    with running(S3) as cloud, ExitStack() as stack:

        def start(*command, log):
            output = stack.enter_context((tmp_path / log).open("w"))
            environment = os.environ | {
                "XDG_CACHE_HOME": str(tmp_path / "cache"),
                "PYSPARK_DRIVER_PYTHON": sys.executable,
            }
            process = subprocess.Popen(
                command, stdout=output, stderr=output, env=environment, start_new_session=True
            )
            stack.callback(
                lambda: process.poll() is None and (os.killpg(process.pid, signal.SIGKILL), process.wait())
            )
            return process

        start(
            "spark-class", "org.apache.spark.deploy.master.Master", *local, "--port", str(port), log="master"
        )
        workers = [
            start(
                "spark-class",
                "org.apache.spark.deploy.worker.Worker",
                *local,
                "-c",
                "1",
                "-m",
                "1g",
                "-d",
                tmp_path / f"w{n}",
                master,
                log=f"worker{n}",
            )
            for n in range(2)
        ]
        cloud.put("in", news(6000).encode())
        submit = spark_command(
            "annotate.py", master, [f"pyspark.python={python}", f"pyspark.driver.python={sys.executable}"]
        )
        options = ["--output", f"{cloud.url}/out", "--model", small_model, "--shard-bytes", "2000"]
        job = start(*submit, f"{cloud.url}/in", *options, log="job")
        while job.poll() is None and not cloud.has("out/_pending/", ".receipt"):
            time.sleep(0.1)
        for worker in workers:
            subprocess.run(["pkill", "-KILL", "-P", str(worker.pid), "java"], check=False)
        assert job.wait() == 0, (tmp_path / "job").read_text()[-3000:]
        assert re.search("Lost executor|ExecutorLostFailure", (tmp_path / "job").read_text())
        run_job(f"{cloud.url}/in", tmp_path / "local", models=[small_model])
        assert rows(downloaded(cloud, "out", tmp_path / "out"), "sentences") == rows(
            tmp_path / "local", "sentences"
        )
