"""Where a project stands, by its log and its latest estimate. This needs no model."""

import json
import math
from collections import Counter
from typing import Any

from activegp.loop.estimate import UNDEFINED, Estimate, Interval
from activegp.loop.reference_labels import select_reference_labels
from activegp.project.project import Project

_PROVISIONAL = "Keep labelling: the model has read only a sample of the texts so far."
_CURVE_POINTS = 200

type CurvePoint = tuple[int, float, float, float]  # label count, accuracy, low, high


def status(project: Project) -> dict[str, Any]:
    """Return plain values, fit for JSON."""
    log, counts = project.log, Counter(project.log.labels.values())
    authors = Counter(project.label(row).author for row in log.labels)
    labellers = Counter[str]()
    for author, count in authors.items():
        labellers[author.who] += count
    return {
        "rows": project.size,
        "labelled": len(log.labels),
        "model_labelled": sum(count for author, count in authors.items() if author.is_model),
        "skipped": len(log.answers) - len(log.labels),
        "pending": len(log.pending) - len(project.queue),
        "cost": round(log.cost, 9),
        "classes": {name: counts[name] for name in project.classes.names},
        "labellers": dict(labellers.most_common()),
    }


def latest_estimate(project: Project) -> dict[str, Any] | None:
    """Return the estimate that was kept last. It is `current` if nothing has changed since."""
    found = project.store.read("SELECT state, details FROM estimates WHERE details IS NOT NULL")
    if not found or not project.log.labels:
        return None
    [(state, details)] = found
    estimate = json.loads(details)
    if "new_rows" in estimate:
        return estimate | {"current": state == project.state}
    # Format 1 had another estimator, which also took a model's labels for ground truth.
    return estimate | {
        "new_rows": _to_json(UNDEFINED),
        "agreement_with": list(select_reference_labels(project.log).model_names),
        "unaudited_rows": 0,
        "current": False,
    }


def curve(project: Project) -> list[CurvePoint]:
    """Return the estimates of the accuracy on the unlabelled rows so far, thinned out."""
    return _read_curve(project, "accuracy, low, high")


def get_new_rows_curve(project: Project) -> list[CurvePoint]:
    """Return the estimates of the accuracy on new rows so far, thinned out."""
    return _read_curve(project, "new_rows_accuracy, new_rows_low, new_rows_high")


def keep_estimate(project: Project, estimate: Estimate, *, provisional: bool = False) -> None:
    """Keep an estimate of the project as it stood at its latest refresh."""
    labels, state = len(project.log.labels), project.state
    unlabelled_rows, new_rows = (
        _to_json(interval if project.log.varied else UNDEFINED)  # one class is always predicted
        for interval in (estimate.unlabelled_rows, estimate.new_rows)
    )
    details = {
        "labels": labels,
        **dict(zip(("accuracy", "low", "high"), unlabelled_rows, strict=True)),
        "new_rows": new_rows,
        "agreement_with": estimate.agreement_with,
        "audits": estimate.audits,
        "unaudited_rows": estimate.unaudited_rows,
        "recall": {name: _to_json(interval) for name, interval in estimate.recall.items()},
        "enough": estimate.enough and not provisional,
        "advice": _PROVISIONAL if provisional else estimate.advice,
    }
    if estimate.agreement_with:  # the curves are of accuracy
        unlabelled_rows = new_rows = _to_json(UNDEFINED)
    store = project.store
    with store.transaction(writing=True):
        store.write("DELETE FROM estimates WHERE labels >= ?", [(labels,)])
        store.write("UPDATE estimates SET details = NULL WHERE details IS NOT NULL", [()])
        entry = labels, *unlabelled_rows, state, json.dumps(details), *new_rows
        store.write("INSERT INTO estimates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [entry])


def _read_curve(project: Project, columns: str) -> list[CurvePoint]:
    points = project.store.read(f"SELECT labels, {columns} FROM estimates ORDER BY labels")
    points = [point for point in points if None not in point]
    return points[:: -(1 + len(points) // _CURVE_POINTS)][::-1]


def _to_json(interval: Interval) -> list[float | None]:
    return [None if math.isnan(value) else round(value, 4) for value in interval]
