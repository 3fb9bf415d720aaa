"""The rows to be labelled, and their features."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from activegp.acquisition.beliefs import LocalScanner, Scanner
from activegp.models.classifier import Classifier
from activegp.models.inputs import Inputs, LocalInputs
from activegp.models.text_classifier import TextClassifier
from activegp.models.vector_classifier import GPClassifier


class Prepared(NamedTuple):
    classifier: Classifier  # with its features fitted, but no labels
    inputs: Inputs
    originals: NDArray[np.intp]  # the first row of which each is a copy; -1 for rows without text
    texts: Sequence[str]  # none for vectors

    @property
    def local(self) -> LocalInputs:
        """The inputs of a pool that lies on this machine."""
        assert isinstance(self.inputs, LocalInputs)
        return self.inputs


class Pool:
    """Features are made when first needed. Learners may share a pool, and so its features."""

    def __init__(
        self, rows: Any, classifier: Classifier | None, seed: int, *, fine_tune: bool = False
    ) -> None:
        if isinstance(rows, str | bytes | dict | set) or not hasattr(rows, "__len__"):
            kind = type(rows).__name__
            raise TypeError(f"pool must be a list of texts or a matrix of vectors, not a {kind}")
        self._rows = list(rows) if isinstance(rows, list) else rows
        self._size: int = rows.shape[0] if sparse.issparse(rows) else len(rows)
        if self._size == 0:
            raise ValueError("the pool has no rows")
        if classifier is None:
            classifier = (TextClassifier if holds_texts(rows) else GPClassifier)(random_state=seed)
        if not isinstance(classifier, Classifier):
            kind = type(classifier).__name__
            raise TypeError(f"classifier must be a GPClassifier or a TextClassifier, not a {kind}")
        self._classifier: Classifier = clone(classifier)
        head = getattr(classifier, "head", None)
        if fine_tune and head is None:
            raise ValueError("fine_tune needs a pool of texts; vectors have no encoder to tune")
        if fine_tune and head == "gp":
            self._classifier.set_params(head="tuned")
        self._classifier.check_options()
        self.tunes = fine_tune or head not in (None, "gp")

    def __len__(self) -> int:
        return self._size

    @cached_property
    def prepared(self) -> Prepared:
        return Prepared(self._classifier, *self._classifier.fit_features(self._rows))

    def texts_at(self, rows: Sequence[int]) -> Sequence[str]:
        """Vectors have none."""
        texts = self.prepared.texts
        return [texts[row] for row in rows] if texts else ()

    def scanner(self) -> Scanner:
        """Return one for a learner of its own, since it may keep work from round to round."""
        return LocalScanner(self.prepared.local)


def holds_texts(rows: Any) -> bool:
    if sparse.issparse(rows) or tuple(getattr(rows, "shape", ())[1:]) not in ((), (1,)):
        return False
    if hasattr(rows, "shape"):
        rows = np.asarray(rows).flat
    return any(isinstance(row, str) for row in rows)
