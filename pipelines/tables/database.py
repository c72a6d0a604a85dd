"""DuckDB over files in any store. No name of a file is ever part of a statement."""

import io
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, BinaryIO

from tagmill.pipelines.storage import each_of, store_for

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

_PROTOCOL = "tagmill"
_PLAIN_PATH = re.compile(r"/[^*?\[\\\ud800-\udfff]*")  # DuckDB takes these characters for a pattern.


@contextmanager
def database(**settings: str | bool) -> Iterator["DuckDBPyConnection"]:
    """It fetches no extension, and spills to a folder of its own."""
    import duckdb

    with tempfile.TemporaryDirectory() as spills:
        config = {"autoinstall_known_extensions": False, "temp_directory": spills, **settings}
        with duckdb.connect(config=config) as connection:  # type: ignore[arg-type]
            connection.execute("SET enable_progress_bar = false")
            yield connection


def scan(connection: "DuckDBPyConnection", names: Sequence[str]) -> "DuckDBPyRelation":
    """Return the rows of some Parquet files. DuckDB opens plain local ones itself, which is faster."""
    if not all(map(_PLAIN_PATH.fullmatch, names)):
        if not connection.filesystem_is_registered(_PROTOCOL):
            connection.register_filesystem(_file_system()())
        names = [f"{_PROTOCOL}://{name.encode(errors='surrogateescape').hex()}" for name in names]
    return connection.read_parquet(list(names), hive_partitioning=False)


def fetched(names: Sequence[str], folder: str) -> list[str]:
    """Copy remote files to a local folder. Each query would ask the store for each file several times."""

    def local(name: str) -> str:
        if name.startswith("/"):
            return name
        with store_for(name).open(name) as file, tempfile.NamedTemporaryFile(dir=folder, delete=False) as to:
            shutil.copyfileobj(file, to)
        return to.name

    return list(each_of(local, names))


@cache
def _file_system() -> Any:
    from fsspec import AbstractFileSystem

    def decoded(path: str) -> str:
        return bytes.fromhex(path.removeprefix(f"{_PROTOCOL}://")).decode(errors="surrogateescape")

    class Stores(AbstractFileSystem):  # type: ignore[misc]
        protocol, cachable = _PROTOCOL, False

        def info(self, path: str, **_: object) -> dict[str, object]:
            with self._open(path) as file:
                return {"name": path, "type": "file", "size": file.seek(0, io.SEEK_END)}

        def modified(self, path: str) -> object:
            return datetime.fromtimestamp(0, UTC)  # A file of tagmill's never changes.

        def _open(self, path: str, *_: object, **__: object) -> BinaryIO:
            return store_for(decoded(path)).open(decoded(path))

    return Stores
