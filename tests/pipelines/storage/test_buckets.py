import bz2
import http.client
import itertools
import json
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler

import pytest

from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.storage import _store, retries, store_for
from tagmill.pipelines.work import lock
from tests.clouds import S3, Gcs, downloaded, running
from tests.corpora import ids, kill_after, news, run_job, tagmill, write
from tests.unlabelled import MONTHS, QUICK, nearest, prose


@pytest.fixture(scope="module", params=[S3, Gcs])
def cloud(request):
    with running(request.param) as cloud:
        yield cloud


def test_bucket_to_bucket_with_reruns(cloud, tmp_path):
    cloud.put("in/big.jsonl", news(30).encode())
    cloud.put("in/sub dir/a+b.bz2", bz2.compress(news(2, 30).encode()))
    cloud.put("in/README", b"Hi.")
    cloud.put("inner/other.jsonl", news(1, 99).encode())
    source, out = f"{cloud.url}/in", f"{cloud.url}/out"
    done = tagmill("annotate", source + "/", "--output", out, "--shard-bytes", 700, "--workers", 2)
    assert done.returncode == 0, done.stderr
    assert ids(downloaded(cloud, "out", tmp_path / "first")) == list(range(32))
    assert (tmp_path / "first/_SUCCESS").exists()

    assert run_job(source, out, ["pos", "chunk", "ner"]).shards_written == 0
    cloud.put("in/big.jsonl", news(3).encode())
    run_job(source, out, ["pos", "chunk", "ner"], prune=True)
    assert ids(downloaded(cloud, "out", tmp_path / "second")) == [0, 1, 2, 30, 31]
    run_job(out, tmp_path / "back")
    assert ids(tmp_path / "back") == [0, 1, 2, 30, 31]


@pytest.mark.parametrize(
    ("pattern", "expected"), [("*.jsonl", [0]), ("**/*.jsonl", [0, 2]), ("d*", [2]), ("b.txt", [1])]
)
def test_globs_match_as_on_disk(cloud, tmp_path, pattern, expected):
    for number, key in enumerate(["a.jsonl", "b.txt", "day/c.jsonl"]):
        cloud.put(f"glob/{key}", news(1, number).encode())
        write(tmp_path / "glob" / key, news(1, number))
    for name, root in {"bucket": cloud.url, "disk": tmp_path}.items():
        run_job(f"{root}/glob/{pattern}", tmp_path / name)
        assert ids(tmp_path / name) == expected


def test_moves_are_made_in_order_and_can_be_made_again(cloud):
    cloud.put("move/a", b"a")
    cloud.put("move/b", b"b")
    moves = [
        (f"{cloud.url}/move/{old}", f"{cloud.url}/move/{new}") for old, new in [("a", "d/c"), ("b", "a")]
    ]
    store_for(cloud.url).move_all(moves)
    store_for(cloud.url).move_all(moves[1:])
    assert cloud.get("move/") == {"move/a": b"b", "move/d/c": b"a"}


def test_a_missing_object_or_bucket_is_a_clear_error(cloud, tmp_path):
    for url in (f"{cloud.url}/absent", f"{cloud.url}-absent/a"):
        with pytest.raises(InputError, match=url):
            run_job(url, tmp_path)


@pytest.mark.slow
def test_pretraining_needs_no_shared_disk(cloud, tmp_path):
    cloud.put("prose", prose(3000).encode())
    options = ["--recipe", write(tmp_path / "quick.toml", QUICK), "--epochs", 2, "--workers", 1]
    done = tagmill("pretrain-lm", f"{cloud.url}/prose", "--output", f"{cloud.url}/lm", *options)
    assert done.returncode == 0, done.stderr
    assert nearest(downloaded(cloud, "lm", tmp_path), "january", 1) <= {month.lower() for month in MONTHS}


def test_a_killed_runs_lock_is_taken_over_at_once_and_prune_works(cloud, tmp_path):
    source, out = f"{cloud.url}/kill", f"{cloud.url}/killed"
    cloud.put("kill/b", news(1, 3000).encode())
    run_job(source, out)
    cloud.put("kill/a", news(3000).encode())
    command = ["tokenize", source, "--output", out, "--workers", 1, "--shard-bytes", 30_000]
    kill_after(["tagmill", *command], lambda: cloud.has("killed/_pending/", ".receipt"))
    assert cloud.get("killed/_lock")
    store_for(source).delete(f"{source}/b")
    started = time.monotonic()
    run_job(source, out, prune=True)
    assert time.monotonic() - started < lock.LEASE_SECONDS
    assert (ids(downloaded(cloud, "killed", tmp_path)), cloud.get("killed/_lock")) == (list(range(3000)), {})


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_live_run_keeps_a_second_one_out(cloud, tmp_path, monkeypatch, is_elsewhere):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.2)
    with lock.exclusive(f"{cloud.url}/busy") as hold:
        if is_elsewhere:  # Only the heartbeat shows.
            lock._sign_of_life(lock.Claim(run=hold.run)).unlink()
        with pytest.raises(TagmillError, match="another run is writing there, from "):
            run_job(write(tmp_path / "a", news(1)), f"{cloud.url}/busy")
        assert list(cloud.get("busy/")) == ["busy/_lock"]
        lock.check_held(f"{cloud.url}/busy", hold.run)


@pytest.mark.parametrize(("until", "is_dead"), [(0, True), (1, True), (4e9, False)])
def test_another_machines_lock_lasts_as_long_as_its_lease(cloud, tmp_path, monkeypatch, until, is_dead):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.3)
    cloud.put(f"left{until}/_lock", json.dumps({"run": "r", "host": "h", "beat": 4, "until": until}).encode())
    if is_dead:
        assert run_job(write(tmp_path / "a", news(1)), f"{cloud.url}/left{until}").shards_written == 1
    else:
        with pytest.raises(TagmillError, match="If its job has died, delete"):
            run_job(write(tmp_path / "a", news(1)), f"{cloud.url}/left{until}")


def test_of_two_runs_that_both_find_no_lock_one_loses(cloud, monkeypatch):
    if isinstance(cloud, Gcs):
        pytest.skip("this emulator ignores preconditions")
    with lock.exclusive(f"{cloud.url}/race"):
        monkeypatch.setattr(lock, "_vacant_version", lambda _: None)
        with pytest.raises(TagmillError, match="another run"), lock.exclusive(f"{cloud.url}/race"):
            pass


@pytest.fixture
def flaky(cloud, monkeypatch):
    """Put a proxy before the emulator. Yield a dict whose "fault" says, for a request, what to do to it."""
    plan = {"fault": lambda *_: None}

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault, status, headers, body = (
                plan["fault"](self.command, self.path),
                503,
                [("Content-Length", "0")],
                b"",
            )
            if not isinstance(fault, int):
                behind = http.client.HTTPConnection("127.0.0.1", cloud.port)
                behind.request(
                    self.command, self.path, sent, {k: v for k, v in self.headers.items() if k != "Expect"}
                )
                answer = behind.getresponse()
                status, headers, body = answer.status, answer.getheaders(), answer.read()
            self.send_response_only(fault if isinstance(fault, int) else status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

        do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = forward  # noqa: N815

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv(cloud.variable, f"http://127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")  # so that the retries are ours
        monkeypatch.setattr(retries, "PAUSES", (0.01,) * 5)
        _store.cache_clear()
        yield plan
        server.shutdown()
    _store.cache_clear()


@pytest.mark.slow
def test_passing_errors_and_cut_connections_lose_nothing(cloud, flaky, tmp_path):
    cloud.put("flaky/a", news(9000).encode())
    faults = itertools.cycle([None, 503, None, None, "cut", None, None])
    flaky["fault"] = lambda *_: next(faults)
    run_job(f"{cloud.url}/flaky", f"{cloud.url}/survived")
    assert ids(downloaded(cloud, "survived", tmp_path)) == list(range(9000))


def test_a_refused_listing_is_not_retried_and_prunes_nothing(cloud, flaky, tmp_path):
    cloud.put("secret/a", news(1).encode())
    run_job(f"{cloud.url}/secret", tmp_path)
    asked = []
    flaky["fault"] = lambda _, path: asked.append(path) or 403 if "prefix=" in path else None
    with pytest.raises(InputError, match="secret"):
        run_job(f"{cloud.url}/secret", tmp_path, prune=True)
    assert (len(asked), ids(tmp_path)) == (1, [0])
