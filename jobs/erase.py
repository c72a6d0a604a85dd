"""`tagmill erase`."""

from typing import Annotated

from typer import Argument, Option

from tagmill.jobs.command import run_script
from tagmill.pipelines import commands


def erase(
    folder: Annotated[str, Argument(metavar="DIR", help="The output of annotate.")],
    doc_id: Annotated[
        list[str] | None, Option(metavar="ID", help="Every document with this id. May be repeated.")
    ] = None,
    doc_key: Annotated[list[str] | None, Option(metavar="KEY", help="One document. May be repeated.")] = None,
) -> None:
    """Remove documents from an output folder for good.

    Later runs skip their records.
    """
    documents = commands.erase(folder, doc_id=doc_id, doc_key=doc_key)["documents"]
    print(f"{documents['erased']:,} document(s) erased, {documents['total']:,} left")


if __name__ == "__main__":
    run_script(erase)
