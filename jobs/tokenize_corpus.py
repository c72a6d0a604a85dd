"""`tagmill tokenize`, or `spark-submit jobs/tokenize_corpus.py`."""

from typer import Context

from tagmill.jobs import corpus_options as shared
from tagmill.jobs.command import run_script


def tokenize(
    context: Context,
    inputs: shared.Inputs,
    output: shared.Output,
    engine: shared.Engine = None,
    workers: shared.Workers = None,
    format: shared.Format = None,
    id_field: shared.IdField = None,
    title_field: shared.TitleField = None,
    date_field: shared.DateField = None,
    text_field: shared.TextField = None,
    date_order: shared.DateOrder = None,
    shard_bytes: shared.ShardBytes = None,
    max_reject_rate: shared.MaxRejectRate = 0.05,
    prune: shared.Prune = False,
    overwrite: shared.Overwrite = False,
    dry_run: shared.DryRun = False,
) -> None:
    """Write the same tables as annotate, with tokens only."""
    shared.run_corpus_job(context.params, models=[])


if __name__ == "__main__":
    run_script(tokenize, passes_options=True)
