"""A second run into a folder never doubles rows."""

import itertools
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagmill.model.errors import InputError, TagmillError
from tagmill.pipelines.output.lock import exclusive
from tagmill.pipelines.storage.local import LocalStore
from tests.corpora import ids, news, rows, run_job, write


def data_files(output):
    return {file: file.stat().st_mtime_ns for file in output.glob("*/*.parquet")}


def test_a_rerun_with_nothing_to_do_rewrites_no_data(tmp_path):
    path, out = write(tmp_path / "a", news(20)), tmp_path / "out"
    first = run_job(path, out, ["pos", "ner"], shard_bytes=300)
    before = data_files(out)
    again = run_job(os.path.relpath(path), out, ["ner", "pos"], shard_bytes=77)
    assert (again.shards_written, again.counts, data_files(out)) == (0, first.counts, before)


def test_rerun_replaces_rows_of_a_changed_file(tmp_path):
    run_job(write(tmp_path / "a", news(20)), tmp_path / "out", shard_bytes=200)
    run_job(write(tmp_path / "a", news(9, 100)), tmp_path / "out", shard_bytes=300)
    assert ids(tmp_path / "out") == list(range(100, 109))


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
    write(tmp_path / "in/changed", news(1, 2) + "{changed\n")
    run_job(tmp_path / "in", tmp_path / "out", ["all"])
    (tmp_path / "in/kept").unlink()
    write(tmp_path / "in/changed", news(1, 30))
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


@pytest.mark.parametrize("lost", ["_commits", "sentences"])
def test_a_shard_that_lost_a_file_is_redone(tmp_path, lost):
    path, out = write(tmp_path / "a", news(20)), tmp_path / "out"
    run_job(path, out, shard_bytes=300)
    next((out / lost).iterdir()).unlink()
    assert run_job(path, out, shard_bytes=200).shards_written == 2
    assert (ids(out), len(rows(out, "sentences"))) == (list(range(20)), 40)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with exclusive(str(tmp_path / "out")), pytest.raises(TagmillError, match="another run"):
        run_job(write(tmp_path / "a", news(1)), tmp_path / "out")


class Crash(BaseException):
    pass


def test_a_crash_at_any_step_never_doubles_rows_and_a_rerun_ends_clean(tmp_path, monkeypatch):
    folder, out = tmp_path / "in", tmp_path / "out"
    for name, content in {"big": news(8), "gone": news(1, 20), "small": news(1, 21)}.items():
        write(folder / name, content)
    run_job(folder, tmp_path / "old", shard_bytes=200)
    (folder / "gone").unlink()
    write(folder / "big", news(10))
    write(folder / "small", news(2, 21))

    def crashing(method):
        def step(*arguments):
            if next(steps) == crash_at:
                raise Crash
            method(*arguments)

        return step

    for crash_at in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "old", out)
        steps = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(LocalStore, "publish", crashing(LocalStore.publish))
            patch.setattr(LocalStore, "delete", crashing(LocalStore.delete))
            try:
                run_job(folder, out, shard_bytes=300)
                break
            except Crash:
                pass
        sentences = [(int(row["doc_id"]), row["sentence"]) for row in rows(out, "sentences")]
        assert len(set(sentences)) == len(sentences)
        assert sorted(set(ids(out))) == ids(out)
        assert {number for number, _ in sentences} <= set(ids(out))
        assert (out / "_SUCCESS").exists() == (crash_at == 0)
        run_job(folder, out, shard_bytes=250)
        assert (ids(out), len(rows(out, "sentences"))) == ([*range(10), 20, 21, 22], 26)
    assert crash_at > 25


EDITS = st.dictionaries(st.integers(0, 3), st.integers(1, 6), max_size=3)


@given(
    st.lists(
        st.tuples(EDITS, st.sets(st.integers(0, 3), min_size=1), st.sampled_from([90, 300, 5000])), max_size=5
    )
)
@settings(max_examples=40)
def test_each_input_has_exactly_the_rows_of_its_last_run(tmp_path_factory, runs):
    folder, firsts = tmp_path_factory.mktemp("runs"), itertools.count(0, 10)
    on_disk, expected = {}, {}
    for edits, named, shard_bytes in runs:
        for file, count in ({file: 1 for file in named if file not in on_disk} | edits).items():
            first = next(firsts)
            os.utime(write(folder / f"in/{file}", news(count, first)), (first, first))
            on_disk[file] = range(first, first + count)
        run_job([folder / f"in/{file}" for file in named], folder / "out", shard_bytes=shard_bytes)
        expected |= {file: on_disk[file] for file in named}
        assert ids(folder / "out") == sorted(itertools.chain(*expected.values()))
