"""Nights with a copy, an edit, a prune and an erase give the same rows in every store, and on every engine."""

import gzip
import itertools
import json
import pickle
import subprocess
import sys
from functools import partial

import pytest
from fsspec.implementations.memory import MemoryFileSystem

import tagmill
from tagmill.model.base.digests import digest
from tagmill.model.runtime.selection import select
from tagmill.pipelines.annotation import run
from tagmill.pipelines.engines.engine import WorkerContext
from tagmill.pipelines.ingest.plan import RunOptions
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.work import lock
from tagmill.pipelines.work.folder import WorkFolder
from tagmill.pipelines.work.shards import Job
from tests.clouds import S3, Gcs, running
from tests.corpora import jsonl, news, rows, write
from tests.kills import killed_at
from tests.manual import ROOT
from tests.spark import needs_java

pytestmark = pytest.mark.slow

INPUTS = ["in/again.gz", "in/late", "in/monday", "in/sunday", "in/tuesday"]
SHARD_BYTES = 300
EDITED = "Ada sold tea in Oslo."


def on_engine(engine, root, prune):
    workers = None if engine == "spark" else 1
    options = {"engine": engine, "workers": workers, "shard_bytes": SHARD_BYTES, "prune": prune}
    tagmill.annotate(f"{root}/in", f"{root}/out", tasks="ner", **options)


def by_template(template, root, prune):
    job = Job(f"{root}/out", ReadOptions(), select(None, "ner"))
    run.run([f"{root}/in"], job, template, RunOptions(shard_bytes=SHARD_BYTES, prune=prune))


def three_nights(root, annotate):
    folder = WorkFolder(root)
    folder.write("in/monday", (news(3) + "{broken\n" + news(3, 3)).encode())
    folder.write("in/tuesday", news(4, 6).encode())
    folder.write("in/sunday", news(2, 10).encode())
    annotate(root, False)

    folder.write("in/again.gz", gzip.compress((news(3) + news(1, 10) + news(1, 12)).encode()))
    edited = news(3) + "{broken\n" + news(1, 3) + jsonl({"id": 4, "text": EDITED}) + news(1, 5)
    folder.write("in/monday", edited.encode())
    folder.write("in/tuesday", (news(1, 6) + news(2, 8)).encode())
    folder.delete("in/sunday")
    annotate(root, True)

    tagmill.erase(f"{root}/out", doc_id="1")
    folder.write("in/late", (news(2, 1) + news(1, 13)).encode())
    annotate(root, False)


def result(root, scratch):
    """Return the tables as a glob finds them, with the inputs' names and their hashes made relative."""
    for file in store_for(root).walk(f"{root}/out"):
        name = file.name.removeprefix(f"{root}/")
        write(scratch / name, WorkFolder(root).read(name))
    out = scratch / "out"
    assert (out / "_SUCCESS").exists()
    assert not list(out.glob("_pending/*"))
    found = {}
    for table in ("documents", "sentences", "rejects"):
        text = json.dumps(rows(out, table)).replace(f"{root}/", "")
        for name in INPUTS:
            text = text.replace(digest(f"{root}/{name}"), name)
        found[table] = sorted(json.loads(text), key=str)
    summaries = [json.loads(file.read_text()) for file in sorted(out.glob("_runs/*"))]
    return found | {"changes": [summary["documents"] for summary in summaries]}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    root = str(tmp_path_factory.mktemp("disk"))
    three_nights(root, partial(on_engine, "local"))
    return result(root, tmp_path_factory.mktemp("copy"))


def test_the_local_engine_keeps_the_rules_on_a_disk(expected):
    documents = {int(row["doc_id"]): row for row in expected["documents"]}
    assert len(expected["documents"]) == len(documents)
    assert sorted(documents) == [0, 2, 3, 4, 5, 6, 8, 9, 10, 12, 13]
    assert documents[4]["text"] == EDITED
    assert documents[10]["doc_key"].startswith("in/sunday-")
    assert documents[10]["input_file"] == "in/again.gz"
    assert {row["doc_key"] for row in expected["sentences"]} == {row["doc_key"] for row in documents.values()}
    assert len(expected["rejects"]) == 1


@pytest.fixture
def root(request, tmp_path, monkeypatch):
    if request.param == "disk":
        yield f"{tmp_path}/root"
    elif request.param == "memory":
        monkeypatch.setattr(lock, "SETTLE_SECONDS", 0.0)
        yield f"memory://{tmp_path.name}"
        MemoryFileSystem.store.clear()
    else:
        with running({"s3": S3, "gcs": Gcs}[request.param]) as cloud:
            yield f"{cloud.url}/nights"


@pytest.mark.parametrize("root", ["memory", "s3", "gcs"], indirect=True)
def test_every_store_gives_the_same_rows(root, expected, tmp_path):
    three_nights(root, partial(on_engine, "local"))
    assert result(root, tmp_path) == expected


@pytest.mark.parametrize("engine", ["beam", "template", pytest.param("spark", marks=needs_java)])
def test_every_engine_gives_the_same_rows(engine, expected, tmp_path):
    command = [sys.executable, "-m", "tests.pipelines.storage.test_same_rows", tmp_path / "root", engine]
    subprocess.run(command, cwd=ROOT, check=True)
    assert result(f"{tmp_path}/root", tmp_path) == expected


class Described:
    """A template that keeps its steps, for workers that have nothing else."""

    name, workers, is_remote, will_run = "beam", 32, True, True

    def describe(self, phases, finish):
        self.phases, self._finish = [pickle.dumps(phase) for phase in phases], pickle.dumps(finish)

    def finish(self):
        pickle.loads(self._finish)()


def repeating_each_step(is_killed, root, prune):
    def take(step):
        """Kill it at each change to storage in turn, until it gets through. Then take it once more."""
        for change in itertools.count() if is_killed else ():
            with killed_at(change, f"{root}/out") as kills:
                step()
            if not kills:
                break
        step()
        return step()

    by_template(template := Described(), root, prune)
    for phase in template.phases:
        for unit in take(lambda phase=phase: pickle.loads(phase).units()):
            take(lambda phase=phase, unit=unit: pickle.loads(phase).work(unit, WorkerContext()))
    take(template.finish)


@pytest.mark.parametrize(
    ("root", "is_killed"), [("disk", False), ("disk", True), ("s3", True)], indirect=["root"]
)
def test_a_template_whose_steps_are_repeated_gives_the_same_rows(root, is_killed, expected, tmp_path):
    three_nights(root, partial(repeating_each_step, is_killed))
    assert result(root, tmp_path) == expected


def main(root, engine):
    """An engine's threads end with this process."""
    run._COPIED_BY_DRIVER = 0  # so that the engine rewrites shards too
    annotate = partial(on_engine, engine)
    if engine == "spark":
        from pyspark.sql import SparkSession

        SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    elif engine == "template":
        from tagmill.pipelines.engines.beam import BeamTemplate

        # With no runner named, the job runs here.
        annotate = partial(by_template, BeamTemplate(1, [], {}, "cpu", []))
    three_nights(root, annotate)


if __name__ == "__main__":
    main(*sys.argv[1:])
