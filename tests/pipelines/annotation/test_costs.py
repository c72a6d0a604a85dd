"""What a run asks of a bucket, and of Dataflow."""

import itertools
import pickle

from botocore.client import BaseClient

from tagmill.pipelines.annotation.run import run
from tagmill.pipelines.engines.engine import WorkerContext
from tagmill.pipelines.ingest.plan import RunOptions
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.work import lock
from tagmill.pipelines.work.shards import Job
from tests.clouds import S3, running
from tests.corpora import ids, news, run_job, summaries, write
from tests.kills import killed_at


def test_a_shard_costs_few_requests_besides_reading_its_input(monkeypatch):
    calls, make_call = [], BaseClient._make_api_call

    def counted(client, operation, arguments):
        if not (operation == "GetObject" and "/in/" in arguments["Key"]):
            calls.append(operation)
        return make_call(client, operation, arguments)

    def requests(cloud, shards, goods):
        for number in range(shards):
            cloud.put(f"{shards}/in/{number}", news(1, 10 + number).replace("rice", goods).encode())
        calls.clear()
        summary = run_job(f"{cloud.url}/{shards}/in", f"{cloud.url}/{shards}/out", shard_bytes=70)
        assert summary.shards_written == summary.documents["total"] == shards
        return len(calls)

    monkeypatch.setattr(BaseClient, "_make_api_call", counted)
    monkeypatch.setattr(lock, "BEAT_SECONDS", 3600)
    with running(S3) as cloud:
        new, replaced = (
            (requests(cloud, 6, sold) - requests(cloud, 2, sold)) / 4 for sold in ("rice", "wool")
        )
    assert new <= 16
    assert replaced <= 39


class Described:
    """An engine that keeps a template's steps."""

    name, workers, is_remote, will_run = "beam", 32, True, True

    def describe(self, phases, finish):
        self.pickled = pickle.dumps((phases, finish))


def described(inputs, output):
    engine = Described()
    run([str(inputs)], Job(str(output), ReadOptions()), engine, RunOptions(shard_bytes=70, prune=True))
    return engine.pickled


def test_a_templates_steps_do_not_grow_with_its_inputs(tmp_path):
    for count in (1, 300):
        for number in range(count):
            write(tmp_path / f"in{count:03}/{number}", news(1, number))
    few, many = (
        len(described(tmp_path / f"in{count}", tmp_path / f"out{count}")) for count in ("001", "300")
    )
    assert few == many < 10_000


def test_each_step_of_a_template_may_be_repeated(tmp_path):
    run_job(write(tmp_path / "in/a", news(3)).parent, tmp_path / "out")
    write(tmp_path / "in/a", news(2, 5))
    write(tmp_path / "in/b", news(1, 9))
    steps = described(tmp_path / "in", tmp_path / "out")
    for number in (0, 0, 1, 1):
        phase = pickle.loads(steps)[0][number]
        for unit in phase.units():
            phase.work(unit, WorkerContext())
    for step in itertools.count():
        with killed_at(step, tmp_path) as kills:
            pickle.loads(steps)[1]()
        if not kills:
            break
    pickle.loads(steps)[1]()
    assert ids(tmp_path / "out") == [5, 6, 9]
    assert (tmp_path / "out/_SUCCESS").exists()
    assert len(summaries(tmp_path / "out")) == 2
