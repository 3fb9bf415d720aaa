"""Pure functions from probability draws (draws, rows, classes) to scores (rows,).

A higher score means: ask first. Entropies are in nats.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.floating[Any]]
type Score = Callable[[Floats], ArrayLike]


def expected_entropy(draws: ArrayLike) -> Floats:
    """E H(p): how unsure a typical draw is.

    >>> expected_entropy([[[1, 0], [0.5, 0.5]], [[0, 1], [0.5, 0.5]]]).round(3).tolist()
    [0.0, 0.693]
    """
    return _entropy(_as_draws(draws)).mean(0)


def epistemic(draws: ArrayLike) -> Floats:
    """H(E p) - E H(p): how far the draws disagree, or what a label would tell about the model.

    >>> epistemic([[[1, 0], [0.5, 0.5]], [[0, 1], [0.5, 0.5]]]).round(3).tolist()
    [0.693, 0.0]
    """
    proba = _as_draws(draws)
    return np.maximum(_entropy(proba.mean(0)) - expected_entropy(proba), 0)


def max_prob(draws: ArrayLike) -> Floats:
    """1 - max E p: the chance that the most probable class is wrong.

    >>> max_prob([[[1, 0], [0.5, 0.5]], [[0.5, 0.5], [0.5, 0.5]]]).tolist()
    [0.25, 0.5]
    """
    return 1 - _as_draws(draws).mean(0).max(1)


def doubt(proba: Floats) -> Floats:
    """One minus the margin between the two most probable classes, of (rows, classes)."""
    ordered = np.partition(proba, -2, axis=1)
    return 1 - ordered[:, -1] + ordered[:, -2]


def checked(score: Score, draws: Floats) -> Floats:
    """Call a score that a user may have written."""
    name, expected = getattr(score, "__name__", repr(score)), (draws.shape[1],)
    scores = np.asarray(score(draws), dtype=np.float64)
    if scores.shape != expected:
        raise ValueError(
            f"the strategy {name} must return one score for each row, shape {expected}, "
            f"not {scores.shape}"
        )
    if np.isnan(scores).any():
        raise ValueError(f"the strategy {name} returned NaN")
    return scores


def _as_draws(draws: ArrayLike) -> Floats:
    proba = np.asarray(draws)
    if proba.ndim != 3 or len(proba) == 0:
        raise ValueError(f"draws must have shape (draws, rows, classes), not {proba.shape}")
    return proba.astype(np.result_type(proba, np.float32), copy=False)


def _entropy(proba: Floats) -> Floats:
    logarithms = np.log(np.maximum(proba, np.finfo(proba.dtype).tiny))
    return 0 - np.einsum("...c,...c->...", proba, logarithms)
