"""The options and the report that the commands over corpora share."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from tagmill.model.selection import ChosenModel
    from tagmill.pipelines.engines.engine import Engine as AnyEngine
    from tagmill.pipelines.run import Summary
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


def prepare(given: dict[str, Any], models: Sequence["ChosenModel"]) -> tuple[list[str], "Job", "AnyEngine"]:
    """Turn a command's parsed options into its inputs, its job and its engine."""
    from tagmill.pipelines.engines import make_engine
    from tagmill.pipelines.shards import Job
    from tagmill.pipelines.sources.layout import ReadOptions
    from tagmill.pipelines.storage import full_name

    inputs, pipeline_options = _split_off_options(given["inputs"])
    reading = ReadOptions(**{name: given.get(name) for name in ReadOptions.__dataclass_fields__})
    job = Job(full_name(given["output"]), reading, tuple(models))
    return inputs, job, make_engine(given["engine"], given["workers"], pipeline_options)


def run_corpus_job(given: dict[str, Any], models: Sequence["ChosenModel"]) -> None:
    """Annotate or tokenize, and print the result."""
    from tagmill.pipelines.run import RunOptions, run

    inputs, job, engine = prepare(given, models)
    options = RunOptions(**{name: given[name] for name in RunOptions.__dataclass_fields__})
    with closing(engine):
        print(_report(run(inputs, job, engine, options), given["output"]))


def _split_off_options(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Part inputs from `--name=value` and `--name value`."""
    inputs: list[str] = []
    options: list[str] = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_value = previous.startswith("--") and "=" not in previous
        (options if is_value or argument.startswith("-") else inputs).append(argument)
    return inputs, options


def _report(summary: "Summary", output: str) -> str:
    counts = summary.counts

    def by_reason(what: str, tally: dict[str, int]) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in sorted(tally.items()))
        return f"{sum(tally.values()):,} {what}" + (f" ({reasons})" if tally else "")

    fates = by_reason("skipped", counts.skipped), by_reason("rejected", counts.rejected)
    lines = [f"{counts.read:,} records read: {counts.written:,} written, {', '.join(fates)}"]
    if counts.skipped_files:
        lines.append(by_reason("file(s) skipped", counts.skipped_files))
    lines.append(f"{counts.sentences:,} sentences, {counts.tokens:,} tokens in {output}")
    work = f"{summary.shards_written:,} shard(s) written in {summary.seconds:.1f} s"
    lines.append(f"{work}, {summary.shards_kept:,} up to date")
    return "\n".join(lines)
