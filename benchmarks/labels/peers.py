"""The peers: scikit-activeml's strategies on logistic regression, or on a random forest."""

import warnings
from functools import cached_property

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Clue, MaxHerding, TypiClust, UncertaintySampling
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

STRATEGIES = ("margin", "TypiClust, margin", "Clue", "MaxHerding")
PENALTIES = (2, 10, 100)  # logistic regression's C


class Peer:
    """Runs on one pool. `codes` and `truth` number the classes of the pool and the test set."""

    def __init__(self, X, codes, X_test, truth, *, batch_size: int, rounds: int, seed: int) -> None:
        self._X, self._codes, self._X_test, self._truth = X, codes, X_test, truth
        self._batch_size, self._rounds, self._seed = batch_size, rounds, seed

    def accuracies(self, strategy: str, C: float | None) -> list[float]:
        """Return the test accuracy after each round. Without `C`, the model is a forest."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about few labels
            return self._accuracies(strategy, C)

    def _accuracies(self, strategy: str, C: float | None) -> list[float]:
        estimator = (
            RandomForestClassifier(random_state=self._seed)
            if C is None
            else LogisticRegression(alpha=1 / C, max_iter=1000)
        )
        classes = np.union1d(self._codes, self._truth)
        model = SklearnClassifier(
            estimator, classes=classes, missing_label=-1, random_state=self._seed
        )
        y, curve = np.full(len(self._X), -1), []
        model.fit(self._X, y)
        for number in range(self._rounds):
            rows = self._query(strategy, number, y, model)
            y[rows] = self._codes[rows]
            curve.append(model.fit(self._X, y).score(self._X_test, self._truth))
        return curve

    def _query(self, strategy: str, number: int, y: np.ndarray, model) -> np.ndarray:
        shared = {"missing_label": -1, "random_state": self._seed * 1000 + number}
        size = {"batch_size": self._batch_size}
        if strategy == "MaxHerding":
            return self._herded[number]
        if strategy == "Clue":
            clue = Clue(cluster_algo_dict={"random_state": shared["random_state"]}, **shared)
            return clue.query(self._X, y, model, fit_estimator=False, **size)
        if strategy == "TypiClust, margin" and number == 0:
            return TypiClust(**shared).query(self._X, y, **size)
        margin = UncertaintySampling(method="margin_sampling", **shared)
        return margin.query(self._X, y, model, fit_clf=False, **size)

    @cached_property
    def _herded(self) -> list[np.ndarray]:
        """MaxHerding ignores the labels and the model, so its batches serve every C."""
        y, batches = np.full(len(self._X), -1), []
        herding = MaxHerding(missing_label=-1, random_state=self._seed)
        for _ in range(self._rounds):
            batches.append(herding.query(self._X, y, batch_size=self._batch_size))
            y[batches[-1]] = 0
        return batches
