"""The picture of a simulation."""

from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from activegp.loop.simulation import Results

_MEASURES = {"auroc": "AUROC", "accuracy": "Accuracy"}
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"]  # Okabe and Ito's


def plot_curves(results: Results, *, title: str) -> Figure:
    """Draw each strategy's mean over seeds, in a band from its worst seed to its best."""
    figure = Figure(figsize=(10, 4.3), layout="constrained")
    for axes, (measure, name) in zip(figure.subplots(1, 2), _MEASURES.items(), strict=True):
        colours = cycle(COLOURS)
        for strategy in results.strategies:
            cost, scores = (
                results.curves(strategy, "cost").mean(0),
                results.curves(strategy, measure),
            )
            baseline = strategy == "random"
            colour = "0.35" if baseline else next(colours)
            style = ("--" if baseline else "-") + ("." if len(cost) < 8 else "")
            layer = 3 if strategy == "auto" else 2
            axes.plot(cost, scores.mean(0), style, color=colour, label=strategy, zorder=layer)
            axes.fill_between(cost, scores.min(0), scores.max(0), color=colour, alpha=0.12, lw=0)
        axes.axhline(results.ceiling(measure), color="black", ls=":", label="all labels")
        axes.set(xlabel="Oracle cost (1 for each label)", ylabel=f"{name} on the test set")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(handles=axes.lines, loc="outside lower center", ncols=6, frameon=False)
    seeds = len(results.all_labels)
    caption = f"mean and range of {seeds} seeds" if seeds > 1 else "one seed"
    figure.suptitle(f"{title}: {caption}", parse_math=False)
    return figure
