"""`tagmill.query`: DuckDB over one state of an output folder."""

import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import duckdb
import pyarrow as pa

from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.query.sql_views import create_views
from tagmill.pipelines.query.state import from_one_state, is_asked_for
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.tables.database import database
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.reading import footer_of
from tagmill.pipelines.tables.snapshot import Snapshot, TableFile
from tagmill.pipelines.tables.views import VIEWS, not_asked_for
from tagmill.pipelines.tables.writer import crc32_of

Answer = TypeVar("Answer")
Fetch = Callable[["Result | None"], Answer]  # A script may have no result.

_BATCH_ROWS = 2048
_CATALOG = re.compile(r"\b(show\s+(all|tables)|show_tables|information_schema|(duckdb|pg|sqlite)_[a-z])")
_UNKNOWN_TABLE = re.compile(r"Table with name \"?(\w+)\"? does not exist")
# No damage to a file causes these.
_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.DataError)


@dataclass(frozen=True)
class Result:
    """A query that has not run yet."""

    connection: duckdb.DuckDBPyConnection
    relation: duckdb.DuckDBPyRelation

    def as_text(self, spelling: str) -> Iterator[list[tuple[str | None, ...]]]:
        """Stream batches of rows, with each value put through an expression such as `{}::VARCHAR`."""
        places = range(1, len(self.relation.columns) + 1)  # Two columns may have one name.
        spelled = self.relation.project(", ".join(spelling.format(f"#{place}") for place in places))
        # A reader of Arrow's would turn each of DuckDB's errors into an OSError.
        return iter(partial(self.connection.execute(spelled.sql_query()).fetchmany, _BATCH_ROWS), [])


def query_table(name: str, sql: str) -> pa.Table:
    return run_query(name, sql, lambda result: result.relation.to_arrow_table() if result else pa.table({}))


def run_query(name: str, sql: str, fetch: Fetch[Answer]) -> Answer:
    """Hand the last statement's rows to `fetch`, and do so again if a commit takes a file away meanwhile."""
    if not sql.strip():
        raise InputError('The query is empty. Try "SHOW TABLES".')
    if sql.encode(errors="replace").decode() != sql:
        raise InputError("The query is not UTF-8. Save it in a file, and name that with -f.")
    return from_one_state(name, partial(_answer, sql, fetch))


def _answer(sql: str, fetch: Fetch[Answer], folder: OutputFolder, snapshot: Snapshot) -> Answer:
    wanted = _views_named_in(sql)
    names = [name for name in wanted if is_asked_for(folder, snapshot, name)]
    # The cache would fill memory with the files. A replacement would take a Python variable for a table.
    with database(enable_external_file_cache=False, python_enable_replacements=False) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        try:
            create_views(connection, folder, snapshot, names)
            return _execute(connection, sql, fetch)
        except duckdb.Error as error:
            unknown = _UNKNOWN_TABLE.search(str(error))
            if unknown and unknown[1].lower() in set(wanted) - set(names):
                raise not_asked_for(unknown[1].lower(), "Annotate") from None
            if not isinstance(error, _MISTAKES):
                _check_files(folder, snapshot, {VIEWS[name].table for name in names})
            is_mistake = isinstance(error, (*_MISTAKES, duckdb.ProgrammingError, duckdb.NotSupportedError))
            raise (InputError if is_mistake else TagmillError)(str(error).strip()) from None


def _execute(connection: duckdb.DuckDBPyConnection, sql: str, fetch: Fetch[Answer]) -> Answer:
    """DuckDB may not notice Ctrl-C, so it works on another thread, and this one listens."""

    def work() -> Answer:
        relation = connection.sql(sql)
        return fetch(None if relation is None else Result(connection, relation))

    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(work)
        try:
            return answer.result()
        finally:
            while not answer.done():  # An interrupt reaches only the statement that is running.
                connection.interrupt()
                wait([answer], timeout=0.1)


def _views_named_in(sql: str) -> list[str]:
    """Each view costs a look at its files. A query about the catalog, or with a misspelt name, gets all."""
    words = set(re.findall(r"\w+", sql.lower()))
    named = [name for name in VIEWS if name in words]
    return named if named and not _CATALOG.search(sql.lower()) else list(VIEWS)


def _check_files(folder: OutputFolder, snapshot: Snapshot, tables: Collection[str]) -> None:
    """DuckDB seldom names a damaged file, and may raise for it what it raises for a wrong argument."""
    for shard in snapshot.shards:
        for table in shard.files.keys() & tables:
            name = folder.place_of(shard, table)
            if not _is_sound(folder, name, shard.files[table]):
                raise TagmillError(f"{folder}/{name}: the data is damaged. Run the job again to redo it.")


def _is_sound(folder: OutputFolder, name: str, committed: TableFile) -> bool:
    """Raise FileNotFoundError if it is missing."""
    found = store_for(folder.root).stat(f"{folder}/{name}")
    if found and (found.size, found.version) == (committed.size, committed.version):
        return True
    with folder.open(name) as file:
        return committed.crc32 in (None, crc32_of(file)) and footer_of(folder, name) is not None
