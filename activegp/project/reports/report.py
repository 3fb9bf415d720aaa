"""The report of an evaluation: one HTML page that needs no other file."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from activegp.loop.evaluation import Trial
from activegp.loop.grading import Measure
from activegp.project.reports import report_plots

_MISTAKES = 10
_LONGEST_TEXT = 600  # characters


class _Table(NamedTuple):
    sets: list[str]
    measures: list[str]
    rows: dict[tuple[str, str], list[str]]  # by head and uncertainty


class _Mistake(NamedTuple):
    row: int
    text: str
    label: object
    predicted: object
    probability: float


def render_report(
    trials: Sequence[Trial], measures: Sequence[Measure], settings: Mapping[str, object]
) -> str:
    """Tables cover all seeds; the pictures and the mistakes are those of the first."""
    exam = trials[0].exam
    first = [trial for trial in trials if trial.exam is exam]
    questions = dict.fromkeys(measure.question for measure in measures)
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["picture"] = _as_address
    return pages.get_template("report.html").render(
        settings=settings,
        exam=exam,
        seeds=len({trial.exam.seed for trial in trials}),
        trials=first,
        tables={question: _table(measures, question) for question in questions},
        plots=report_plots,
        mistakes=_mistakes,
    )


def _table(measures: Sequence[Measure], question: str) -> _Table:
    asked = [measure for measure in measures if measure.question == question]
    values = defaultdict(list)
    for each in asked:
        values[each.head, each.uncertainty, each.data, each.measure].append(each.value)
    sets, names = (list(dict.fromkeys(key[place] for key in values)) for place in (2, 3))
    rows = {
        (head, kind): [_cell(values[head, kind, data, name]) for data in sets for name in names]
        for head, kind, *_ in list(values)
    }
    return _Table(sets, names, rows)


def _cell(values: list[float]) -> str:
    """The mean over the seeds that have a value, and its standard error."""
    known = np.array([value for value in values if not math.isnan(value)])
    if len(known) < 2:
        return f"{known[0]:.3f}" if len(known) else "\N{EN DASH}"
    return f"{known.mean():.3f} ±{known.std(ddof=1) / math.sqrt(len(known)):.3f}"


def _mistakes(trial: Trial, name: str) -> list[_Mistake]:
    rows, proba = trial.exam.labelled[name], trial.answers[name].proba
    wrong = np.flatnonzero(trial.wrong(name))
    surest = wrong[trial.answers[name].scores["max-prob"][wrong].argsort()[:_MISTAKES]]
    return [
        _Mistake(
            rows.rows[row],
            rows.X[row][:_LONGEST_TEXT] + "…" * (len(rows.X[row]) > _LONGEST_TEXT),
            rows.y[row],
            trial.classes[proba[row].argmax()],
            proba[row].max(),
        )
        for row in surest
    ]


def _as_address(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
