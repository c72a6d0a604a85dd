"""Rule 4 in remote stores: `--prune` believes only a listing that has succeeded."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pyarrow.fs
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper

from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.storage import store_for
from tests.clouds import S3, Gcs, running
from tests.corpora import ids, news, run_job, summaries, write

FILES = ["in/top", "in/may/a", "in/may/deep/b", "in/june/c", "in/june/d"]
ALL = list(range(len(FILES)))


class Unreliable(ArrowFSWrapper):
    """The wrapper that fsspec uses for HDFS, over a local folder."""

    def __init__(self, **options):
        super().__init__(pyarrow.fs.LocalFileSystem(), **options)

    def ls(self, path, **options):
        self.fail(path)
        return super().ls(path, **options)

    def info(self, path, **options):
        self.fail(path)
        return super().info(path, **options)

    def fail(self, path):
        """A test raises its errors here."""


fsspec.register_implementation("unreliable", Unreliable)
# Arrow's HDFS client reports any I/O error of a look-up as "not found".
ERRORS = pytest.mark.parametrize("error", [OSError("name node is down"), FileNotFoundError()], ids=repr)


@pytest.fixture
def hdfs(tmp_path):
    """The URL of `tmp_path`, whose inputs have been read into `out`."""
    for number, name in enumerate(FILES):
        write(tmp_path / name, news(1, number))
    url = f"unreliable://node:8020{tmp_path}"
    run_job(f"{url}/in", tmp_path / "out")
    return url


def fail_below(monkeypatch, folder, error):
    def fail(_, path):
        if f"{path}/".startswith(f"{folder}/"):
            raise error

    monkeypatch.setattr(Unreliable, "fail", fail)


@ERRORS
@pytest.mark.parametrize(("typed", "folder"), [("in", "in/may"), ("in", "in/may/deep"), ("in/*", "in/may")])
def test_a_folder_that_its_parent_lists_keeps_its_rows(hdfs, tmp_path, monkeypatch, error, typed, folder):
    fail_below(monkeypatch, tmp_path / folder, error)
    with pytest.raises(TagmillError, match=f"{hdfs}/{folder}: (name node is down|.* its parent lists it)"):
        run_job(f"{hdfs}/{typed}", tmp_path / "out", prune=True)
    assert ids(tmp_path / "out") == ALL
    (warning, *_) = summaries(tmp_path / "out")[-1]["warnings"]
    assert warning.startswith(f"{hdfs}/{folder}")
    assert "so its rows are kept" in warning


@ERRORS
def test_an_input_that_cannot_be_listed_stops_the_run(hdfs, tmp_path, monkeypatch, error):
    fail_below(monkeypatch, tmp_path / "in", error)
    with pytest.raises(InputError, match=f"{hdfs}/in: (name node is down|no such file)"):
        run_job(f"{hdfs}/in", tmp_path / "out", prune=True)
    assert ids(tmp_path / "out") == ALL


@ERRORS
def test_a_folder_that_the_run_does_not_name_keeps_its_rows(hdfs, tmp_path, monkeypatch, error):
    fail_below(monkeypatch, tmp_path / "in/june", error)
    (warning,) = run_job(f"{hdfs}/in/may", tmp_path / "out", prune=True).warnings
    assert ids(tmp_path / "out") == ALL
    assert warning.startswith(f"{hdfs}/in/june")
    assert "so its rows are kept" in warning


@ERRORS
def test_an_outage_that_begins_during_the_listing_prunes_nothing(hdfs, tmp_path, monkeypatch, error):
    def fail(_, path):
        if path.endswith(("may", "june")):
            fail_below(monkeypatch, "", error)
            raise error

    monkeypatch.setattr(Unreliable, "fail", fail)
    with pytest.raises(TagmillError, match=f"{hdfs}/in/may: "):
        run_job(f"{hdfs}/in", tmp_path / "out", prune=True)
    assert ids(tmp_path / "out") == ALL
    assert "so its rows are kept" in summaries(tmp_path / "out")[-1]["warnings"][0]


def test_what_has_been_deleted_from_a_file_system_is_pruned(hdfs, tmp_path):
    Unreliable().rm(f"{tmp_path}/in/may", recursive=True)
    (tmp_path / "in/june/c").unlink()
    assert run_job(f"{hdfs}/in", tmp_path / "out", prune=True).warnings == []
    assert ids(tmp_path / "out") == [0, 4]


@pytest.fixture
def site(tmp_path):
    """Yield the URL of a web server with `tmp_path`'s files, and a dict of the paths at which it fails."""
    pytest.importorskip("aiohttp")
    statuses = {}

    class Files(SimpleHTTPRequestHandler):
        def send_head(self):
            if status := statuses.get(self.path.rstrip("/")):
                return self.send_error(status)
            return super().send_head()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        for number, name in enumerate(["a.jsonl", "b.jsonl"]):
            write(tmp_path / "in" / name, news(1, number))
        run_job([f"{url}/in/a.jsonl", f"{url}/in/b.jsonl"], tmp_path / "out")
        yield url, statuses
        server.shutdown()


@pytest.mark.parametrize("status", [403, 404, 503])
def test_a_web_server_that_fails_to_list_a_folder_prunes_nothing(site, tmp_path, monkeypatch, status):
    monkeypatch.setattr("tagmill.pipelines.storage.retries.PAUSES", ())
    url, statuses = site
    statuses.update({"/in": status, "/in/b.jsonl": status})
    (warning,) = run_job(f"{url}/in/a.jsonl", tmp_path / "out", prune=True).warnings
    assert ids(tmp_path / "out") == [0, 1]
    assert warning.startswith(f"{url}/in")
    assert "so its rows are kept" in warning


def test_a_web_page_that_links_to_no_file_is_not_a_listing(site, tmp_path):
    write(tmp_path / "in/index.html", '<a href="about/">About us</a>')
    run_job(f"{site[0]}/in/a.jsonl", tmp_path / "out", prune=True)
    assert ids(tmp_path / "out") == [0, 1]


@pytest.fixture(scope="module", params=[S3, Gcs])
def cloud(request):
    with running(request.param) as cloud:
        yield cloud


@pytest.mark.slow
@pytest.mark.parametrize("typed", ["in", "in/*"])
def test_deleted_objects_and_prefixes_are_pruned(cloud, tmp_path, typed):
    for number, name in enumerate(FILES):
        cloud.put(name, news(1, number).encode())
    run_job(f"{cloud.url}/{typed}", tmp_path)
    store_for(cloud.url).delete_all([f"{cloud.url}/in/{name}" for name in ("may/a", "may/deep/b", "june/c")])
    assert run_job(f"{cloud.url}/{typed}", tmp_path).documents["orphans"] == 3
    assert run_job(f"{cloud.url}/{typed}", tmp_path, prune=True).warnings == []
    assert ids(tmp_path) == [0, 4]
