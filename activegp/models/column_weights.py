"""How much each column of a matrix contributes to each view of it.

Every weight is a continuous function of the values, and a view is omitted only at weight zero. So
adding a column, or a few nonzero values, cannot make the accuracy jump. The weights only centre
the prior: the marginal likelihood adjusts them.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from activegp.models.features import BLOCK_ROWS, sample_rows
from activegp.models.matrices import Floats, Matrix, to_dense

# Each pair gives the values at which a weight is 0 and 1.
_DENSE_RANGE = 0.25, 0.5  # of a column's nonzero fraction
_NON_NORMAL_RANGE = 0.025, 0.04  # of 1 - the Shapiro-Francia statistic; uniform values give 0.045
_EMBEDDING_RANGE = 16, 64  # of the number of embedding coordinates
_NORMAL_QUANTILES_RANGE = 256, 128  # of the number of columns
_ALL_QUANTILES_RANGE = 1024, 512  # likewise
_SPARSE_TREND_RANGE = 0.6, 0.8  # of the LSA view's weight

_FULL_WEIGHT_FRACTION = 0.25  # so the indicators of one categorical variable weigh 4 in total
_MAX_SPARSE_VALUE_COLUMNS = 1024
_LSA_GAIN = 4  # on the weight that rare columns lose in the values
_MAX_NORMAL_QUANTILE_WEIGHT = 12  # of all normal columns together
_NON_NORMAL_COORDINATE = 0.25  # what a non-normal column counts as an embedding coordinate
_DEAD_COORDINATE = 1e-6  # of the median spread; MiniLM has three such, and one is skewed
_SAMPLING_ERROR = 8  # over the row count: an upper bound on the statistic's deficit if normal


class ColumnWeights(NamedTuple):
    """Each array has a weight in [0, 1] for each column; each float, for a whole view."""

    values: Floats  # falls for rare columns, which standardizing would otherwise amplify
    quantiles: Floats
    lsa: Floats
    quantile_weight: float
    lsa_weight: float
    embedding_weight: float

    @classmethod
    def compute(cls, reference: Matrix, seed: int) -> Self:
        fractions = _compute_nonzero_fractions(reference)
        min_fraction = min(_FULL_WEIGHT_FRACTION, fractions.sum() / _MAX_SPARSE_VALUE_COLUMNS)
        values = _ramp(fractions - min_fraction, 0, _FULL_WEIGHT_FRACTION)
        if not fractions.any():  # the kernel needs an input, even a constant one
            values[0] = 1
        density = _ramp(fractions, *_DENSE_RANGE)
        lsa = (1 - density) * (fractions > 0)
        omitted = _LSA_GAIN * (1 - values) @ np.minimum(lsa, fractions / _FULL_WEIGHT_FRACTION)

        sample = reference[sample_rows(reference.shape[0], BLOCK_ROWS, seed)]
        non_normal = np.zeros_like(values)
        if values.any():
            non_normal[values > 0] = _measure_non_normality(to_dense(sample[:, values > 0]))
        quantiles, quantile_weight = _compute_quantile_weights(values, non_normal)
        lsa_weight = float(omitted / (omitted + values.sum()))
        coordinate_count = density @ (1 - (1 - _NON_NORMAL_COORDINATE) * non_normal)
        return cls(
            values,
            quantiles,
            lsa,
            quantile_weight=(1 - lsa_weight) * quantile_weight,
            lsa_weight=lsa_weight,
            embedding_weight=float(_ramp(coordinate_count, *_EMBEDDING_RANGE)),
        )

    @property
    def trend_weight(self) -> float:
        """Classes lie around centroids in embeddings and word counts, but not in tables."""
        return max(self.embedding_weight, float(_ramp(self.lsa_weight, *_SPARSE_TREND_RANGE)))


def is_varying(low: Floats, high: Floats) -> NDArray[np.bool_]:
    """Return which columns with these minima and maxima vary by more than rounding."""
    return high - low > 1e-14 * np.abs(high)


def _compute_nonzero_fractions(matrix: Matrix) -> Floats:
    """A constant column counts as all zero."""
    low, high = (to_dense(extreme).ravel() for extreme in (matrix.min(0), matrix.max(0)))
    return np.asarray((matrix != 0).sum(0)).ravel() / matrix.shape[0] * is_varying(low, high)


def _compute_quantile_weights(values: Floats, non_normal: Floats) -> tuple[Floats, float]:
    """Return the weights of the columns within the quantile view, and that of the view.

    The quantiles of many normal columns add little to their values, and double the cost. Until
    they have faded out, they must not dilute the few table columns beside an embedding.
    """
    normal_weight = _ramp(values.sum(), *_NORMAL_QUANTILES_RANGE)
    relevance = values * np.maximum(non_normal, normal_weight)
    view_weight = relevance.max() * _ramp(np.count_nonzero(relevance), *_ALL_QUANTILES_RANGE)
    normal_count = max(values @ (1 - non_normal), _MAX_NORMAL_QUANTILE_WEIGHT)
    normal_weight *= _MAX_NORMAL_QUANTILE_WEIGHT / normal_count
    return values * np.maximum(non_normal, normal_weight), float(view_weight)


def _measure_non_normality(columns: Floats) -> Floats:
    """Return 0 for columns that may be normal, up to 1 for skewed, bounded or discrete ones."""
    row_count = len(columns)
    ordered = np.sort(columns, axis=0)
    ordered -= ordered.mean(0)
    peaks = np.abs(ordered).max(0)
    ordered /= peaks.clip(1e-300)  # keeps the squares finite at any scale
    scores = ndtri((np.arange(row_count) + 0.625) / (row_count + 0.25))
    statistic = (scores @ ordered) ** 2 / ((ordered**2).sum(0) * (scores @ scores)).clip(1e-300)
    is_live = peaks > _DEAD_COORDINATE * np.median(peaks)
    return is_live * _ramp(1 - statistic - _SAMPLING_ERROR / row_count, *_NON_NORMAL_RANGE)


def _ramp(values: ArrayLike, zero_at: float, one_at: float) -> Floats:
    return np.clip((np.asarray(values) - zero_at) / (one_at - zero_at), 0, 1)
