"""`tagmill tokenize`, or `spark-submit jobs/tokenize_corpus.py`."""

from typer import Context

from tagmill.jobs import corpus_options as shared
from tagmill.jobs.command import run_script
from tagmill.pipelines import commands


def tokenize(
    context: Context,
    inputs: shared.Inputs,
    output: shared.Output,
    language: shared.Language = None,
    engine: shared.Engine = None,
    workers: shared.Workers = None,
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
    """Write the same tables as annotate, with tokens only."""
    shared.update_tables(commands.tokenize, context)


if __name__ == "__main__":
    run_script(tokenize, passes_options=True)
