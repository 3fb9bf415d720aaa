"""A query strategy for scikit-activeml."""

from typing import Any

import numpy as np
from sklearn.base import clone

from activegp.acquisition.strategies import Strategy
from activegp.integrations._rows import needing
from activegp.loop.advising import Adviser

with needing("scikit-activeml"):
    from skactiveml.base import SingleAnnotatorPoolQueryStrategy
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.utils import MISSING_LABEL, check_equal_missing_label, labeled_indices


class GPSampling(SingleAnnotatorPoolQueryStrategy):
    """activegp's strategies, called as `UncertaintySampling` is.

    Args:
        strategy: As for `activegp.ActiveLearner`.
        batch: "diverse" spreads a batch out, and "top" takes the plain highest scores.
        missing_label: What stands in `y` for a row without a label.
        random_state: The seed.
    """

    def __init__(
        self,
        *,
        strategy: Strategy = "auto",
        batch: str = "diverse",
        missing_label: Any = MISSING_LABEL,
        random_state: Any = None,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.strategy, self.batch = strategy, batch

    def query(
        self,
        X: Any,
        y: Any,
        clf: Any = None,
        fit_clf: bool = True,
        sample_weight: Any = None,
        *,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Any:
        """Return the positions to ask about, best first. Without a `clf`, a GP decides alone.

        A batch is chosen as a whole, so each row of the utilities is 1 for that pick, 0 for the
        candidates that remain, and NaN elsewhere.
        """
        column_names = getattr(X, "columns", None)
        X, y, candidates, batch_size, return_utilities = self._validate_data(
            X, y, candidates, batch_size, return_utilities
        )
        given, allowed = self._transform_candidates(candidates, X, y)
        labelled = labeled_indices(y, self.missing_label_)
        estimators = []
        if clf is not None and len(set(y[labelled])) > 1:
            check_equal_missing_label(clf.missing_label, self.missing_label_)
            weights = [] if sample_weight is None else [sample_weight]
            clf = clone(clf).fit(X, y, *weights) if fit_clf else clf
            estimators = [clf.estimator_ if isinstance(clf, SklearnClassifier) else clf]
        size, start = len(X), 0
        if allowed is None:  # the candidates are rows of their own, which go first
            size = start = len(given)
            X, allowed = np.concatenate([given, X]), np.arange(size)
        if not hasattr(self, "_adviser"):
            self._adviser = Adviser()
        rows, _ = self._adviser.choose(
            estimators,
            X,
            dict(zip(start + labelled, y[labelled], strict=True)),
            allowed,
            batch_size,
            strategy=self.strategy,
            batch=self.batch,
            seed=self.random_state_.randint(2**31),
            column_names=column_names,
        )
        if not return_utilities:
            return rows
        utilities = np.full((len(rows), size), np.nan)
        utilities[:, allowed] = 0
        for step, row in enumerate(rows):
            utilities[step, row], utilities[step + 1 :, row] = 1, np.nan
        return rows, utilities
