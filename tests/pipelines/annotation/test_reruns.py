"""A second run into a folder never doubles rows."""

import errno
import gzip
import itertools
import os
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow.parquet as pq
import pytest

from tagmill.model.annotator import ArrowAnnotator
from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.annotation import run as run_module
from tagmill.pipelines.annotation import worker
from tagmill.pipelines.engines.engine import WorkerContext
from tagmill.pipelines.ingest.known import ship_filter
from tagmill.pipelines.storage.local import LocalStore
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.work.lock import exclusive
from tests.corpora import ids, news, rows, run_job, tagmill, write


def data_files(output):
    return {file: file.stat().st_mtime_ns for file in output.glob("*/*.parquet")}


def test_a_rerun_with_nothing_to_do_rewrites_no_data(tmp_path):
    path, out = write(tmp_path / "a", news(20)), tmp_path / "out"
    first = run_job(path, out, ["pos", "ner"], shard_bytes=300)
    before = data_files(out)
    again = run_job(os.path.relpath(path), out, ["ner", "pos"], shard_bytes=77)
    assert (again.shards_written, again.counts, data_files(out)) == (0, first.counts, before)


def test_rerun_replaces_rows_after_a_change_of_model_or_option(tmp_path, small_model):
    path, out = write(tmp_path / "a", news(2)), tmp_path / "out"
    run_job(path, out, ["pos"])
    assert run_job(path, out, models=[small_model]).shards_written == 1
    assert [bool(row["spans"]) for row in rows(out, "sentences")] == [True] * 4
    run_job(path, out, models=[small_model], reading={"title_field": "id"})
    assert [row["title"] for row in rows(out, "documents")] == ["0", "1"]


def test_dropping_a_layer_needs_overwrite(tmp_path):
    path, out = write(tmp_path / "a", news(1)), tmp_path / "out"
    run_job(path, out, ["pos", "ner"])
    before = data_files(out)
    with pytest.raises(InputError, match="holds ner, which this run would drop"):
        run_job(path, out, ["pos"])
    assert (data_files(out), (out / "_SUCCESS").exists()) == (before, True)
    run_job(path, out, ["pos"], overwrite=True)
    assert [row["entities"] for row in rows(out, "sentences")] == [None, None]


def test_a_new_small_file_leaves_earlier_groups_alone(tmp_path):
    for n in (1, 3, 4):
        write(tmp_path / f"in/{n}", news(1, n))
    run_job(tmp_path / "in", tmp_path / "out")
    before = data_files(tmp_path / "out")
    write(tmp_path / "in/2", news(1, 2))
    run_job(tmp_path / "in", tmp_path / "out")
    assert before.items() < data_files(tmp_path / "out").items()
    assert ids(tmp_path / "out") == [1, 2, 3, 4]


def test_rows_of_a_deleted_file_outlive_a_change_to_its_group(tmp_path):
    write(tmp_path / "in/kept", news(1, 1) + "{kept\n")
    write(tmp_path / "in/changed", news(1, 30) + "{changed\n")
    run_job(tmp_path / "in", tmp_path / "out", ["all"])
    (tmp_path / "in/kept").unlink()
    write(tmp_path / "in/changed", news(1, 30).replace("rice", "tea"))
    run_job(tmp_path / "in", tmp_path / "out", ["all"])
    assert sorted(row["doc_id"] for row in rows(tmp_path / "out", "sentences")) == ["1", "1", "30", "30"]
    assert [row["excerpt"] for row in rows(tmp_path / "out", "rejects")] == ["{kept"]


def test_only_tagmills_own_files_are_deleted(tmp_path):
    theirs = [
        write(tmp_path / "out" / name, "theirs")
        for name in ("sentences/part-0.parquet", "_tmp/notes", "a.txt")
    ]
    for count in (1, 2):
        run_job(write(tmp_path / "a", news(count)), tmp_path / "out")
    assert [file.read_text() for file in theirs] == ["theirs"] * 3


def test_two_runs_cannot_share_a_folder(tmp_path):
    with exclusive(str(tmp_path / "out")), pytest.raises(TagmillError, match="another run"):
        run_job(write(tmp_path / "a", news(1)), tmp_path / "out")


def test_a_rerun_with_nothing_to_do_reads_no_weights_and_starts_no_engine(tmp_path, small_model):
    model, path = shutil.copytree(small_model, tmp_path / "model"), write(tmp_path / "a", news(1))
    run_job(path, tmp_path / "out", models=[model])
    (model / "weights.safetensors").unlink()
    command = ["annotate", path, "--output", tmp_path / "out", "--model", model, "--engine", "spark"]
    done = tagmill(*command, env=os.environ | {"JAVA_HOME": str(tmp_path / "no java")})
    assert "0 shard(s) written" in done.stdout, done.stderr


@pytest.mark.parametrize("shard_bytes", [60, 9999])
def test_prune_removes_the_rows_of_deleted_inputs_only(tmp_path, shard_bytes):
    names = ["in/kept", "in/gone", "in/day/gone", "other/unnamed", "other/gone", "unmounted/a"]
    files, out = [write(tmp_path / name, news(2, 2 * n)) for n, name in enumerate(names)], tmp_path / "out"
    run_job(files, out, shard_bytes=shard_bytes)
    for name in ("in/gone", "in/day/gone", "other/gone", "unmounted/a"):
        (tmp_path / name).unlink()
    (tmp_path / "in/day").rmdir()
    run_job(tmp_path / "in", out)
    assert ids(out) == list(range(12))
    summary = run_job(tmp_path / "in", out, prune=True)
    assert (summary.inputs_pruned, summary.shards_written, ids(out)) == (3, 0, [0, 1, 6, 7, 10, 11])
    assert len(rows(out, "sentences")) == 12

    shutil.rmtree(tmp_path / "in")
    with pytest.raises(InputError, match="no such file"):
        run_job([tmp_path / "other", tmp_path / "in"], out, prune=True)
    assert ids(out) == [0, 1, 6, 7, 10, 11]


def test_a_dry_run_shows_the_work_and_changes_nothing(tmp_path):
    def dry_run():
        return tagmill(
            "tokenize", tmp_path / "in", "--output", out, "--prune", "--dry-run"
        ).stdout.splitlines()

    grown, changed, gone = (write(tmp_path / "in" / name, news(1, n)) for n, name in enumerate("abc"))
    out = tmp_path / "out"
    assert (dry_run()[0], out.exists()) == (f"add\t{grown}", False)
    run_job(tmp_path / "in", out, shard_bytes=60)
    gone.unlink()
    write(grown, news(1) + news(1, 5))
    write(changed, news(1, 6))
    new, before = (
        write(tmp_path / "in/d\nprune", news(1, 7)),
        {file: file.stat().st_mtime_ns for file in out.rglob("*")},
    )
    assert dry_run() == [
        f"add\t{new.parent}/d\\nprune",
        f"append\t{grown}",
        f"redo\t{changed}",
        f"prune\t{gone}",
        "1 shard(s) to write from 0.0 MB of 3 input(s), 3 up to date, 1 input(s) to prune",
        "Inputs marked redo or prune may have documents replaced or removed.",
    ]
    assert {file: file.stat().st_mtime_ns for file in out.rglob("*")} == before


def test_repeated_and_simultaneous_attempts_are_harmless(tmp_path, monkeypatch):
    def thrice(*arguments):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda _: worker.process_shard(*arguments), range(3)))

    run_job(write(tmp_path / "a", news(9)), tmp_path / "out", shard_bytes=300)
    monkeypatch.setattr(run_module, "process_shard", thrice)
    assert run_job(write(tmp_path / "a", news(20)), tmp_path / "out", shard_bytes=200).counts.written == 20
    assert ids(tmp_path / "out") == list(range(20))


def test_a_worker_that_outlives_its_run_publishes_nothing(tmp_path, monkeypatch):
    path, out, stalled = write(tmp_path / "a", news(9)), tmp_path / "out", []
    with monkeypatch.context() as patch, pytest.raises(TagmillError):  # noqa: PT012
        patch.setattr(run_module, "process_shard", lambda job, shard, _: stalled.append((job, shard)))
        run_job(path, out, shard_bytes=200)
    run_job(path, out)
    job, shard = stalled[0]
    ship_filter(OutputFolder(job.output), job.run, [])
    with pytest.raises(TagmillError, match="lost its lock"):  # It was past its first look at the lock.
        worker._stage(job, shard, shard.pieces, WorkerContext())
    assert (ids(out), list(out.glob("_pending/*"))) == (list(range(9)), [])


@pytest.mark.parametrize("nights", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_small_files_are_compacted_as_they_pile_up(corpus, out, nights):
    for night in range(nights):
        summary = run_job(write(corpus / str(night), news(1, night)).parent, out)
        assert [pq.read_metadata(out / name).num_rows for name in summary.files["added"]] == [1, 0, 2]
        assert len([file for file in out.rglob("*") if file.is_file() and file.parent.name != "_runs"]) <= 36
    assert ids(out) == list(range(nights))


@pytest.mark.parametrize("work", ["process_shard", "process_rewrite"])
def test_a_rerun_goes_on_from_the_shards_that_were_finished(corpus, out, monkeypatch, work):
    annotated, annotate, process = [], ArrowAnnotator.annotate, getattr(run_module, work)

    def stopping(*arguments):
        if len(annotated) == 2:
            raise Crash
        process(*arguments)

    if work == "process_rewrite":
        run_job(write(corpus / "a", news(12)), out, shard_bytes=200)
    monkeypatch.setattr(
        ArrowAnnotator,
        "annotate",
        lambda a, texts, *rest, **more: annotated.append(texts) or annotate(a, texts, *rest, **more),
    )
    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(run_module, work, stopping)
        run_job(write(corpus / "a", news(12)), out, ["date"], shard_bytes=200)
    run_job(corpus / "a", out, ["date"], shard_bytes=500)
    assert (ids(out), sum(map(len, annotated))) == (list(range(12)), 12)


def test_where_folders_cannot_be_exchanged_files_are_moved(corpus, out, monkeypatch):
    def refused(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(LocalStore, "exchange", refused)
    run_job(write(corpus / "a", news(3)), out)
    run_job(write(corpus / "a", news(3, 1)), out, prune=True)
    assert (ids(out), len(rows(out, "sentences")), list(out.glob("_pending/*"))) == ([1, 2, 3], 6, [])


def test_a_full_disk_fails_one_shard_and_a_rerun_finishes(tmp_path):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    write(tmp_path / "in/small", news(1, 9000))
    write(tmp_path / "in/big.gz", gzip.compress(news(9000).encode()))
    command = [
        "tokenize",
        tmp_path / "in",
        "--output",
        tmp_path / "out",
        "--workers",
        1,
        "--shard-bytes",
        999,
    ]
    done = tagmill(*command, preexec_fn=small_files_only)
    assert (done.returncode, ids(tmp_path / "out"), list((tmp_path / "out/_tmp").iterdir())) == (
        1,
        [9000],
        [],
    )
    assert done.stderr.splitlines()[-1].startswith(f"{tmp_path}/out: cannot write there")
    assert (tagmill(*command).returncode, ids(tmp_path / "out")) == (0, list(range(9001)))


class Crash(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("fault", [Crash(), OSError(errno.ENOSPC, "No space left")])
def test_a_fault_at_any_step_leaves_each_table_before_or_after(corpus, out, tmp_path, monkeypatch, fault):
    for name, content in {"big": news(5), "gone": news(1, 20), "small": news(1, 21)}.items():
        write(corpus / name, content)
    run_job(corpus, tmp_path / "old", shard_bytes=300)
    (corpus / "gone").unlink()
    write(corpus / "big", news(6).replace("cost 3", "was 3"))
    write(corpus / "small", "\n" + news(2, 21))
    run_job(corpus, shutil.copytree(tmp_path / "old", tmp_path / "new"), prune=True)

    def parts_of(folder):
        """An error fails one input, and the others are committed."""
        parts = [range(30)] if isinstance(fault, Crash) else [range(10), [20], [21, 22]]
        tables = rows(folder, "documents"), rows(folder, "sentences")
        return [[row for row in table if int(row["doc_id"]) in part] for table in tables for part in parts]

    before, after = parts_of(tmp_path / "old"), parts_of(tmp_path / "new")

    def crashing(method):
        def step(*arguments):
            if next(steps) == crash_at:
                raise fault
            method(*arguments)

        return step

    for crash_at in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "old", out)
        steps = itertools.count()
        with monkeypatch.context() as patch, suppress(Crash, OSError, TagmillError):
            for name in ("publish", "delete", *(["exchange"] if isinstance(fault, Crash) else [])):
                patch.setattr(LocalStore, name, crashing(getattr(LocalStore, name)))
            run_job(corpus, out, shard_bytes=400, prune=True)
        if next(steps) <= crash_at:
            break
        for now, *either in zip(parts_of(out), before, after, strict=True):
            assert now in either
        run_job(corpus, out, shard_bytes=350, prune=True)
        assert parts_of(out) == after
    assert crash_at > 25
