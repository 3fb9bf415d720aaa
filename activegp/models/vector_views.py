"""Views of a matrix's rows. Each has a mean square length near one, in any unit of the columns."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from activegp._linalg import linear
from activegp.models.column_weights import is_varying
from activegp.models.features import principal_axes
from activegp.models.matrices import Floats, Matrix, to_dense
from activegp.models.views import Leading, Neighbourhood

type Knots = tuple[Floats, Floats]

_LSA_AXES = 256
_NEIGHBOURHOOD_AXES = 128
_KNOTS = 256
_FAR = 1e3  # standard deviations; keeps squares within float32


@dataclass(frozen=True, eq=False, repr=False)
class Standardiser:
    """Centres columns, and gives them variances that sum to one. Constant ones become 0."""

    mean: Floats
    scale: Floats

    @classmethod
    def fit(cls, reference: Floats, weights: Floats) -> Self:
        """The variances are proportional to `weights`."""
        mean, low, high = reference.mean(0), reference.min(0), reference.max(0)
        varies = is_varying(low, high)
        # Dividing by the span first keeps the squares finite at any scale.
        span = np.where(varies, high - low, 1)
        deviation = ((reference - mean) / span).std(0) * span * math.sqrt(weights @ varies)
        return cls(mean, np.divide(weights**0.5, deviation, out=np.zeros_like(span), where=varies))

    def __call__(self, values: Floats) -> Floats:
        standard = values - self.mean
        standard *= self.scale
        return standard.clip(-_FAR, _FAR, out=standard)


@dataclass(frozen=True, eq=False, repr=False)
class ValueView:
    """Standardized columns."""

    columns: NDArray[np.intp]
    standardizer: Standardiser

    @classmethod
    def fit(cls, reference: Matrix, weights: Floats) -> Self:
        columns = np.flatnonzero(weights)
        values = to_dense(select_columns(reference, columns))
        return cls(columns, Standardiser.fit(values, weights[columns]))

    def __call__(self, rows: Matrix) -> Floats:
        return self.standardizer(to_dense(select_columns(rows, self.columns)))


@dataclass(frozen=True, eq=False, repr=False)
class QuantileView:
    """Standardized quantiles of columns, which neither skew nor outliers distort."""

    columns: NDArray[np.intp]
    knots: tuple[Knots, ...]
    standardizer: Standardiser

    @classmethod
    def fit(cls, reference: Matrix, weights: Floats) -> Self:
        columns = np.flatnonzero(weights)
        values = to_dense(select_columns(reference, columns))
        knots = tuple(map(_quantile_knots, values.T))
        return cls(columns, knots, Standardiser.fit(_quantiles(values, knots), weights[columns]))

    def __call__(self, rows: Matrix) -> Floats:
        values = to_dense(select_columns(rows, self.columns))
        return self.standardizer(_quantiles(values, self.knots))


@dataclass(frozen=True, eq=False, repr=False)
class EmbeddingViews:
    """The leading directions and the neighbourhood of standardized rows."""

    leading: Leading
    neighbourhood: Neighbourhood
    axes: Tensor  # onto which the neighbourhood is projected

    @classmethod
    def fit(cls, standardized: Floats, seed: int) -> Self:
        rows = torch.from_numpy(standardized).float()
        axes = principal_axes(rows, _NEIGHBOURHOOD_AXES, seed)
        return cls(Leading.fit(rows, seed), Neighbourhood.fit(rows), axes)

    def __call__(self, standardized: Floats) -> list[NDArray[np.float32]]:
        rows = torch.from_numpy(standardized).float()
        return [self.leading(rows).numpy(), linear(self.neighbourhood(rows), self.axes).numpy()]


@dataclass(frozen=True, eq=False, repr=False)
class LSAView:
    """Latent semantic analysis of sparse columns: their leading singular directions, normalized."""

    columns: NDArray[np.intp]
    axes: Floats  # (columns, directions)

    @classmethod
    def fit(cls, reference: Matrix, weights: Floats, seed: int) -> Self:
        columns = np.flatnonzero(weights)
        values = _to_sparse(select_columns(reference, columns))
        scale = weights[columns] / abs(values).max(axis=0).toarray().ravel()
        axes = principal_axes((values * scale).tocsr(), _LSA_AXES, seed)
        return cls(columns, (axes.numpy() * scale).T.copy())

    def __call__(self, rows: Matrix) -> Floats:
        projected = _to_sparse(select_columns(rows, self.columns)) @ self.axes
        return projected / np.linalg.norm(projected, axis=1, keepdims=True).clip(1e-30)


def select_columns(matrix: Matrix, columns: NDArray[np.intp]) -> Matrix:
    """Return the sorted `columns` of `matrix`, without a copy if they are all of them."""
    return matrix if len(columns) == matrix.shape[1] else matrix[:, columns]


def _quantiles(values: Floats, knots: tuple[Knots, ...]) -> Floats:
    pairs = zip(values.T, knots, strict=True)
    return np.column_stack([np.interp(column, *own) for column, own in pairs])


def _quantile_knots(column: Floats) -> Knots:
    """Return values and their quantiles, to interpolate between. Ties take their middle rank."""
    ordered = np.sort(column)
    spaced = ordered[np.linspace(0, len(ordered) - 1, _KNOTS).astype(int)]
    values = np.unique(spaced) if is_varying(ordered[0], ordered[-1]) else ordered[:1]
    ranks = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return values, ranks / (2 * len(ordered))


def _to_sparse(matrix: Matrix) -> sparse.csr_array:
    return sparse.csr_array(matrix.astype(np.float64))
