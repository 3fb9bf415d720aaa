"""Time every public call, cold and warm, at a usual size and at ten times it.

python -m benchmarks.calls [PART ...] --data FOLDER

Each part and size has a new process and an empty cache. Cold is a call's first run there, and warm
is its next. Importing activegp's modules is timed apart.
"""

import argparse
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import activegp
from benchmarks.timings import cold_and_warm, print_table

LABELS = 500


def loop(pool, y):
    yield "import", lambda: activegp.ActiveLearner
    learner = activegp.ActiveLearner(pool)
    yield "`query`, the first", learner.query
    yield f"`teach`, {LABELS} labels", lambda: learner.teach(range(LABELS), y[:LABELS])
    yield "`query`", learner.query
    yield "`run`, 4 rounds", lambda: learner.run(y.__getitem__, budget=100)
    yield "`estimate`", learner.estimate
    yield "`doubts`", learner.doubts
    model = learner.classifier_
    yield "`predict_proba`, every row", lambda: learner.predict_proba(pool)
    yield "`sample_proba`, every row", lambda: model.sample_proba(pool)
    yield "`outlier_score`, every row", lambda: model.outlier_score(pool)
    folder = Path(os.environ["ACTIVEGP_CACHE"], "model")
    yield "`save`", lambda: model.save(folder)
    yield "`load`, and predicting a row", lambda: activegp.load(folder).predict(pool[:1])
    fresh, tenth = type(model)(), len(y) // 10
    yield "`fit` on a tenth of the rows", lambda: fresh.fit(pool[:tenth], y[:tenth])


def labelled_texts(rows, data):
    from benchmarks.tickets import tickets

    table, truth = tickets(data, rows)
    return table.Description.tolist(), np.array(truth)


def labelled_vectors(rows):
    rng = np.random.default_rng(0)
    y, mixing = rng.integers(10, size=rows), rng.standard_normal((24, 256), np.float32)
    X = (rng.standard_normal((rows, 24), np.float32) + 2 * np.eye(24, dtype="f")[y]) @ mixing
    return np.tanh(X / 5) + rng.standard_normal(X.shape, np.float32) / 5, y


def texts(rows, data):
    return loop(*labelled_texts(rows, data))


def vectors(rows, data):
    return loop(*labelled_vectors(rows))


def heads(rows, data):
    X, y = labelled_texts(rows, data)
    for head in ("tuned", "sngp", "due", "linear"):
        yield f"`fit`, `{head}`", partial(activegp.TextClassifier(head=head).fit, X, y)


def samplers(rows, data):
    """A hundredth of the rows are observed. The exact sampler draws at a twentieth of them."""
    yield "import", lambda: import_module("activegp.samplers")
    from gpytorch.kernels import MaternKernel

    from activegp import acquisition
    from activegp.samplers import ExactSampler, Gaussian, LaplaceSampler, MatheronSampler

    X = np.random.default_rng(0).random((rows, 12), np.float32)
    given = MaternKernel(1.5), Gaussian(noise=0.05), X[::100], np.sin(X[::100].sum(1))
    for sampler in (ExactSampler(), LaplaceSampler(), MatheronSampler()):
        name = type(sampler).__name__.removesuffix("Sampler")
        yield f"{name}: `condition`", partial(sampler.condition, *given)
        posterior, at = sampler.condition(*given), X[: rows // 20] if name == "Exact" else X
        yield f"{name}: `marginals`", partial(posterior.marginals, X)
        yield f"{name}: `sample`, 64 draws", partial(posterior.sample, at, 64)
    yield "Matheron: `covariance`, by 100 rows", partial(posterior.covariance, X, X[:100])
    yield "Matheron: `paths`, evaluated", lambda: posterior.paths(64)(X)
    draws = np.random.default_rng(0).dirichlet(np.ones(4), (32, rows)).astype("f")
    for score in (acquisition.expected_entropy, acquisition.epistemic, acquisition.max_prob):
        yield f"`{score.__name__}`, 32 draws", partial(score, draws)


def adapters(rows, data):
    import small_text
    from skactiveml.classifier import SklearnClassifier
    from sklearn.linear_model import LogisticRegression

    from activegp.integrations import modal, skactiveml
    from activegp.integrations.small_text import GPSampling

    (X, y), known = labelled_vectors(rows), np.arange(LABELS)
    learner = modal.ActiveLearner(LogisticRegression(), modal.auto_sampling, X[known], y[known])
    yield "modAL", lambda: learner.query(X[LABELS:], n_instances=25)
    strategy, clf = skactiveml.GPSampling(), SklearnClassifier(LogisticRegression())
    some = np.where(np.arange(rows) < LABELS, y, np.nan)
    yield "scikit-activeml", lambda: strategy.query(X, some, clf, batch_size=25)
    factory = small_text.SklearnClassifierFactory(LogisticRegression(), 10)
    dataset = small_text.SklearnDataset(X, y, target_labels=np.arange(10))
    theirs = small_text.PoolBasedActiveLearner(factory, GPSampling(), dataset)
    theirs.initialize_data(known, y[known])
    yield "small-text", lambda: theirs.query(25)


USUAL_ROWS = {texts: 2000, vectors: 10_000, heads: 100, samplers: 20_000, adapters: 10_000}


def time_calls(part, rows, data):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ACTIVEGP_CACHE"] = cache
        return {title: cold_and_warm(call) for title, call in part(rows, data)}


def main():
    parts = {part.__name__: part for part in USUAL_ROWS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--data", type=Path, help="the folder of unfair_tos_en.csv.gz")
    options = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        for name in options.parts or parts:
            usual, run = USUAL_ROWS[parts[name]], partial(processes.submit, time_calls, parts[name])
            sizes = {f"{n:,} rows": run(n, options.data).result() for n in (usual, 10 * usual)}
            print_table(name, sizes)


if __name__ == "__main__":
    main()
