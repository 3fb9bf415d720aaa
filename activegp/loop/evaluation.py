"""Fitting a head, and recording its answers to an exam."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from activegp.loop.exams import Exam
from activegp.metrics import Floats
from activegp.models.labels import class_numbers
from activegp.models.text_classifier import TextClassifier

UNCERTAINTIES = ("max-prob", "variance")  # of a prediction
OUTLIER_SCORE = "outlier score"


class Answers(NamedTuple):
    proba: Floats
    scores: dict[str, Floats]  # each uncertainty, and the outlier score


@dataclass(frozen=True, eq=False)
class Trial:
    exam: Exam
    head: str
    seconds: float  # of fitting
    classes: NDArray[Any]
    answers: dict[str, Answers]  # for each set of the exam

    @property
    def strange(self) -> list[str]:
        """The sets that should be told from the test set."""
        return [name for name in self.answers if name != "test"]

    def truth(self, name: str) -> NDArray[np.intp]:
        return class_numbers(self.exam.labelled[name].y, self.classes)

    def wrong(self, name: str) -> NDArray[np.bool_]:
        return self.answers[name].proba.argmax(1) != self.truth(name)


def sit(exam: Exam, classifier: TextClassifier) -> Trial:
    """Fit a copy of the classifier, with the exam's seed and on its training rows alone."""
    classifier, start = clone(classifier).set_params(random_state=exam.seed), time.perf_counter()
    classifier.fit(exam.training.X, exam.training.y)
    seconds = time.perf_counter() - start
    texts = {name: rows.X for name, rows in exam.labelled.items()} | exam.outliers
    answers = {name: _answer(classifier, rows, exam.seed) for name, rows in texts.items()}
    return Trial(exam, classifier.head, seconds, classifier.classes_, answers)


def _answer(classifier: TextClassifier, texts: NDArray[Any], seed: int) -> Answers:
    model, inputs = classifier.model_, classifier.inputs(texts)
    proba = model.proba(inputs)
    doubt = np.sort(proba)[:, :-1].sum(1)  # unlike 1 - max, this does not round to zero
    scores = dict(zip(UNCERTAINTIES, (doubt, model.variance(inputs, seed)), strict=True))
    return Answers(proba, scores | {OUTLIER_SCORE: classifier.outlier_score(texts)})
