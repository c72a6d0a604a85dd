"""Stores reached through fsspec: its in-memory one, and the wrapper that it uses for HDFS, over a local folder."""

import json
import threading
import time
import uuid

import fsspec
import pyarrow.fs
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper
from fsspec.implementations.memory import MemoryFileSystem

import tagmill
from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.storage import _store, store_for
from tagmill.pipelines.storage.store import Walk
from tagmill.pipelines.work import lock
from tagmill.pipelines.work.folder import WorkFolder
from tests.corpora import ids, news, run_job, write


class LikeHdfs(ArrowFSWrapper):
    """It will not rename onto a file."""

    def __init__(self, **options):
        super().__init__(pyarrow.fs.LocalFileSystem(), **options)

    def mv(self, old, new):
        if self.exists(new):
            raise OSError("HDFS Rename failed")
        super().mv(old, new)


class LikeWebHdfs(LikeHdfs):
    """It refuses without an error."""

    def mv(self, old, new):
        if not self.exists(new):
            super().mv(old, new)


class Timeless(LikeHdfs):
    def _make_entry(self, info):
        return super()._make_entry(info) | {"mtime": None}


KINDS = {"memory": MemoryFileSystem, "likehdfs": LikeHdfs, "likewebhdfs": LikeWebHdfs, "timeless": Timeless}
for scheme, kind in KINDS.items():
    fsspec.register_implementation(scheme, kind)
on_hdfs = pytest.mark.parametrize("remote", ["likehdfs"], indirect=True)


class Remote:
    """A folder, as tagmill names it and as the test reaches it."""

    def __init__(self, scheme, path):
        self.url = f"memory://{path.lstrip('/')}" if scheme == "memory" else f"{scheme}://node:8020{path}"
        self.filesystem, self.path = KINDS[scheme](), path

    def put(self, key, content):
        self.filesystem.makedirs(f"{self.path}/{key}".rpartition("/")[0], exist_ok=True)
        self.filesystem.pipe_file(f"{self.path}/{key}", content.encode())

    def get(self, prefix=""):
        paths = self.filesystem.find(f"{self.path}/{prefix}")
        return {path.removeprefix(f"{self.path}/"): self.filesystem.cat_file(path) for path in paths}

    def ids(self, folder):
        local = folder / uuid.uuid4().hex
        for key, content in self.get("out").items():
            write(local / key, content)
        return ids(local / "out")


@pytest.fixture(params=["memory", "likehdfs"])
def remote(request, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "SETTLE_SECONDS", 0.0)
    _store.cache_clear()
    yield Remote(request.param, f"{tmp_path}/remote")
    MemoryFileSystem.store.clear()


def test_first_run_rerun_changed_input_and_report(remote, tmp_path):
    remote.put("in/big.jsonl", news(30))
    remote.put("in/day [1]/what?#.jsonl", news(2, 30))
    source, out = f"{remote.url}/in", f"{remote.url}/out"
    assert run_job(source, out, shard_bytes=1000).shards_written > 1
    assert remote.ids(tmp_path) == list(range(32))
    assert run_job(source, out).shards_written == 0

    remote.put("in/big.jsonl", news(3))
    run_job(source, out, prune=True)
    assert remote.ids(tmp_path) == [0, 1, 2, 30, 31]
    assert [key for key in remote.get("out") if key.endswith((".tmp", "_lock", "_SUCCESS"))] == [
        "out/_SUCCESS"
    ]
    run_job(out, tmp_path / "back")
    assert ids(tmp_path / "back") == [0, 1, 2, 30, 31]


def test_a_report_reads_annotations_from_the_store(remote):
    remote.put("in/a", news(3))
    run_job(f"{remote.url}/in", f"{remote.url}/out", ["ner"])
    assert tagmill.report(f"{remote.url}/out") == f"{remote.url}/out/_report.html"
    assert b"Lima" in remote.get("out")["out/_report.html"]


@pytest.mark.parametrize("remote", ["memory", "likehdfs", "timeless"], indirect=True)
def test_a_version_changes_with_the_content_alone(remote):
    store, name = store_for(remote.url), f"{remote.url}/a"
    remote.put("a", "one")
    first = store.stat(name)
    assert list(store.walk(remote.url)) == [first]
    time.sleep(0.02)  # a tick of the disk's clock
    remote.put("a", "two")
    assert store.stat(name).version != first.version


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.jsonl", ["a.jsonl"]),
        ("**/*.jsonl", ["a.jsonl", "day/c.jsonl"]),
        ("d*", ["day/c.jsonl"]),
        ("x/*", []),
    ],
)
def test_globs_match_as_on_disk(remote, pattern, expected):
    for key in ["a.jsonl", "b.txt", "day/c.jsonl"]:
        remote.put(key, "")
    found = store_for(remote.url).glob(f"{remote.url}/{pattern}")
    assert sorted(file.name.removeprefix(f"{remote.url}/") for file in found) == expected


@pytest.mark.parametrize("remote", KINDS, indirect=True)
def test_files_are_replaced_moved_and_deleted(remote):
    folder, store = WorkFolder(remote.url), store_for(remote.url)
    for name, content in [("a", b"old"), ("a", b"new"), ("d/[b]", b"old"), ("d/b", b"kept"), ("c", b"")]:
        folder.write(name, content)
    store.move_all([(f"{folder}/gone", f"{folder}/d/b"), (f"{folder}/a", f"{folder}/d/[b]")])
    folder.delete_all(["gone", "c"])
    assert remote.get() == {"d/[b]": b"new", "d/b": b"kept"}
    with pytest.raises(FileNotFoundError):
        folder.read("gone")


def test_reading_seeks(remote):
    content = news(9000)
    remote.put("a", content)
    with WorkFolder(remote.url).open("a") as file:
        file.seek(-9, 2)
        assert file.read() == content[-9:].encode()
        file.seek(0)
        assert b"".join(file) == content.encode()


@pytest.mark.parametrize("error", [OSError("disk full"), SystemExit("killed")])
def test_a_broken_upload_publishes_nothing_and_is_cleared(remote, monkeypatch, error):
    def put_half(filesystem, _, path):
        filesystem.pipe_file(path, b"ne")
        raise error

    folder = WorkFolder(remote.url)
    folder.write("documents/a", b"old")
    monkeypatch.setattr(type(remote.filesystem), "put_file", put_half)
    with pytest.raises(type(error)):
        folder.write("documents/a", b"new!")
    folder.clear_temporary()
    assert remote.get() == {"documents/a": b"old"}


@on_hdfs
def test_a_file_that_cannot_be_replaced_is_kept(remote, monkeypatch):
    def refuse_new(filesystem, old, new):
        if filesystem.cat_file(old) == b"new":
            raise OSError("quota")
        ArrowFSWrapper.mv(filesystem, old, new)

    remote.put("a", "old")
    monkeypatch.setattr(LikeHdfs, "mv", refuse_new)
    with pytest.raises(OSError, match="quota"):
        WorkFolder(remote.url).write("a", b"new")
    assert remote.get() == {"a": b"old"}


@on_hdfs
def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(remote, monkeypatch):
    def refuse_secret(filesystem, path, **options):
        if path.endswith("secret"):
            raise PermissionError("denied")
        return ArrowFSWrapper.ls(filesystem, path, **options)

    for key in ("a", "secret/b", "unwanted/c"):
        remote.put(key, news(1))
    monkeypatch.setattr(LikeHdfs, "ls", refuse_secret)
    errors = []
    how = Walk(enters=lambda folder: not folder.endswith("unwanted"), on_error=errors.append)
    assert [file.name for file in store_for(remote.url).walk(remote.url, how)] == [f"{remote.url}/a"]
    assert [error.filename for error in errors] == [f"{remote.url}/secret"]
    with pytest.raises(OSError, match="denied"):
        list(store_for(remote.url).walk(remote.url))


def test_a_scheme_whose_package_is_missing_says_what_to_install():
    fsspec.register_implementation("lacking", "absent_package.FileSystem", errtxt="Install absent_package")
    with pytest.raises(InputError, match="Cannot use lacking:// names: Install absent_package"):
        store_for("lacking://a/b")


def test_a_live_run_keeps_a_second_one_out(remote):
    with lock.exclusive(remote.url) as hold:
        with pytest.raises(TagmillError, match="another run is writing"), lock.exclusive(remote.url):
            pass
        lock.check_held(remote.url, hold.run)
    assert remote.get() == {}


def test_a_dead_runs_lock_is_taken_over_and_its_workers_are_fenced_off(remote, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.0)
    remote.put("_lock", json.dumps({"run": "dead", "host": "h", "beat": 4}))
    lock.check_held(remote.url, "dead")
    with lock.exclusive(remote.url), pytest.raises(TagmillError, match="lost its lock"):
        lock.check_held(remote.url, "dead")


def test_of_two_runs_that_both_write_the_lock_the_earlier_stops(remote, monkeypatch):
    def sleep(_):
        if "_lock" in remote.get():
            remote.put("_lock", json.dumps({"run": "later", "host": "rival"}))

    monkeypatch.setattr(lock.time, "sleep", sleep)
    with pytest.raises(TagmillError, match="from rival"), lock.exclusive(remote.url):
        pass


@on_hdfs
def test_a_worker_waits_out_the_moment_in_which_a_heartbeat_replaces_the_lock(remote, monkeypatch):
    monkeypatch.setattr(lock, "SETTLE_SECONDS", 1.0)
    threading.Timer(0.05, remote.put, ["_lock", json.dumps({"run": "live"})]).start()
    lock.check_held(remote.url, "live")
    with pytest.raises(TagmillError, match="lost its lock"):
        lock.check_held(remote.url, "other")
