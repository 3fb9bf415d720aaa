"""The record of a run, round by round."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from activegp.loop.answers import as_label
from activegp.metrics import auroc, macro_f1
from activegp.models.classifier import Classifier
from activegp.models.labels import class_numbers, sorted_classes


class Quality(NamedTuple):
    auroc: float = math.nan
    accuracy: float = math.nan
    macro_f1: float = math.nan


class Round(NamedTuple):
    round: int
    labels: int  # the learner's total so far
    cost: float  # likewise
    auroc: float
    accuracy: float
    macro_f1: float
    seconds: float  # spent in this round on choosing and fitting


class HeldOut:
    """A test set. It is only ever scored: nothing flows from it to the learner."""

    def __init__(self, classifier: Classifier, X: Any, y: Any) -> None:
        self._X, self._inputs = X, classifier.inputs(X)
        self._tuning = getattr(classifier, "tuning_", None)  # which those inputs depend on
        labels = [as_label(label) for label in column_or_1d(np.asarray(y, dtype=object))]
        if len(labels) != len(self._inputs) or not labels:
            raise ValueError(f"the test set has {len(self._inputs)} rows and {len(labels)} labels")
        if None in labels:
            raise ValueError(f"row {labels.index(None)} of the test set has no label")
        self._classes = sorted_classes(labels)
        self._truth = class_numbers(labels, self._classes)

    def quality(self, classifier: Classifier) -> Quality:
        truth, proba = self.predictions(classifier)
        predicted = proba.argmax(1)
        accuracy = float(np.mean(truth == predicted))
        return Quality(auroc(truth, proba), accuracy, macro_f1(truth, predicted))

    def predictions(self, classifier: Classifier) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the true classes and the probabilities, over the classes that either side has.

        A class that the classifier has not met has probability zero, and so an AUROC of 0.5.
        """
        if (tuning := getattr(classifier, "tuning_", None)) is not self._tuning:
            self._inputs, self._tuning = classifier.inputs(self._X), tuning
        classes = sorted_classes([*self._classes, *classifier.classes_])
        proba = np.zeros((len(self._truth), len(classes)))
        known = class_numbers(classifier.classes_, classes)
        proba[:, known] = classifier.model_.proba(self._inputs)
        return class_numbers(self._classes, classes)[self._truth], proba
