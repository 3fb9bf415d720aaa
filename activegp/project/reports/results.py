"""Writing the results of a simulation or an evaluation."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from activegp.tables.writers import drafting

if TYPE_CHECKING:
    from activegp.loop.evaluation import Trial
    from activegp.loop.simulation import Results


def write_results(folder: Path, results: "Results", settings: Mapping[str, object]) -> None:
    from activegp.project.reports.plot import plot_curves

    fields = results.runs[0].history[0]._fields
    curves = ((run.strategy, run.seed, *entry) for run in results.runs for entry in run.history)
    picks = (
        (run.strategy, run.seed, number, row)
        for run in results.runs
        for number, rows in enumerate(run.picks, 1)
        for row in rows
    )
    ceilings = {name: results.ceiling(name) for name in results.all_labels[0]._fields}
    all_labels = {name: None if math.isnan(score) else score for name, score in ceilings.items()}
    with drafting(folder) as draft:
        _write_csv(draft / "curves.csv", ("strategy", "seed", *fields), curves)
        _write_csv(draft / "picks.csv", ("strategy", "seed", "round", "row"), picks)
        (draft / "run.json").write_text(
            json.dumps({**settings, "all_labels": all_labels}, indent=2)
        )
        plot_curves(results, title=str(settings["data"])).savefig(draft / "curves.png", dpi=130)


def write_evaluation(
    folder: Path, trials: Sequence["Trial"], settings: Mapping[str, object]
) -> None:
    from activegp.loop.grading import Measure, grade
    from activegp.project.reports.report import render_report

    measures = [measure for trial in trials for measure in grade(trial)]
    with drafting(folder) as draft:
        _write_csv(draft / "measures.csv", Measure._fields, measures)
        page = render_report(trials, measures, settings)
        (draft / "report.html").write_text(page, "utf-8", errors="replace")


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{round(value, 6):.12g}"
    return value
