import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.corpora import ids, news, write

DEPLOY = Path(__file__).parents[1] / "deploy"


def test_the_cron_line_is_silent_unless_the_run_fails(tmp_path):
    (command,) = re.findall(r"^[\d* ]{9,} (.*)", (DEPLOY / "crontab").read_text(), re.MULTILINE)
    assert "--prune" not in command
    assert "%" not in command  # cron takes it for a line break.
    corpus, tables = tmp_path / "the corpus", tmp_path / "the tables"
    environment = {
        "TAGMILL": shutil.which("tagmill"),
        "CORPUS": corpus,
        "TABLES": tables,
        "PATH": "/usr/bin:/bin",
    }

    def night():
        return subprocess.run(
            ["sh", "-c", command], env=environment, capture_output=True, text=True, check=False
        )

    failed = night()
    assert (failed.returncode, "no such file" in failed.stdout) == (1, True)
    write(corpus / "a", news(2))
    done = night()
    assert (done.returncode, done.stdout + done.stderr, ids(tables)) == (0, "", [0, 1])


@pytest.mark.parametrize(
    ("gpu_image", "workers"), [("", ("cpu-image", None)), ("gpu-image", ("gpu-image", "cuda"))]
)
def test_the_schedule_sends_the_parameters_that_the_template_declares(tmp_path, gpu_image, workers):
    write(tmp_path / "gcloud", f'#!/bin/sh\nprintf "%s\\n" "$@" >> {tmp_path}/calls\n').chmod(0o755)
    settings = dict.fromkeys(["PROJECT", "REGION", "TEMPLATE", "ACCOUNT"], "x")
    settings |= {"IMAGE": "cpu-image", "GPU_IMAGE": gpu_image}
    settings |= {"CORPUS": 'gs://a/"b"', "TABLES": "gs://a/c", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.check_call([DEPLOY / "dataflow/schedule.sh"], env=os.environ | settings)
    calls = (tmp_path / "calls").read_text().splitlines()
    launch = json.loads(calls[calls.index("--message-body") + 1])["launchParameter"]
    sent = launch["parameters"]
    assert calls[calls.index("--image") + 1] == "cpu-image"  # The launcher never waits for CUDA.
    assert launch["environment"] == {"launcherMachineType": "e2-standard-4"}
    assert (sent["sdk_container_image"], sent.get("device")) == workers
    assert "prune" not in sent
    assert sent["input"] == settings["CORPUS"]
    for declared in json.loads(Path(calls[calls.index("--metadata-file") + 1]).read_text())["parameters"]:
        if declared["name"] in sent or not declared.get("isOptional"):
            assert all(re.match(pattern, sent[declared["name"]]) for pattern in declared["regexes"])
