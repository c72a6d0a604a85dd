"""`tagmill annotate`, or `spark-submit jobs/annotate.py`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from tagmill.jobs import corpus_options as shared
from tagmill.jobs.command import run_script


def annotate(
    context: Context,
    inputs: shared.Inputs,
    output: shared.Output,
    model: Annotated[
        list[Path] | None, Option(metavar="DIR", help="May be repeated. Default: the bundled model.")
    ] = None,
    tasks: Annotated[
        str | None, Option(metavar="LIST", help="Such as pos,ner, or all. Default: what the models offer.")
    ] = None,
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
    overwrite: shared.Overwrite = False,
) -> None:
    """Annotate corpora into Parquet tables of documents, sentences and rejects."""
    from tagmill.model.selection import select_models

    wanted = None if tasks is None else [task.strip().lower() for task in tasks.split(",")]
    shared.run_corpus_job(context.params, select_models(model or [], wanted))


if __name__ == "__main__":
    run_script(annotate, passes_options=True)
