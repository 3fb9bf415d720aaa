"""Keeping a classifier up to date with a log, at the least cost.

What is kept here only saves time: the fit follows from the log alone.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from activegp.acquisition.beliefs import Scanner
from activegp.acquisition.scan import Positions
from activegp.loop.log import Log
from activegp.loop.pool import Pool
from activegp.models.classifier import Classifier
from activegp.models.evidence import Hyperparameters
from activegp.models.features import sample_distinct
from activegp.models.labels import class_numbers, sorted_classes
from activegp.models.lessons import UNLABELLED_ROWS, Lessons

_OFTEN_REFITTED = 512  # answers

type Labels = dict[int, Hashable]


class Refitter:
    def __init__(self, pool: Pool, declared: Mapping[Hashable, str], seed: int) -> None:
        """`declared` are the classes known in advance, each with its description, if any."""
        self._pool, self._declared, self._seed = pool, declared, seed
        self._kernel: tuple[tuple[Labels, list[Any]], Hyperparameters] | None = None
        self._classifier: tuple[tuple[Labels, Labels], Classifier] | None = None

    @cached_property
    def scanner(self) -> Scanner:
        return self._pool.scanner()

    def classes(self, log: Log) -> NDArray[Any]:
        return sorted_classes([*self._declared, *log.labels.values()])

    def fitted(self, log: Log) -> Classifier:
        labels, settled = dict(log.labels), _settled(log)
        if self._classifier is None or self._classifier[0] != (labels, settled):
            self._classifier = (labels, settled), self.without(log, [])
        return self._classifier[1]

    def without(self, log: Log, rows: list[int]) -> Classifier:
        """Fit as though `rows` had no labels, but with the same kernel and classes."""
        classifier, hidden = self._pool.prepared.classifier, set(rows)
        key = settled, _ = _settled(log), self.classes(log).tolist()
        if self._kernel is None or self._kernel[0] != key:
            self._kernel = key, classifier.fit_kernel(self.lessons(log, settled))
        labels = {row: label for row, label in log.labels.items() if row not in hidden}
        lessons = self.lessons(log, labels)
        if trend_weight := classifier.features_.trend_weight:
            others, names = self.others(labels), self._names(lessons.classes)
            lessons = replace(
                lessons, unlabelled=self.scanner[others], names=names, trend_weight=trend_weight
            )
        return classifier.refitted(lessons, self._kernel[1])

    def lessons(self, log: Log, labels: Labels) -> Lessons:
        """Rows are in the order of their positions, so the order of teaching does not matter."""
        rows, classes = sorted(labels), self.classes(log)
        codes = class_numbers([labels[row] for row in rows], classes)
        return Lessons(
            self._pool.prepared.inputs[rows], codes, classes, texts=self._pool.texts_at(rows)
        )

    def others(self, labels: Labels) -> Positions:
        """Return the positions of a random sample of the rows without these labels."""
        return self._sample[~np.isin(self._sample, list(labels))]

    @cached_property
    def _sample(self) -> Positions:
        """Distinct rows, the same from round to round."""
        return sample_distinct(self._pool.prepared.originals, UNLABELLED_ROWS, self._seed)

    def _names(self, classes: NDArray[Any]) -> Tensor | None:
        descriptions = [self._declared.get(label, "") for label in classes.tolist()]
        differ = len(set(descriptions)) > 1
        return self._pool.prepared.classifier.directions(descriptions) if differ else None


def _settled(log: Log) -> Labels:
    """The labels that the kernel is fitted on: all but the answers to the latest queries.

    Those join 16 times for each doubling, and later 4 times. In between the kernel stays the same.
    """
    answered = log.answered
    doubled = 1 << len(answered).bit_length() >> 1
    step = max(1, doubled // (16 if len(answered) < _OFTEN_REFITTED else 4))
    recent = set(answered[len(answered) // step * step :])
    return {row: label for row, label in log.labels.items() if row not in recent}
