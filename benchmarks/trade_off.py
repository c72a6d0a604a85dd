"""The picture of accuracy against speed."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter


def draw(points: Mapping[str, tuple[float, float]], path: Path) -> None:
    """Each point is a tagger's speed as a ratio to spaCy's, and its F1."""
    figure = Figure(figsize=(6.4, 3.3), layout="constrained")
    axes = figure.subplots()
    for name, (ratio, f1) in points.items():
        colour = "#d97706" if name == "tagmill" else "#475569"
        axes.scatter(ratio, f1, 60, colour)
        note = f"{name}\n{ratio:.2g}\N{MULTIPLICATION SIGN}, F1 {f1:.1f}"
        axes.annotate(
            note,
            (ratio, f1),
            (0, -9),
            textcoords="offset points",
            ha="center",
            va="top",
            size=9,
            color=colour,
        )
    ratios, scores = zip(*points.values(), strict=True)
    axes.set(xscale="log", xlim=(min(ratios) / 3, max(ratios) * 3), ylim=(min(scores) - 9, 95))
    axes.set(xlabel="tokens a second on one core, as a ratio to spaCy", ylabel="entity F1, CoNLL-2003 test")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}\N{MULTIPLICATION SIGN}"))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
