import bz2
import socket

import boto3
import pytest
from gcp_storage_emulator.server import create_server
from google.cloud import storage
from moto.server import ThreadedMotoServer

from tagmill.model.errors import InputError
from tagmill.pipelines.storage import _store
from tests.corpora import ids, news, run_job, tagmill, write
from tests.unlabelled import MONTHS, QUICK, nearest, prose


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class S3:
    url, variable = "s3://corpora", "AWS_ENDPOINT_URL"

    def __init__(self, port):
        self.server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
        self.server.start()
        self.bucket = boto3.resource("s3").create_bucket(Bucket="corpora")

    def put(self, key, content):
        self.bucket.put_object(Key=key, Body=content)

    def get(self, prefix):
        return {o.key: o.get()["Body"].read() for o in self.bucket.objects.filter(Prefix=prefix)}


class Gcs:
    url, variable = "gs://corpora", "STORAGE_EMULATOR_HOST"

    def __init__(self, port):
        self.server = create_server("127.0.0.1", port, in_memory=True, default_bucket="corpora")
        self.server.start()
        self.bucket = storage.Client().bucket("corpora")

    def put(self, key, content):
        self.bucket.blob(key).upload_from_string(content)

    def get(self, prefix):
        return {blob.name: blob.download_as_bytes() for blob in self.bucket.list_blobs(prefix=prefix)}


@pytest.fixture(scope="module", params=[S3, Gcs])
def cloud(request):
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(request.param.variable, f"http://127.0.0.1:{port}")
        _store.cache_clear()
        cloud = request.param(port)
        yield cloud
        cloud.server.stop()


def downloaded(cloud, prefix, folder):
    for key, content in cloud.get(f"{prefix}/").items():
        write(folder / key.removeprefix(f"{prefix}/"), content)
    return folder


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

    assert run_job(source, out, ["all"]).shards_written == 0
    cloud.put("in/big.jsonl", news(3).encode())
    run_job(source, out, ["all"])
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


def test_a_missing_object_or_bucket_is_a_clear_error(cloud, tmp_path):
    for url in (f"{cloud.url}/absent", f"{cloud.url}-absent/a"):
        with pytest.raises(InputError, match=url):
            run_job(url, tmp_path)


def test_pretraining_needs_no_shared_disk(cloud, tmp_path):
    cloud.put("prose", prose(3000).encode())
    options = ["--recipe", write(tmp_path / "quick.toml", QUICK), "--epochs", 2, "--workers", 1]
    done = tagmill("pretrain-lm", f"{cloud.url}/prose", "--output", f"{cloud.url}/lm", *options)
    assert done.returncode == 0, done.stderr
    assert nearest(downloaded(cloud, "lm", tmp_path), "january", 1) <= {month.lower() for month in MONTHS}
