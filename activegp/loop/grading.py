"""From a head's answers to the measures of Yläjärvi's thesis."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from activegp import metrics
from activegp.loop.evaluation import UNCERTAINTIES, Trial
from activegp.models.features import sample_rows

REVIEWED_SHARES = (0.01, 0.05, 0.1, 0.2)


class Measure(NamedTuple):
    head: str
    seed: int
    question: str  # classification, errors, review efficiency, reviewed accuracy or outliers
    data: str
    uncertainty: str  # empty for classification
    measure: str
    value: float


type _Found = tuple[str, str, dict[str, float]]  # a question, an uncertainty, and values by measure


def grade(trial: Trial) -> list[Measure]:
    found = {name: list(_of_labelled(trial, name)) for name in trial.exam.labelled}
    for name in trial.strange:
        found.setdefault(name, []).extend(_of_strange(trial, name))
    return [
        Measure(trial.head, trial.exam.seed, question, name, uncertainty, measure, float(value))
        for name, parts in found.items()
        for question, uncertainty, values in parts
        for measure, value in values.items()
    ]


def _of_labelled(trial: Trial, name: str) -> Iterator[_Found]:
    (proba, scores), truth, wrong = trial.answers[name], trial.truth(name), trial.wrong(name)
    quality = {
        "accuracy": 1 - float(wrong.mean()),
        "nll": metrics.log_loss(truth, proba),
        "auroc": metrics.auroc(truth, proba),
        "aupr": metrics.aupr(truth, proba),
        "ece": metrics.calibration_error(truth, proba),
    }
    yield "classification", "", quality
    shares = [f"{share:.0%}" for share in REVIEWED_SHARES]
    for kind in UNCERTAINTIES:
        yield "errors", kind, metrics.detection(wrong, scores[kind])._asdict()
        accuracy, efficiency = metrics.review(wrong, scores[kind], np.array(REVIEWED_SHARES))
        yield "review efficiency", kind, dict(zip(shares, efficiency, strict=True))
        yield "reviewed accuracy", kind, dict(zip(shares, accuracy, strict=True))


def _of_strange(trial: Trial, name: str) -> Iterator[_Found]:
    sides = trial.answers["test"], trial.answers[name]
    sizes = [len(side.proba) for side in sides]
    most = min(sizes) if trial.exam.balanced else max(sizes)  # AUPR depends on the mix
    usual, strange = (sample_rows(size, most, trial.exam.seed) for size in sizes)
    positive = np.repeat([False, True], [len(usual), len(strange)])
    for kind in sides[0].scores:
        scores = np.concatenate([sides[0].scores[kind][usual], sides[1].scores[kind][strange]])
        yield "outliers", kind, metrics.detection(positive, scores)._asdict()
