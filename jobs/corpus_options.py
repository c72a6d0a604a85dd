"""The options that the commands over corpora share."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from tagmill.jobs.results import work_done, work_to_do
from tagmill.pipelines.commands import EngineName
from tagmill.pipelines.sources import layout

# Options by the heading that they have in the help.
annotating = partial(Option, rich_help_panel="What to annotate")
reading = partial(Option, rich_help_panel="Reading the inputs")
running = partial(Option, rich_help_panel="Where to run")
writing = partial(Option, rich_help_panel="Previews and reruns")

Inputs = Annotated[list[str], Argument(metavar="INPUT", help="Files, folders, globs, s3:// or gs:// URLs.")]
Output = Annotated[str, Option("--output", metavar="DIR", help="The folder or URL for the tables.")]
Models = Annotated[
    list[Path] | None, annotating(metavar="DIR", help="May be repeated. Default: the bundled model.")
]
Engine = Annotated[
    EngineName | None,
    running(help="Default: local, or spark under spark-submit. beam takes pipeline options too."),
]
Workers = Annotated[int | None, running(min=1, metavar="N", help="Default: one for each core.")]
Terms = Annotated[
    list[Path] | None,
    annotating(metavar="FILE", help="A word list to find: a term a line, or a table. May be repeated."),
]
KnowledgeBase = Annotated[
    str | None,
    annotating(
        "--kb", metavar="DIR", help="What build-kb made, for the task link. Default: the bundled base."
    ),
]
Language = Annotated[
    str | None, annotating(metavar="CODE", help="Such as en. Documents in other languages get no sentences.")
]
Format = Annotated[
    str | None, reading("--format", metavar="NAME", help="One of {formats}. Default: detected from content.")
]
Skip = Annotated[
    list[str] | None, reading(metavar="GLOB", help="Leave out such files and folders. May be repeated.")
]
Encoding = Annotated[
    str | None, reading(metavar="NAME", help="Of text files, such as cp1251. Default: detected.")
]
Html = Annotated[bool, reading("--html", help="The text field holds HTML: annotate its main text.")]
IdField = Annotated[str | None, reading(metavar="F", help="Default: id, if there is one.")]
TitleField = Annotated[str | None, reading(metavar="F", help="Default: title, if there is one.")]
DateField = Annotated[str | None, reading(metavar="F", help="The field that fills `published`.")]
TextField = Annotated[str | None, reading(metavar="F", help="Default: text.")]
DateOrder = Annotated[layout.DateOrder | None, reading(help="How to read a date like 01/02/2024.")]
ShardBytes = Annotated[
    int | None, running(min=1, metavar="N", help="Default: a worker's share, from 1 to 64 MiB.")
]
MaxRejectRate = Annotated[
    float, reading(min=0, max=1, metavar="R", help="Fail above this share, from 100 rejects up.")
]
Limit = Annotated[
    int | None,
    writing(min=1, metavar="N", help="A preview: only the first N documents. It removes no rows."),
]
Overwrite = Annotated[
    bool, writing("--overwrite", help="Allow leaving out tasks or options that the rows have.")
]
Prune = Annotated[bool, writing("--prune", help="Remove the documents that no input holds any longer.")]
UniqueIds = Annotated[
    bool, writing("--unique-ids", help="An id names one document in the folder: the latest record stands.")
]
DryRun = Annotated[bool, writing("--dry-run", help="Show the work to do, and change nothing.")]


class _WithoutUnusedLibraries:
    """Arrow and Numba import these wherever they are installed, which takes 0.3 s and serves no table."""

    def find_spec(self, name: str, *_: object) -> None:
        if name in ("pandas", "scipy"):
            raise ModuleNotFoundError(name=name)


def update_tables(function: Callable[..., dict[str, Any]], context: Context) -> None:
    """Annotate or tokenize, and print the result."""
    from tagmill.pipelines.engines import engine_name

    given = arguments_of(context)
    if engine_name(given["engine"]) == "local" and given.get("device") != "cuda":
        sys.meta_path.insert(0, _WithoutUnusedLibraries())
    result = function(**given)
    print(work_to_do(result) if given["dry_run"] else work_done(result, given["output"]))


def arguments_of(context: Context) -> dict[str, Any]:
    """Return a command's options, with Beam's `--name=value` and `--name value` parted from its inputs."""
    typed, inputs, options = context.params["inputs"], list[str](), list[str]()
    for previous, argument in zip(["", *typed], typed, strict=False):
        is_value = previous.startswith("--") and "=" not in previous
        (options if is_value or argument.startswith("-") else inputs).append(argument)
    return {**context.params, "inputs": inputs, "pipeline_options": options}
