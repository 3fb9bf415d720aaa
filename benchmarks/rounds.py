"""Time one round, teaching a batch and choosing the next, beside scikit-activeml's BADGE.

The pool is 384-dimensional clusters in a few overlapping classes. Each side labels its way up, and
the rounds around 500 labels are timed. The peer fits logistic regression.
"""

import argparse
import time
import warnings
from collections.abc import Callable

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Badge
from sklearn.linear_model import LogisticRegression

from activegp import ActiveLearner
from activegp.loop.pool import Pool

Step = Callable[[np.ndarray, int], np.ndarray]  # teaches these rows, and returns so many more

_WIDTH, _CLUSTERS, _LABELS = 384, 200, 500


def make_pool(rows: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    strengths = np.arange(1, _WIDTH + 1, dtype=np.float32) ** -0.5
    centres = rng.standard_normal((_CLUSTERS, _WIDTH), np.float32)
    rule, X = rng.standard_normal((_WIDTH, classes), np.float32), np.empty((rows, _WIDTH), "f")
    for block in np.array_split(X, -(-rows // 10_000)):
        block[:] = rng.standard_normal(block.shape, np.float32) + rng.choice(centres, len(block))
        block *= strengths
        block /= np.linalg.norm(block, axis=1, keepdims=True)
    return X, (X @ rule + rng.normal(scale=0.2, size=(rows, classes))).argmax(1)


def ours(X: np.ndarray, y: np.ndarray) -> Step:
    learner = ActiveLearner(X)

    def step(rows: np.ndarray, count: int) -> np.ndarray:
        learner.teach(rows, y[rows])
        return learner.query(count)

    return step


def badge(X: np.ndarray, y: np.ndarray) -> Step:
    known, strategy = np.full(len(X), -1), Badge(missing_label=-1, random_state=0)
    model = SklearnClassifier(LogisticRegression(alpha=0.1), classes=np.unique(y), missing_label=-1)

    def step(rows: np.ndarray, count: int) -> np.ndarray:
        known[rows] = y[rows]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about no labels
            return np.array(strategy.query(X, known, model, batch_size=count))

    return step


def measure(steps: dict[str, Step], batch_size: int, rounds: int) -> None:
    """The sides take turns, in `rounds` timed rounds around 500 labels."""
    batches, seconds = {}, {name: [] for name in steps}
    for name, step in steps.items():
        start = time.perf_counter()
        rows = step(np.empty(0, int), 25)
        print(
            f"  {name}: first batch, with preparing the pool, {time.perf_counter() - start:.1f} s"
        )
        rows = step(rows, _LABELS - 25 - batch_size * (rounds // 2 + 1))
        batches[name] = step(rows, batch_size)
    for _ in range(rounds):
        for name, step in steps.items():
            time.sleep(0.3)  # until the other side's threads have stopped spinning
            start = time.perf_counter()
            batches[name] = step(batches[name], batch_size)
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        print(f"  {name}: a round, mean {np.mean(times):.3f} s, slowest {max(times):.3f} s")


def sweep_labels(classes: int) -> None:
    """Fit from scratch on random labels, on both sides of each size at which the method changes."""
    X, y = make_pool(55_000, classes)
    pool = Pool(X[:50_000], None, seed=0)
    test = pool.prepared.classifier.inputs(X[50_000:])
    print("50,000 rows: fitting on random labels, and choosing 25")
    for labels in (10, 30, 100, 300, 1000, 1100, 1900, 2100, 4000, 6000, 6100, 15_000, 40_000):
        learner, start = ActiveLearner(pool, classes=range(classes)), time.perf_counter()
        learner.teach(range(labels), y[:labels])
        learner.query(25)
        seconds = time.perf_counter() - start
        accuracy = np.mean(learner.classifier_.model_.proba(test).argmax(1) == y[50_000:])
        print(f"  {labels:,} labels: {seconds:.2f} s, accuracy {accuracy:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=4)
    parser.add_argument("--largest", type=int, default=1_000_000, help="rows; needs 5 GB")
    parser.add_argument("--labels", action="store_true", help="vary the labels, not the pool")
    options = parser.parse_args()
    if options.labels:
        sweep_labels(options.classes)
        return
    for rows, batch_size, rounds, sides in [
        (10_000, 1, 40, {"activegp": ours}),
        (100_000, 25, 7, {"activegp": ours, "BADGE": badge}),
        (1_000_000, 25, 7, {"activegp": ours}),
    ]:
        if rows <= options.largest:
            print(f"{rows:,} rows, {options.classes} classes, batches of {batch_size}")
            X, y = make_pool(rows, options.classes)
            measure({name: side(X, y) for name, side in sides.items()}, batch_size, rounds)


if __name__ == "__main__":
    main()
