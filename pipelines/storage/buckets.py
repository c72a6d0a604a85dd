"""S3 and GCS. Credentials and endpoints come from each cloud's usual environment variables."""

import errno
import io
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, BinaryIO

from tagmill.model.errors import cause_of
from tagmill.pipelines.storage.store import StoredFile

_BUFFER_BYTES = 1 << 18
_CHUNK_BYTES = 8 << 20


class _BucketStore(ABC):
    """The `Store` protocol, over the four calls in which the two clouds differ."""

    @abstractmethod
    def _head(self, bucket: str, key: str) -> tuple[int, str] | None:
        """Return an object's size and version."""

    @abstractmethod
    def _list(self, bucket: str, prefix: str) -> Iterator[tuple[str, int, str]]:
        """Yield the key, size and version of each object."""

    @abstractmethod
    def _open(self, bucket: str, key: str, mode: str) -> Any:
        """Open with smart_open, which publishes nothing if writing ends in an exception."""

    @abstractmethod
    def _delete(self, bucket: str, key: str) -> None: ...

    def stat(self, name: str) -> StoredFile | None:
        _, bucket, key = _parts(name)
        with _as_os_error(name):
            found = self._head(bucket, key) if key else None
        return StoredFile(name, *found) if found else None

    def walk(self, folder: str) -> Iterator[StoredFile]:
        return self._starting_with(f"{folder}/")

    def glob(self, pattern: str) -> Iterator[str]:
        steps, found = pattern.split("/"), set()
        for file in self._starting_with(re.split(r"[*?\[]", pattern)[0]):
            parts = file.name.split("/")
            prefixes = (parts[:length] for length in range(3, len(parts) + 1))
            if match := next((prefix for prefix in prefixes if _matches(prefix, steps)), None):
                found.add("/".join(match))
        return iter(sorted(found))

    def open(self, name: str) -> BinaryIO:
        with _as_os_error(name):
            return io.BufferedReader(_Reader(name, self._open(*_parts(name)[1:], "rb")), _BUFFER_BYTES)

    def staging(self, folder: str) -> Path:
        return Path(tempfile.gettempdir())

    def publish(self, staged: Path, name: str) -> None:
        with staged.open("rb") as file, _as_os_error(name), self._open(*_parts(name)[1:], "wb") as out:
            shutil.copyfileobj(file, out, _CHUNK_BYTES)

    def delete(self, name: str) -> None:
        with _as_os_error(name):
            self._delete(*_parts(name)[1:])

    def _starting_with(self, start: str) -> Iterator[StoredFile]:
        scheme, bucket, prefix = _parts(start)
        with _as_os_error(start):
            for key, size, version in self._list(bucket, prefix):
                if not key.endswith("/"):  # a console's marker for a folder
                    yield StoredFile(f"{scheme}://{bucket}/{key}", size, version)


class S3Store(_BucketStore):
    def __init__(self) -> None:
        import boto3

        with _as_os_error("s3://"):
            self._client = boto3.session.Session().client("s3")

    def _head(self, bucket: str, key: str) -> tuple[int, str] | None:
        try:
            found = self._client.head_object(Bucket=bucket, Key=key)
        except self._client.exceptions.ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                return None
            raise
        return found["ContentLength"], found["ETag"].strip('"')

    def _list(self, bucket: str, prefix: str) -> Iterator[tuple[str, int, str]]:
        for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            yield from ((o["Key"], o["Size"], o["ETag"].strip('"')) for o in page.get("Contents", ()))

    def _open(self, bucket: str, key: str, mode: str) -> Any:
        import smart_open.s3

        return smart_open.s3.open(bucket, key, mode, client=self._client, defer_seek=True)

    def _delete(self, bucket: str, key: str) -> None:
        self._client.delete_object(Bucket=bucket, Key=key)


class GcsStore(_BucketStore):
    def __init__(self) -> None:
        from google.cloud import storage

        with _as_os_error("gs://"):
            self._client = storage.Client()

    def _head(self, bucket: str, key: str) -> tuple[int, str] | None:
        blob = self._client.bucket(bucket).get_blob(key)
        return (blob.size, _version(blob)) if blob else None

    def _list(self, bucket: str, prefix: str) -> Iterator[tuple[str, int, str]]:
        return ((b.name, b.size, _version(b)) for b in self._client.list_blobs(bucket, prefix=prefix))

    def _open(self, bucket: str, key: str, mode: str) -> Any:
        import smart_open.gcs

        chunks = {"chunk_size": _CHUNK_BYTES}
        return smart_open.gcs.open(bucket, key, mode, client=self._client, blob_open_kwargs=chunks)

    def _delete(self, bucket: str, key: str) -> None:
        from google.api_core.exceptions import NotFound

        with suppress(NotFound):
            self._client.bucket(bucket).delete_blob(key)


class _Reader(io.RawIOBase):
    """Reports a failing network as a failing disk would, so that it is not taken for damaged data."""

    def __init__(self, name: str, stream: Any) -> None:
        self._name, self._stream = name, stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return int(self._stream.tell())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _as_os_error(self._name):
            return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with _as_os_error(self._name):
            data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()


def _version(blob: Any) -> str:
    """A GCS ETag also changes with an object's metadata, and its generation only with its content."""
    return f"{blob.generation}:{blob.crc32c}"


def _parts(name: str) -> tuple[str, str, str]:
    scheme, _, path = name.partition("://")
    bucket, _, key = path.partition("/")
    return scheme, bucket, key


def _matches(parts: list[str], steps: list[str]) -> bool:
    if not steps or steps[0] != "**":
        if not steps or not parts:
            return parts == steps
        return fnmatchcase(parts[0], steps[0]) and _matches(parts[1:], steps[1:])
    return any(_matches(parts[skipped:], steps[1:]) for skipped in range(len(parts) + 1))


@contextmanager
def _as_os_error(name: str) -> Iterator[None]:
    """The clients raise many unrelated types: their own, urllib3's, and those of their auth libraries."""
    try:
        yield
    except Exception as error:
        raise OSError(errno.EIO, cause_of(error), name) from error
