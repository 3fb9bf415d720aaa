"""The pictures of an evaluation. Each takes one trial for each head, all on the same exam."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter
from numpy.typing import NDArray

from activegp import metrics
from activegp.loop.evaluation import OUTLIER_SCORE, UNCERTAINTIES, Trial
from activegp.metrics import Floats
from activegp.models.tuning.recipes import HEADS
from activegp.project.reports.plot import COLOURS

_COLOUR = dict(zip(HEADS, COLOURS, strict=False))
_TITLES = {
    "max-prob": "1 \N{MINUS SIGN} max probability",
    "variance": "variance of the probability",
}
_SIDES = "#0072B2", "#D55E00"
_BINS = 25
_ROWS_PER_BIN = 30  # of a reliability diagram; with fewer, it shows only noise
_WIDTH = 10


def reliability(trials: Sequence[Trial]) -> Figure:
    names = list(trials[0].exam.labelled)
    figure, panels = _grid(1, len(names), width=_WIDTH / 2, height=4)
    for panel, name in zip(panels[0], names, strict=True):
        for trial in trials:
            truth, proba = trial.truth(name), trial.answers[name].proba
            bins = min(15, max(3, len(truth) // _ROWS_PER_BIN))
            confidence, accuracy, _ = metrics.reliability(truth, proba, bins)
            panel.plot(confidence, accuracy, ".-", color=_COLOUR[trial.head], label=trial.head)
        least = min(panel.get_xlim()[0], panel.get_ylim()[0])
        panel.plot([least, 1], [least, 1], ":", color="black", label="calibrated")
        panel.set(title=f"{name} set", xlabel="Probability of the top class", ylabel="Accuracy")
    return _with_legend(figure)


def review(trials: Sequence[Trial]) -> Figure:
    names, shares = list(trials[0].exam.labelled), np.linspace(0, 0.5, 101)
    figure, panels = _grid(len(names), len(UNCERTAINTIES), width=_WIDTH / 2, height=3)
    for row, name in zip(panels, names, strict=True):
        row[1].sharey(row[0])
        for panel, kind in zip(row, UNCERTAINTIES, strict=True):
            for trial in trials:
                curve = metrics.review(trial.wrong(name), trial.answers[name].scores[kind], shares)
                panel.plot(shares, curve.accuracy, color=_COLOUR[trial.head], label=trial.head)
            panel.set(title=f"{name} set, by {kind}", xlabel="Share reviewed", ylabel="Accuracy")
            panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _with_legend(figure)


def right_and_wrong(trials: Sequence[Trial], name: str) -> Figure:
    def sides(trial: Trial, kind: str) -> dict[str, Floats]:
        scores, wrong = trial.answers[name].scores[kind], trial.wrong(name)
        return {"right": scores[~wrong], "wrong": scores[wrong]}

    return _distributions(trials, UNCERTAINTIES, sides)


def usual_and_strange(trials: Sequence[Trial], name: str) -> Figure:
    def sides(trial: Trial, kind: str) -> dict[str, Floats]:
        usual, strange = (trial.answers[each].scores[kind] for each in ("test", name))
        return {"test": usual, "shifted" if name == "shifted" else "outliers": strange}

    return _distributions(trials, (*UNCERTAINTIES, OUTLIER_SCORE), sides)


def _distributions(
    trials: Sequence[Trial], kinds: Sequence[str], sides: Callable[[Trial, str], dict[str, Floats]]
) -> Figure:
    """Each side is scaled to the same area, however few rows it has."""
    width = min(3.3, _WIDTH / len(trials))
    figure, panels = _grid(len(kinds), len(trials), width=width, height=1.9)
    for row, kind in zip(panels, kinds, strict=True):
        shown, logarithmic = [sides(trial, kind) for trial in trials], kind != OUTLIER_SCORE
        edges = _edges(
            np.concatenate([part for each in shown for part in each.values()]), logarithmic
        )
        for panel, own in zip(row, shown, strict=True):
            _histograms(panel, own, edges)
            panel.set_xscale("log" if logarithmic else "linear")
            panel.xaxis.set_minor_locator(NullLocator())
            panel.set_xlabel(_TITLES.get(kind, kind), fontsize="small")
    for panel, trial in zip(panels[0], trials, strict=True):
        panel.set_title(trial.head)
    return _with_legend(figure)


def _edges(scores: Floats, logarithmic: bool) -> Floats:
    """A logarithmic axis spans at least two powers of ten, so that it has two ticks."""
    least, most = np.quantile(scores, [0.002, 1]).clip(1e-12) * [0.99, 1.01]
    if logarithmic:
        return np.geomspace(min(least, most / 100), most, _BINS + 1)
    return np.linspace(least, most, _BINS + 1)


def _histograms(panel: Axes, sides: dict[str, Floats], edges: Floats) -> None:
    for (label, scores), colour in zip(sides.items(), _SIDES, strict=True):
        shares = np.histogram(scores.clip(edges[0]), edges)[0] / max(1, len(scores))
        panel.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=label)
    panel.set_yticks([])
    panel.tick_params(labelsize="small")
    panel.spines["left"].set_visible(False)


def _grid(rows: int, columns: int, *, width: float, height: float) -> tuple[Figure, NDArray[Any]]:
    figure = Figure((columns * width, rows * height + 0.5), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False)
    for panel in panels.flat:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _with_legend(figure: Figure) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns = 6 if figure.get_figwidth() > 6 else 3
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)
    return figure
