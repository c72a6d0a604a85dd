"""Real Spark and real Beam against the local engine."""

import bz2
import gzip
import os

import pytest

from tests.corpora import dump, ids, jsonl, kill_after, news, page, rows, run_job, summaries, tagmill, write
from tests.spark import needs_java, spark_submit


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write(
        folder / "wiki",
        bz2.compress(dump(page(1, "Lima", "'''Lima''' is in [[Peru]]. Pizarro built it.")).encode()),
    )
    write(folder / "_terms", "rice\nLima")  # Its name hides it from the corpus.
    write(folder / "news", news(30) + "{broken\n" + jsonl("🦊 Lima", "Angela Merkel can’t visit Siemens AG."))
    return folder


def assert_same_as_local(done, engine, corpus, out, tasks):
    assert done.returncode == 0, done.stderr[-3000:]
    assert "34 records read: 33 written, 0 skipped, 1 rejected" in done.stdout
    (summary,) = summaries(out)
    assert summary["devices"] == {"cpu, int8": 4}
    if engine != "local":
        expected = {"read": 34, "written": 33, "rejected": 1, "tokens": summary["counts"]["tokens"]}
        assert summary["engine_counters"].items() >= expected.items()
    assert (summary["engine"], summary["shards_written"], (out / "_SUCCESS").exists()) == (engine, 4, True)
    terms = corpus / "_terms" if tasks == ["all"] else None
    run_job(corpus, out.with_name("local"), tasks, terms=terms, shard_bytes=700)
    for table in ("documents", "sentences", "rejects"):
        assert rows(out, table) == rows(out.with_name("local"), table)


COMMANDS = pytest.mark.parametrize(("command", "tasks"), [("annotate", ["all"]), ("tokenize", None)])


@COMMANDS
@pytest.mark.parametrize("engine", ["local", "beam"])
def test_engines_give_the_same_rows(corpus, tmp_path, engine, command, tasks):
    done = tagmill(
        command,
        corpus,
        *(["--tasks", "all", "--terms", corpus / "_terms"] if tasks else []),
        "--output",
        tmp_path / "out",
        "--shard-bytes",
        700,
        "--engine",
        engine,
        "--workers",
        2,
    )
    assert_same_as_local(done, engine, corpus, tmp_path / "out", tasks)


@needs_java
@pytest.mark.parametrize(
    ("script", "tasks", "master"),
    [
        ("annotate.py", ["all"], "local[2]"),
        pytest.param("tokenize_corpus.py", None, "local[2]", marks=pytest.mark.slow),
        pytest.param("annotate.py", ["all"], "local-cluster[2,1,1024]", marks=pytest.mark.slow),
    ],
)
def test_spark_submit_gives_the_same_rows(corpus, tmp_path, script, tasks, master):
    every = ["--tasks", "all", "--terms", corpus / "_terms"] if tasks else []
    done = spark_submit(
        script, corpus, *every, "--output", tmp_path / "out", "--shard-bytes", 700, master=master
    )
    assert_same_as_local(done, "spark", corpus, tmp_path / "out", tasks)


@needs_java
@pytest.mark.slow
def test_spark_reads_the_output(corpus, tmp_path):
    run_job(corpus, tmp_path / "out", ["all"])
    script = f"""
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
sentences, documents = (spark.read.parquet("{tmp_path}/out/" + name) for name in ("sentences", "documents"))
joined = sentences.join(documents, "doc_key").where("title = 'Lima' AND sentence = 0")
print("found", *joined.selectExpr("entities.text", "year(published)").first())
"""
    assert "found ['Lima', 'Peru'] 2020" in spark_submit(write(tmp_path / "query.py", script)).stdout


@pytest.mark.slow
def test_beam_takes_pipeline_options(corpus, tmp_path):
    options = ["--runner=FnApiRunner", "--direct_running_mode", "multi_processing", "--direct_num_workers=2"]
    done = tagmill(
        "annotate", corpus, *options, "--output", tmp_path / "out", "--shard-bytes", 700, "--engine", "beam"
    )
    assert_same_as_local(done, "beam", corpus, tmp_path / "out", ["pos", "chunk", "ner"])


@pytest.mark.parametrize(
    "engine", ["local", "beam", pytest.param("spark", marks=[needs_java, pytest.mark.slow])]
)
def test_a_damaged_file_fails_the_run_and_spares_the_rest(tmp_path, engine):
    write(tmp_path / "in/cut.gz", gzip.compress(news(20_000, 2).encode())[:-99])
    write(tmp_path / "in/good", news(2))
    write(tmp_path / "conf/spark-defaults.conf", "spark.ui.enabled false\n")
    done = tagmill(
        *(
            "tokenize",
            tmp_path / "in",
            "--output",
            tmp_path / "out",
            "--engine",
            engine,
            "--workers",
            4,
            "--shard-bytes",
            999,
        ),
        env=os.environ | {"SPARK_CONF_DIR": str(tmp_path / "conf")},
    )
    assert (done.returncode, ids(tmp_path / "out")) == (1, [0, 1])
    assert done.stderr.splitlines()[-1] == f"{tmp_path}/in/cut.gz: the compressed data is cut short."


@pytest.mark.slow
def test_a_killed_run_is_finished_by_the_same_command(tmp_path):
    path, out = write(tmp_path / "a", news(60_000)), tmp_path / "out"
    command = ["tokenize", str(path), "--output", str(out), "--workers", "2", "--shard-bytes", "50000"]
    kill_after(["tagmill", *command], lambda: any(out.glob("_pending/*.receipt")))
    assert not (out / "_SUCCESS").exists()
    assert tagmill(*command).returncode == 0
    assert ids(out) == list(range(60_000))
