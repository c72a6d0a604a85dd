"""The `tagmill` command. Each job imports what it needs when it runs, so this starts at once."""

from typing import Annotated

from typer import Exit, Option

from tagmill._version import __version__
from tagmill.jobs.annotate import annotate
from tagmill.jobs.build_kb import build_kb
from tagmill.jobs.command import add_command, new_app, run_app
from tagmill.jobs.distil import distil
from tagmill.jobs.erase import erase
from tagmill.jobs.evaluate import evaluate
from tagmill.jobs.neighbors import neighbors
from tagmill.jobs.pretrain_lm import pretrain_lm
from tagmill.jobs.query import query
from tagmill.jobs.report import report
from tagmill.jobs.tag import tag
from tagmill.jobs.tokenize_corpus import tokenize
from tagmill.jobs.train import train


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"tagmill {__version__}")
        raise Exit


def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn raw corpora into Parquet tables of linguistic annotations."""


def main() -> None:
    app = new_app()
    app.callback(no_args_is_help=True)(_options)
    add_command(app, annotate, passes_options=True)
    add_command(app, tokenize, passes_options=True)
    add_command(app, tag)
    add_command(app, query)
    add_command(app, report)
    add_command(app, erase)
    add_command(app, build_kb, passes_options=True)
    add_command(app, pretrain_lm, passes_options=True)
    add_command(app, neighbors)
    add_command(app, distil)
    add_command(app, train)
    add_command(app, evaluate)
    run_app(app)
