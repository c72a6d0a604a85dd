"""`tagmill query`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from tagmill.jobs.command import run_script
from tagmill.model.base.errors import InputError
from tagmill.model.base.text_files import numbered_lines


def query(
    folder: Annotated[str, Argument(metavar="DIR", help="The output of annotate.")],
    sql: Annotated[
        str | None, Argument(metavar="[SQL]", help='In DuckDB\'s SQL. "SHOW TABLES" lists what it can name.')
    ] = None,
    file: Annotated[
        Path | None, Option("--file", "-f", metavar="FILE", help="Read the query from this file.")
    ] = None,
    format: Annotated[Literal["table", "csv", "json"], Option(help="How to print the rows.")] = "table",
) -> None:
    """Run SQL over the tables and flat views of an output folder."""
    if (sql is None) == (file is None):
        raise InputError("Give either a query or -f FILE, and put a query in quotes.")
    from tagmill.pipelines.query.printing import print_query

    if file is not None:
        sql = "\n".join(line for _, line in numbered_lines(file))
    print_query(folder, sql or "", format)


if __name__ == "__main__":
    run_script(query)
