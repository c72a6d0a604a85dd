"""A knowledge base reaches workers that cannot see the driver's disk."""

import os
import pickle
import shutil
import subprocess
import sys

import pytest

import tagmill
from tagmill.model.runtime.selection import select
from tagmill.pipelines.annotation.run import run
from tagmill.pipelines.engines.local import LocalEngine
from tagmill.pipelines.ingest.plan import RunOptions
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.work import local_copies
from tagmill.pipelines.work.shards import Job
from tests.corpora import jsonl, rows, write
from tests.knowledge import base_of
from tests.spark import needs_java

TEXT = "Angela Merkel visited Lima on Monday."
SPARK = """
import re, shutil, sys
from pyspark.sql import SparkSession
import tagmill, tagmill.pipelines.engines.spark_executors as executors

executors._LOCAL_MASTER = re.compile("none")  # Executors count as other machines.
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
frame = tagmill.spark.annotate(spark.createDataFrame([sys.argv[1:]], "text string"), tasks="ner", kb="kb")
shutil.rmtree("kb")
print([entity.link for entity in frame.first().sentences[0].entities])
"""


@pytest.fixture
def copies(tmp_path, monkeypatch):
    """A machine that has no copies yet."""
    (tmp_path / "machine").mkdir()
    monkeypatch.setattr(local_copies, "private_folder", lambda: tmp_path / "machine")
    return tmp_path / "machine/copies"


def test_remote_workers_map_one_copy_on_their_machine(tmp_path, copies):
    class Remote(LocalEngine):
        is_remote = True

        def run(self, *arguments):
            shutil.rmtree(kb, ignore_errors=True)
            return super().run(*arguments)

    kb, corpus = base_of(tmp_path, "Lima,Shipped\n"), write(tmp_path / "news", jsonl(TEXT, TEXT))
    job = Job(str(tmp_path / "out"), ReadOptions(), select(None, "link", kb=kb))
    run([str(corpus)], job, Remote(1), RunOptions(shard_bytes=50))
    assert [row["entities"][1]["link"] for row in rows(tmp_path / "out", "sentences")] == ["Shipped"] * 2
    assert len(list(copies.glob("*/*"))) == 1


def test_a_base_is_built_in_a_store_and_used_from_there(tmp_path, copies):
    url = f"memory://bases/{tmp_path.name}"
    for title in ("Old", "Newer"):
        tagmill.build_kb(write(tmp_path / "names.csv", f"Lima,{title}\n"), url, workers=1)
        assert tagmill.tag(TEXT, tasks="link", kb=url).entities[1].link == title
    assert len(list(copies.iterdir())) == 2
    with pytest.raises(tagmill.InputError, match="no knowledge base there"):
        tagmill.load(kb=f"{url}-not")


def test_a_copy_that_is_long_unused_goes_when_another_comes(tmp_path, copies):
    source = str(write(tmp_path / "file", "content"))
    old, _ = (local_copies.local_copy(source, identity, "file") for identity in ("old", "recent"))
    os.utime(old.parent, (0, 0))
    assert local_copies.local_copy(source, "new", "file").read_text() == "content"
    assert sorted(folder.name for folder in copies.iterdir()) == ["new", "recent"]


@pytest.mark.usefixtures("copies")
def test_a_small_base_travels_with_the_beam_transform(tmp_path):
    kb = base_of(tmp_path, "Lima,Pickled\n")
    handler = pickle.dumps(tagmill.beam.Annotate(tasks="ner", kb=kb)._handler)
    shutil.rmtree(kb)
    assert pickle.loads(handler).load_model()(TEXT).entities[1].link == "Pickled"


@needs_java
@pytest.mark.slow
def test_spark_sends_the_base_to_its_executors(tmp_path):
    base_of(tmp_path, "Lima,Sent\n")
    command = [sys.executable, write(tmp_path / "own.py", SPARK), TEXT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "[None, 'Sent']" in done.stdout, done.stderr[-3000:]
