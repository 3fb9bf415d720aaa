"""Other frameworks' own loops, with their margin sampling or with our strategy in its place."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.labels.runs import Bench, Run

C = 10


@dataclass(frozen=True)
class FrameworkRun(Run):
    """The model is logistic regression on the sentence embedding, whichever the strategy."""

    framework: str
    ours: bool

    def on(self, bench: Bench) -> dict:
        (X, X_test), y = bench.plain(), bench.classes.searchsorted(bench.examples.y)
        first = np.random.default_rng(self.seed).choice(len(X), bench.batch_size, replace=False)
        model = LogisticRegression(alpha=1 / C, max_iter=1000)
        rounds = LOOPS[self.framework](model, X, y, first, self.seed if self.ours else None)
        with warnings.catch_warnings(action="ignore"):  # about few labels
            accuracy = [next(rounds).score(X_test, bench.truth) for _ in range(self.rounds)]
        return {"labels": [len(first) * (n + 1) for n in range(self.rounds)], "accuracy": accuracy}


def _modal(model, X, y, first, seed) -> Iterator:
    """Yield the model after each round. With a `seed`, the strategy is ours."""
    from modAL.uncertainty import margin_sampling

    from activegp.integrations.modal import ActiveLearner, auto_sampling

    strategy, options = margin_sampling, {}
    if seed is not None:
        strategy, options = auto_sampling, {"random_state": seed}
    learner, left = ActiveLearner(model, strategy), np.arange(len(X))
    rows = first if seed is None else learner.query(X, n_instances=len(first), **options)[0]
    while True:
        learner.teach(X[left[rows]], y[left[rows]])
        yield learner if hasattr(model, "classes_") else _constant(X, learner.y_training)
        left = np.delete(left, rows)
        rows, _ = learner.query(X[left], n_instances=len(first), **options)


def _scikit_activeml(model, X, y, first, seed) -> Iterator:
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    from activegp.integrations.skactiveml import GPSampling

    shared = {"missing_label": -1, "random_state": seed or 0}
    clf, known = SklearnClassifier(model, classes=np.unique(y), **shared), np.full(len(X), -1)
    theirs = UncertaintySampling(method="margin_sampling", **shared)
    strategy = theirs if seed is None else GPSampling(**shared)
    rows = first if seed is None else strategy.query(X, known, batch_size=len(first))
    while True:
        known[rows] = y[rows]
        yield clf.fit(X, known)
        rows = strategy.query(X, known, clf, fit_clf=False, batch_size=len(first))


def _small_text(model, X, y, first, seed) -> Iterator:
    """Its learner starts from labels that are given, of two classes at least."""
    import small_text

    from activegp.integrations.small_text import GPSampling

    classes = np.arange(y.max() + 1)
    learner = small_text.PoolBasedActiveLearner(
        small_text.SklearnClassifierFactory(model, len(classes)),
        small_text.BreakingTies() if seed is None else GPSampling(random_state=seed),
        small_text.SklearnDataset(X, y, target_labels=classes),
    )
    if len(set(y[first])) == 1:
        first[-1] = np.argmax(y != y[first[0]])
    learner.initialize_data(first, y[first])
    while True:
        yield learner.classifier.model
        learner.update(y[learner.query(len(first))])


def _constant(X, labels) -> DummyClassifier:
    return DummyClassifier().fit(X[: len(labels)], labels)


LOOPS = {"modAL": _modal, "scikit-activeml": _scikit_activeml, "small-text": _small_text}
