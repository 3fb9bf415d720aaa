"""Replaying the loop on labelled data, with the labels hidden behind an oracle."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from tqdm.auto import tqdm

from activegp.acquisition.scan import Positions
from activegp.acquisition.strategies import Strategy
from activegp.loop.history import HeldOut, Quality, Round
from activegp.loop.learner import ActiveLearner
from activegp.loop.pool import Pool
from activegp.loop.splitting import Examples, Split
from activegp.models.classifier import Classifier


class Run(NamedTuple):
    strategy: str
    seed: int
    history: list[Round]
    picks: list[list[int]]  # for each round, the rows bought, by their numbers in the source


@dataclass
class Results:
    runs: list[Run] = field(default_factory=list)
    all_labels: list[Quality] = field(default_factory=list)  # for each seed

    @property
    def strategies(self) -> list[str]:
        return list(dict.fromkeys(run.strategy for run in self.runs))

    def curves(self, strategy: str, measure: str) -> NDArray[np.float64]:
        """Return a field of `Round` as (seeds, rounds), for the rounds that all seeds reached."""
        histories = [run.history for run in self.runs if run.strategy == strategy]
        rounds = zip(*histories, strict=False)
        return np.array([[getattr(entry, measure) for entry in each] for each in rounds], float).T

    def ceiling(self, measure: str) -> float:
        """The mean score of the model that was given every label in the pool."""
        return float(np.mean([getattr(quality, measure) for quality in self.all_labels]))


def simulate(
    splits: list[Split],
    strategies: Mapping[str, Strategy],
    classifier: Classifier,
    *,
    budget: int,
    batch_size: int,
) -> Results:
    """Run each strategy on each split. A split's seed is its place in the list."""
    results = Results()
    for seed, (examples, test) in enumerate(splits):
        pool = Pool(examples.X, clone(classifier).set_params(random_state=seed), seed)
        results.all_labels.append(_with_all_labels(pool, examples, test))
        total = len(strategies) * min(budget, len(pool))
        title = f"Seed {seed + 1} of {len(splits)}"
        with tqdm(desc=title, total=total, unit=" labels", mininterval=1) as progress:
            for name, strategy in strategies.items():
                progress.set_postfix_str(name, refresh=False)
                oracle = _Oracle(examples, progress)
                learner = ActiveLearner(pool, strategy=strategy, random_state=seed)
                history = learner.run(
                    oracle, budget=budget, batch_size=batch_size, test=(test.X, test.y)
                )
                results.runs.append(Run(name, seed, history, oracle.picks))
    return results


def _with_all_labels(pool: Pool, examples: Examples, test: Examples) -> Quality:
    learner = ActiveLearner(pool)
    learner.teach(np.arange(len(pool)), examples.y)
    return HeldOut(learner.classifier_, test.X, test.y).quality(learner.classifier_)


class _Oracle:
    """A simulated learner's only way to a label, or even to the names of the classes."""

    def __init__(self, examples: Examples, progress: Any) -> None:
        self._examples, self._progress = examples, progress
        self.picks: list[list[int]] = []

    def __call__(self, rows: Positions) -> NDArray[Any]:
        self.picks.append(self._examples.rows[rows].tolist())
        self._progress.update(len(rows))
        return self._examples.y[rows]
