"""S3 and GCS emulators on loopback."""

import socket
from contextlib import contextmanager

import boto3
import pytest
from gcp_storage_emulator.server import create_server
from google.cloud import storage
from moto.server import ThreadedMotoServer

from tagmill.pipelines.storage import _store
from tests.corpora import write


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
        self.bucket.objects.delete()  # All of a process's moto servers share their buckets.

    def put(self, key, content):
        self.bucket.put_object(Key=key, Body=content)

    def get(self, prefix):
        return {o.key: o.get()["Body"].read() for o in self.bucket.objects.filter(Prefix=prefix)}

    def has(self, prefix, suffix):
        return any(o.key.endswith(suffix) for o in self.bucket.objects.filter(Prefix=prefix))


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

    def has(self, prefix, suffix):
        return any(blob.name.endswith(suffix) for blob in self.bucket.list_blobs(prefix=prefix))


@contextmanager
def running(kind):
    port = free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(kind.variable, f"http://127.0.0.1:{port}")
        _store.cache_clear()
        cloud = kind(port)
        cloud.port = port
        yield cloud
        cloud.server.stop()


def downloaded(cloud, prefix, folder):
    for key, content in cloud.get(f"{prefix}/").items():
        write(folder / key.removeprefix(f"{prefix}/"), content)
    return folder
