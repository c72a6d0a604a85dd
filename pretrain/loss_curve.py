"""The held-out loss over time, as a picture."""

import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from tagmill.pretrain.ranking.checkpoint import Point


def draw_loss_curve(stages: Sequence[tuple[int, Sequence[Point]]]) -> bytes:
    """Return a PNG with a line for each stage, given as its dictionary's size and its points."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, before = figure.subplots(), 0
    for words, curve in stages:
        windows = [(before + point.windows) / 1e6 for point in curve]
        axes.plot(
            windows, [point.loss for point in curve], marker=".", markersize=3, label=f"{words:,} words"
        )
        before += curve[-1].windows
    axes.set(xlabel="millions of windows", ylabel="held-out ranking loss")
    axes.grid(alpha=0.3)
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=120)
    return picture.getvalue()
