"""The `tagmill` command. Each job imports what it needs when it runs, so `--help` is instant."""

from tagmill.jobs.annotate import annotate
from tagmill.jobs.command import PASSES_OPTIONS, new_app, run_app
from tagmill.jobs.distil import distil
from tagmill.jobs.evaluate import evaluate
from tagmill.jobs.neighbors import neighbors
from tagmill.jobs.pretrain_lm import pretrain_lm
from tagmill.jobs.report import report
from tagmill.jobs.tag import tag
from tagmill.jobs.tokenize_corpus import tokenize
from tagmill.jobs.train import train


def main() -> None:
    app = new_app()
    app.info.help = "Turn raw corpora into Parquet tables of linguistic annotations."
    app.command(context_settings=PASSES_OPTIONS)(annotate)
    app.command(context_settings=PASSES_OPTIONS)(tokenize)
    app.command()(tag)
    app.command()(report)
    app.command(context_settings=PASSES_OPTIONS)(pretrain_lm)
    app.command()(neighbors)
    app.command()(distil)
    app.command()(train)
    app.command()(evaluate)
    run_app(app)
