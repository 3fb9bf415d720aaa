"""A query strategy for small-text."""

from typing import Any

import numpy as np

from activegp.acquisition.beliefs import Opinion
from activegp.acquisition.scan import Positions
from activegp.acquisition.strategies import Strategy
from activegp.integrations._rows import as_labels, needing
from activegp.loop.advising import Adviser

with needing("small-text"):
    from small_text.query_strategies import QueryStrategy


class GPSampling(QueryStrategy):
    """activegp's strategies, for a `PoolBasedActiveLearner` with one label for each row.

    Args:
        strategy: As for `activegp.ActiveLearner`.
        batch: "diverse" spreads a batch out, and "top" takes the plain highest scores.
        random_state: The seed.
    """

    def __init__(
        self, *, strategy: Strategy = "auto", batch: str = "diverse", random_state: int = 0
    ) -> None:
        self.strategy, self.batch, self.random_state = strategy, batch, random_state
        self._adviser = Adviser()

    def query(
        self,
        clf: Any,
        dataset: Any,
        indices_unlabeled: Any,
        indices_labeled: Any,
        y: Any,
        n: int = 10,
    ) -> Positions:
        """Return the positions in `dataset` to ask about, best first."""
        self._validate_query_input(indices_unlabeled, n)
        labels = dict(zip(indices_labeled, as_labels(y), strict=True))
        if hasattr(clf, "embed"):  # a neural model: the GP goes beside it, on its embeddings
            X, proba = clf.embed(dataset, return_proba=True)
            estimators, opinion = [], Opinion(np.asarray(proba).__getitem__)
        else:
            X, opinion = getattr(dataset, "x", dataset), None
            estimators = [clf.model] if hasattr(clf, "model") else []
        return self._adviser.choose(
            estimators,
            X,
            labels,
            np.asarray(indices_unlabeled),
            n,
            strategy=self.strategy,
            batch=self.batch,
            seed=self.random_state,
            opinion=opinion,
        ).rows

    def __str__(self) -> str:
        return f"GPSampling(strategy={self.strategy!r}, batch={self.batch!r})"
