"""How many labels a strategy needs to do as well as random labelling."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from activegp.loop.simulation import Results


def labels_to_match_random(results: Results, strategy: str, measure: str) -> float | None:
    """Return where the strategy's mean curve reaches random's final score, if it does."""
    random, curve = (results.curves(name, measure).mean(0) for name in ("random", strategy))
    if np.isnan(random).any() or np.isnan(curve).any():
        return None
    target = isotonic_regression(random).x[-1]
    return labels_to_reach(results.curves(strategy, "labels").mean(0), curve, target)


def labels_to_reach(
    labels: NDArray[np.float64], scores: NDArray[np.float64], target: float
) -> float | None:
    """Interpolate between rounds, on a curve made monotone so that one lucky round does not count.

    >>> labels_to_reach(np.array([10, 20, 30]), np.array([0.5, 0.75, 1.0]), 0.875)
    25.0
    """
    smooth = isotonic_regression(scores).x
    after = int(np.searchsorted(smooth, target))
    if after == len(smooth):
        return None
    around = slice(max(0, after - 1), after + 1)
    return float(np.interp(target, smooth[around], labels[around]))
