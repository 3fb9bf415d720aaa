"""A study's mean curves, one panel for each set."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.labels.reports import mean_curves

# For each study that has a plot: the measures across and up.
AXES = {
    "saving": ("labels", "accuracy"),
    "held-out": ("labels", "accuracy"),
    "ablation": ("labels", "accuracy"),
    "names": ("labels", "accuracy"),
    "tuning": ("labels", "accuracy"),
    "rare": ("labels", "precision"),
    "numbers": ("labels", "accuracy"),
    "vayser": ("labels", "auroc"),
    "prices": ("cost", "accuracy"),
}
_TITLES = {
    "labels": "Labels",
    "cost": "Cost, in texts of mean length",
    "accuracy": "Test accuracy",
    "precision": "Average precision",
    "auroc": "AUROC",
}
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
_BASELINES = "peer", "random", "prices ignored"


def plot(rounds: pd.DataFrame, across: str, up: str, path: Path) -> None:
    curves, sets = mean_curves(rounds), rounds.set.unique()
    columns = 3 if len(sets) > 4 else min(2, len(sets))
    rows = -(-len(sets) // columns)
    figure = Figure((max(8, 3.4 * columns), 2.5 * rows + 0.9), layout="constrained")
    for number, name in enumerate(sets, 1):
        panel, colours = figure.add_subplot(rows, columns, number, title=name), iter(_COLOURS)
        for method in rounds.method.unique():
            curve = curves.loc[name, method]
            if method == "all labels":
                panel.axhline(curve[up].item(), color="black", linestyle=":", label=method)
            else:
                colour = "grey" if method in _BASELINES else next(colours)
                panel.plot(curve[across], curve[up], color=colour, label=method)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    figure.legend(
        *panel.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    figure.supxlabel(_TITLES[across], fontsize="medium")
    figure.supylabel(_TITLES[up], fontsize="medium")
    figure.savefig(path, dpi=100)
