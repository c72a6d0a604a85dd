"""`tagmill pretrain-lm`, or `spark-submit jobs/pretrain_lm.py`."""

import math
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from tagmill.jobs import corpus_options as shared
from tagmill.jobs.command import run_script
from tagmill.model.errors import InputError

DEFAULT_EPOCHS = 10


def pretrain_lm(
    context: Context,
    inputs: shared.Inputs,
    output: Annotated[str, Option("--output", metavar="DIR", help="For vectors.txt and the checkpoint.")],
    epochs: Annotated[float | None, Option(metavar="N", help=f"Default: {DEFAULT_EPOCHS}.")] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="Train for this long instead.")] = None,
    init: Annotated[
        str | None, Option(metavar="VECTORS", help="A word2vec or GloVe file, or an earlier DIR.")
    ] = None,
    recipe: Annotated[Path | None, Option(metavar="FILE", help="Settings in TOML.")] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], Option(help="auto: a GPU if each worker has one.")
    ] = "auto",
    engine: shared.Engine = None,
    workers: shared.Workers = None,
    format: shared.Format = None,
    text_field: shared.TextField = None,
    max_reject_rate: shared.MaxRejectRate = 0.05,
) -> None:
    """Train word vectors with the ranking loss. Run it again to go on after a failure.

    With --engine beam, Beam tokenizes and counts, and training then runs on this machine.
    """
    from tagmill.pipelines.pretraining.run import PretrainOptions, pretrain
    from tagmill.pretrain.settings import Budget

    given = [amount for amount in (epochs, minutes) if amount is not None]
    if len(given) > 1 or not all(0 < amount < math.inf for amount in given):
        raise InputError("Give a positive number to --epochs or to --minutes, not to both.")
    budget = Budget(epochs=epochs if given else DEFAULT_EPOCHS, minutes=minutes)
    options = PretrainOptions(
        budget=budget, recipe=recipe, init=init, device=device, max_reject_rate=max_reject_rate
    )
    names, job, chosen = shared.prepare(context.params, models=[])
    with closing(chosen):
        print(pretrain(names, job, chosen, options))


if __name__ == "__main__":
    run_script(pretrain_lm, passes_options=True)
