"""`tagmill neighbors`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from tagmill.jobs.command import run_script


def neighbors(
    vectors: Annotated[
        Path, Argument(metavar="VECTORS", help="A word2vec or GloVe file, or pretrain-lm's DIR.")
    ],
    words: Annotated[list[str], Argument(metavar="WORD")],
) -> None:
    """Print each word over its rank and its ten nearest words."""
    from tagmill.pretrain.neighbors import neighbor_table

    print(neighbor_table(vectors, words))


if __name__ == "__main__":
    run_script(neighbors)
