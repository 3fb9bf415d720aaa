"""Measure how often the estimate's 90% intervals hold the truth. Finished runs are reused.

From the repository's root: python -m benchmarks.coverage [STUDY ...] --data DIRECTORY
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from activegp import ActiveLearner
from activegp.loop.credible_intervals import draw_rates, summarize_ratio
from activegp.loop.estimate import Interval
from activegp.loop.history import HeldOut
from activegp.loop.log import Asked
from activegp.loop.splitting import Examples
from benchmarks.labels.sets import Shelf

# The estimator was developed on other sets.
SETS = (
    "politeness",
    "tweeteval_sentiment",
    "implicit-hate",
    "climate-stance",
    "clinc150",
    "unfair_tos_en",
    "tab_phoneme",
    "tab_spambase",
)

_MAX_SET_ROWS = 5000
_MIN_TEST_ROWS = 1000
_MIN_BATCH_SIZE = 25
_ADDED_FRACTION = 0.3
_FIRST_SEED = 2000

type Selector = Callable[[Examples, np.random.Generator], np.ndarray]


def select_random_rows(examples: Examples, rng: np.random.Generator) -> np.ndarray:
    return rng.random(len(examples)) < _ADDED_FRACTION


def select_shifted_rows(examples: Examples, rng: np.random.Generator) -> np.ndarray:
    """Select the longest texts, or the rows with the highest values in a random column."""
    X = examples.X
    values = [len(text) for text in X] if examples.are_texts else X[:, rng.integers(X.shape[1])]
    return pd.Series(values).rank(method="first", pct=True).to_numpy() > 1 - _ADDED_FRACTION


def select_unseen_classes(examples: Examples, rng: np.random.Generator) -> np.ndarray:
    """Select every row of some classes, leaving at least two classes."""
    classes = rng.permutation(np.unique(examples.y))
    count = min(round(_ADDED_FRACTION * len(classes)), len(classes) - 2)
    return np.isin(examples.y, classes[:count])


@dataclass(frozen=True)
class Study:
    """With `select_added_rows`, those rows join the pool at the first of `label_counts`."""

    pool_size: int
    label_counts: tuple[int, ...]
    select_added_rows: Selector | None = None


_STAGES_AFTER_ADDING = 150, 175, 250, 400, 540
STUDIES = {
    "small": Study(600, (50, 100, 200, 300, 420, 540)),
    "large": Study(2500, (525, 750, 1000)),
    "add-same": Study(600, _STAGES_AFTER_ADDING, select_random_rows),
    "add-shifted": Study(600, _STAGES_AFTER_ADDING, select_shifted_rows),
    "add-classes": Study(600, _STAGES_AFTER_ADDING, select_unseen_classes),
}


def run_study(study: Study, examples: Examples, seed: int) -> list[dict]:
    """Return a record for each interval at each stage, or none if the set does not suit."""
    rng = np.random.default_rng(seed)
    examples = examples[rng.permutation(len(examples))]
    pool, test = examples[: study.pool_size], examples[study.pool_size :]
    if len(test) < _MIN_TEST_ROWS:
        return []
    events = ()
    if study.select_added_rows:
        is_added = study.select_added_rows(pool, rng)
        if not is_added.any():
            return []
        pool = pool[np.argsort(is_added, kind="stable")]
        learner = ActiveLearner(pool.X[: np.count_nonzero(~is_added)], random_state=seed)
        label_until(learner, pool.y, study.label_counts[0])
        events = learner.log_
    learner = ActiveLearner(pool.X, random_state=seed)
    learner.record(events)
    held_out, records = HeldOut(learner._pool.prepared.classifier, test.X, test.y), []
    for label_count in study.label_counts:
        label_until(learner, pool.y, label_count)
        for quantity, truth, interval in measure_intervals(learner, pool.y, held_out):
            if interval.is_defined:
                record = {"labels": label_count, "quantity": quantity, "truth": float(truth)}
                records.append(record | interval._asdict())
    return records


def label_until(learner: ActiveLearner, y: np.ndarray, label_count: int) -> None:
    """Label batches of 25 rows, or of half the labels so far if that is more."""
    while (count := len(learner.labels_)) < label_count:
        rows = learner.query(min(label_count - count, max(_MIN_BATCH_SIZE, count // 2)))
        learner.teach(rows, y[rows])


def measure_intervals(
    learner: ActiveLearner, y: np.ndarray, held_out: HeldOut
) -> Iterator[tuple[str, float, Interval]]:
    """Yield each quantity's name, its true value and its estimate."""
    estimate, rows = learner.estimate(), learner.unlabelled_
    fit = learner._retuner.fitted(learner._log)  # has the pool's inputs, which saves encoding it
    proba = fit.model.proba(fit.inputs[rows])
    is_correct = learner.classes_[proba.argmax(1)] == y[rows]
    yield "new rows", held_out.quality(fit.classifier).accuracy, estimate.new_rows
    yield "unlabelled rows", is_correct.mean(), estimate.unlabelled_rows
    yield "Des Raj", is_correct.mean(), estimate_by_des_raj(learner, proba)
    for label, share in estimate.share.items():
        yield "share", np.mean(y == label), share
        if label in y[rows]:
            yield "recall", is_correct[y[rows] == label].mean(), estimate.recall[label]


def estimate_by_des_raj(learner: ActiveLearner, proba: np.ndarray) -> Interval:
    """Return the design-based baseline for the accuracy on the rows that have `proba`.

    A row's residual is its error minus the model's expected error. Each audit row's residual over
    its draw probability estimates the total over the rows that were untouched at the time.
    Subtracting the rows labelled since leaves the unlabelled ones. The draws are combined by
    inverse variance.
    """
    asks = [event for event in learner.log_ if isinstance(event, Asked)]
    rows, fit = [ask.row for ask in asks], learner._retuner.fitted(learner._log)
    class_indices = learner.classes_.searchsorted(pd.Series(learner.labels_)[rows].to_numpy())
    left_out = fit.model.left_out(fit.inputs[rows], class_indices).softmax(1).numpy()
    residuals = left_out.max(1) - (left_out.argmax(1) == class_indices)
    is_audit = np.array([ask.reason == "audit" for ask in asks])
    probabilities = np.array([ask.probability for ask in asks if ask.reason == "audit"])
    totals = residuals[is_audit] / probabilities - residuals[::-1].cumsum()[::-1][is_audit]
    weights = np.square(len(proba) * probabilities)
    accuracy = np.clip(proba.max(1).mean() - np.average(totals, weights=weights) / len(proba), 0, 1)
    rng = np.random.default_rng(0)
    rates = draw_rates(weights.sum() * accuracy, weights.sum() * (1 - accuracy), rng)
    counts = np.append(accuracy * len(proba), rng.binomial(len(proba), rates))
    return summarize_ratio(counts, len(proba))


def summarize_records(records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return each quantity's coverage, mean width and mean absolute error, in percent.

    Each run weighs the same, however many classes it has.
    """
    is_covered = records.truth.between(records.low - 1e-9, records.high + 1e-9)
    measures = {
        "coverage": is_covered,
        "width": records.high - records.low,
        "error": (records.value - records.truth).abs(),
    }
    stages = records.assign(**measures).groupby(["study", "labels", "set", "seed", "quantity"])
    groups = (100 * stages[list(measures)].mean()).groupby([*keys, "quantity"])
    return groups.mean().assign(count=groups.size())


def main() -> None:
    options = _parse_options()
    shelf = Shelf(options.data, _MAX_SET_ROWS, 0)

    @cache
    def load_examples(name: str) -> Examples:
        examples = shelf.examples(name)
        return examples[np.random.default_rng(0).permutation(len(examples))[:_MAX_SET_ROWS]]

    options.out.mkdir(parents=True, exist_ok=True)
    seeds, tables = range(_FIRST_SEED, _FIRST_SEED + options.seeds), []
    for seed, study, name in product(seeds, options.studies or STUDIES, options.sets):
        path = options.out / f"{study}-{name}-{seed}.json"
        if not path.exists():
            path.write_text(json.dumps(run_study(STUDIES[study], load_examples(name), seed)))
        if records := json.loads(path.read_text()):
            tables.append(pd.DataFrame(records).assign(study=study, set=name, seed=seed))
    for keys in (["study", "labels"], ["set"]):
        print(summarize_records(pd.concat(tables), keys).to_string(float_format="%.1f"))


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.coverage", description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"of {', '.join(STUDIES)}")
    parser.add_argument("--data", type=Path, help="holds NAME.csv for sets without an address")
    parser.add_argument("--sets", nargs="+", metavar="NAME", default=SETS)
    parser.add_argument("--seeds", type=int, default=10, help="runs per set (default: 10)")
    parser.add_argument("--out", type=Path, default=Path("runs", "coverage"))
    options = parser.parse_args()
    if unknown := set(options.studies) - set(STUDIES):
        parser.error(f"unknown study {unknown.pop()!r}; choose from {', '.join(STUDIES)}")
    return options


if __name__ == "__main__":
    main()
