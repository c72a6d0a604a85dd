"""The options that the commands over corpora share."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from tagmill.model.selection import ChosenModel
    from tagmill.pipelines.engines.engine import Engine as AnyEngine
    from tagmill.pipelines.shards import Job

FormatName = Literal[
    "mediawiki", "reuters21578", "rcv1", "jsonl", "csv", "tsv", "parquet", "text", "paragraphs", "lines"
]  # fmt: skip

Inputs = Annotated[list[str], Argument(metavar="INPUT", help="Files, folders, globs, s3:// or gs:// URLs.")]
Output = Annotated[str, Option("--output", metavar="DIR", help="The folder or URL for the tables.")]
Engine = Annotated[
    Literal["local", "spark", "beam"] | None,
    Option(help="Default: local, or spark under spark-submit. beam takes pipeline options too."),
]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="Default: one for each core.")]
Format = Annotated[FormatName | None, Option("--format", help="Default: detected from content.")]
IdField = Annotated[str | None, Option(metavar="F", help="Default: id, if there is one.")]
TitleField = Annotated[str | None, Option(metavar="F", help="Default: title, if there is one.")]
DateField = Annotated[str | None, Option(metavar="F", help="The field that fills `published`.")]
TextField = Annotated[str | None, Option(metavar="F", help="Default: text.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="How to read a date like 01/02/2024.")]
ShardBytes = Annotated[
    int | None, Option(min=1, metavar="N", help="Default: a worker's share, from 1 to 64 MiB.")
]
MaxRejectRate = Annotated[
    float, Option(min=0, max=1, metavar="R", help="Fail above this share, from 100 rejects up.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Allow dropping layers that the folder holds.")]
Prune = Annotated[bool, Option("--prune", help="Also remove the rows of deleted inputs.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show the work to do, and change nothing.")]


def prepare(given: dict[str, Any], models: Sequence["ChosenModel"]) -> tuple[list[str], "Job", "AnyEngine"]:
    """Turn a command's parsed options into its inputs, its job and its engine."""
    from tagmill.pipelines.engines import make_engine
    from tagmill.pipelines.shards import Job
    from tagmill.pipelines.sources.layout import ReadOptions
    from tagmill.pipelines.storage import full_name

    inputs, pipeline_options = _split_off_options(given["inputs"])
    reading = ReadOptions(**{name: given.get(name) for name in ReadOptions.__dataclass_fields__})
    job = Job(full_name(given["output"]), reading, tuple(models), given["device"] if models else "cpu")
    return (
        inputs,
        job,
        make_engine(given["engine"], given["workers"], pipeline_options, job.device, [*inputs, job.output]),
    )


def run_corpus_job(given: dict[str, Any], models: Sequence["ChosenModel"]) -> None:
    """Annotate or tokenize, and print the result."""
    from tagmill.pipelines.reports import work_done, work_to_do
    from tagmill.pipelines.run import RunOptions, preview, run

    inputs, job, engine = prepare(given, models)
    options = RunOptions(**{name: given[name] for name in RunOptions.__dataclass_fields__})
    with closing(engine):
        if given["dry_run"]:
            print(work_to_do(preview(inputs, job, engine, options)))
        elif summary := run(inputs, job, engine, options):
            print(work_done(summary, given["output"]))
        else:
            print("The job is described, and has not run.")


def _split_off_options(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Part inputs from `--name=value` and `--name value`."""
    inputs: list[str] = []
    options: list[str] = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_value = previous.startswith("--") and "=" not in previous
        (options if is_value or argument.startswith("-") else inputs).append(argument)
    return inputs, options
