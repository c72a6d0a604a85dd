"""Random nights, against a model of which records the tables should hold. Its parts are in nights/."""

import json
import random
import subprocess
import sys

import pytest

import tagmill
from tests.clouds import S3, running
from tests.manual import ROOT
from tests.pipelines.annotation.nights.inputs import File, Inputs
from tests.pipelines.annotation.nights.places import Bucket, Disk
from tests.pipelines.annotation.nights.simulation import Nights
from tests.spark import needs_java

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("seed", "steps"),
    [(0, 150), *(pytest.param(seed, 125, marks=slow) for seed in range(1, 81))],
)
def test_the_tables_follow_the_model(tmp_path, seed, steps):
    share_of_runs = 0.13 if seed == 0 else 0.2 if seed % 5 == 0 else 0.07
    unique_ids_from = {1: 0, 5: steps // 2}.get(seed % 8)
    Nights(Disk(tmp_path), seed, tmp_path).live_through(steps, share_of_runs, unique_ids_from)


@slow
@pytest.mark.parametrize(("seed", "unique_ids_from"), [(101, None), (102, 30)])
def test_the_tables_follow_the_model_in_a_bucket(tmp_path, seed, unique_ids_from):
    with running(S3) as cloud:
        Nights(Bucket(cloud, tmp_path / "copy"), seed, tmp_path).live_through(50, 0.25, unique_ids_from)


@slow
@pytest.mark.parametrize("engine", ["beam", pytest.param("spark", marks=needs_java)])
def test_the_tables_follow_the_model_on_a_cluster(tmp_path, engine):
    command = [sys.executable, "-m", "tests.pipelines.annotation.nights.cluster", tmp_path, engine]
    subprocess.run(command, cwd=ROOT, check=True)


@slow
def test_a_reader_in_a_loop_never_gets_a_wrong_count(tmp_path, monkeypatch):
    """Most nights only add a file, so that small shards gather and are compacted."""
    monkeypatch.undo()  # The old folders must stay for a moment.
    inputs, disk, out, stop = Inputs(random.Random(0)), Disk(tmp_path), tmp_path / "out", tmp_path / "stop"
    files, right, compactions = {}, set(), 0

    def night(number):
        files[number] = inputs.records([f"{number}-{n}" for n in range(20)])
        disk.put(f"in/{number}", File(files[number], time=number))
        if changes := number % 12 > 8:
            files[0] = tuple(inputs.version(line) if n % 2 else line for n, line in enumerate(files[0]))
            disk.put("in/0", File(files[0], time=number))
            del files[number - 5]
            disk.delete(f"in/{number - 5}")
        summary = tagmill.tokenize(tmp_path / "in", out, prune=True, workers=1, shard_bytes=1500)
        serials = [line.serial for lines in files.values() for line in lines if line.text]
        count, total = len(serials), sum(serials)
        right.update([("documents", count, total), ("read", count, total)])
        right.update([("sentences", 2 * count, total), ("query", 2 * count, 2 * total)])
        return bool(summary["files"]["rewritten"]) and not changes

    night(0)
    command = [sys.executable, "-m", "tests.pipelines.annotation.nights.reader", out, stop]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as reader:
        try:
            reader.stdout.readline()
            compactions = sum(map(night, range(1, 36)))
        finally:
            stop.touch()
        printed = reader.stdout.readlines()
    assert reader.returncode == 0
    answers = set(map(tuple, json.loads(printed[-1])))
    assert not answers - right
    assert len(answers) > 20
    assert compactions
