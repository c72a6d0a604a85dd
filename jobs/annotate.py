"""`tagmill annotate`, or `spark-submit jobs/annotate.py`."""

from typing import Annotated

from typer import Context

from tagmill.jobs import corpus_options as shared
from tagmill.jobs.command import run_script
from tagmill.model.base.arguments import Device
from tagmill.pipelines import commands

_TASKS = "Of {tasks}; or all. Default: {default_tasks}, or what --model offers."


def annotate(
    context: Context,
    inputs: shared.Inputs,
    output: shared.Output,
    model: shared.Models = None,
    tasks: Annotated[str | None, shared.annotating(metavar="LIST", help=_TASKS)] = None,
    terms: shared.Terms = None,
    kb: shared.KnowledgeBase = None,
    language: shared.Language = None,
    engine: shared.Engine = None,
    workers: shared.Workers = None,
    device: Annotated[
        Device, shared.running(help="auto: a GPU if Spark or Dataflow has assigned one.")
    ] = "auto",
    skip: shared.Skip = None,
    format: shared.Format = None,
    encoding: shared.Encoding = None,
    html: shared.Html = False,
    id_field: shared.IdField = None,
    title_field: shared.TitleField = None,
    date_field: shared.DateField = None,
    text_field: shared.TextField = None,
    date_order: shared.DateOrder = None,
    shard_bytes: shared.ShardBytes = None,
    max_reject_rate: shared.MaxRejectRate = commands.MAX_REJECT_RATE,
    limit: shared.Limit = None,
    prune: shared.Prune = False,
    unique_ids: shared.UniqueIds = False,
    overwrite: shared.Overwrite = False,
    dry_run: shared.DryRun = False,
) -> None:
    """Annotate corpora into Parquet tables.

    They hold documents, sentences and rejects. Run it again to do only what is new.
    """
    shared.update_tables(commands.annotate, context)


if __name__ == "__main__":
    run_script(annotate, passes_options=True)
