"""Pictures of an evaluation. matplotlib is an optional extra, so only import this to draw."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sitesieve_train.curves import measure_point
from sitesieve_train.evaluation import Answers

# Below this coverage, accuracy rests on a handful of sites and only jumps about.
_LEAST_COVERAGE = 0.02


def draw_curves(methods: Mapping[str, Answers], accuracy: float, file: Path) -> None:
    """A line for every threshold of each method, and a dot at the one that it uses.

    The last method is the one in use, and stands out.
    """
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    axes.axhline(accuracy, color="0.5", linewidth=0.8, linestyle=":")
    for name, answers in methods.items():
        in_use = name == [*methods][-1]
        curve = [point for point in answers.curve() if point.coverage >= _LEAST_COVERAGE]
        (line,) = axes.plot(
            [point.coverage for point in curve],
            [point.accuracy for point in curve],
            label=name,
            color="black" if in_use else None,
            linewidth=1.8 if in_use else 1.2,
            linestyle="--" if name.startswith("control") else "-",
        )
        coverage, reached = measure_point(answers.accepted, answers.right)
        if reached is not None:
            axes.plot(coverage, reached, "o", color=line.get_color(), clip_on=False, zorder=3)
    axes.set(xlabel="Coverage", ylabel="Accuracy of the labels given", xlim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    axes.legend(fontsize="small", loc="lower left")
    figure.savefig(file, dpi=110)


def draw_confusions(answers: Answers, file: Path) -> None:
    """A row for each true category, shaded by share, with a last column for rejections."""
    confusions = answers.confusions()
    names = sorted({name for pair in confusions for name in pair} - {""})
    counts = np.array([[confusions[truth, label] for label in [*names, ""]] for truth in names])
    side = min(30, 3 + 0.24 * len(names))
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(counts / counts.sum(axis=1, keepdims=True).clip(1), cmap="Blues", vmin=0, vmax=1.5)
    for row, column in np.argwhere(counts).tolist():
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", fontsize=7)
    axes.set_xticks(range(len(names) + 1), [*names, "(none)"], rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Label given", ylabel="True category")
    figure.savefig(file, dpi=110)
