"""The GP's inputs for vectors: the views that the columns' content calls for, side by side."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from activegp.models.column_weights import ColumnWeights
from activegp.models.features import BLOCK_ROWS, Component
from activegp.models.matrices import Matrix
from activegp.models.vector_views import (
    EmbeddingViews,
    LSAView,
    QuantileView,
    ValueView,
    select_columns,
)
from activegp.samplers.profiles import RBF, Matern

_MAX_FLOAT64_WIDTH = 256  # wider inputs are stored in float32, to halve their memory


@dataclass(frozen=True, eq=False, repr=False)
class VectorFeatures:
    """Quantiles under a Matérn-1/2 kernel, plus the other views under one RBF kernel.

    Each column of the quantiles and the values has its own lengthscale.
    """

    columns: NDArray[np.intp]  # those in use; the views' columns index these
    view_weights: tuple[float, ...]  # each RBF group's fraction of the squared length
    quantiles: QuantileView | None = None
    values: ValueView | None = None
    embedding: EmbeddingViews | None = None  # of `values`
    lsa: LSAView | None = None
    quantile_weight: float = 1.0
    trend_weight: float = 0.0

    @classmethod
    def fit(cls, reference: Matrix, columns: NDArray[np.intp], seed: int) -> Self:
        """Fit on some `columns` of a reference sample, dense or sparse. No labels are involved."""
        reference = select_columns(reference, columns)
        weights = ColumnWeights.compute(reference, seed)
        quantiles = values = embedding = lsa = None
        view_weights = []
        if weights.quantile_weight:
            quantiles = QuantileView.fit(reference, weights.quantiles)
        if weights.values.any():
            values = ValueView.fit(reference, weights.values)
            view_weights += [1 - weights.lsa_weight]
            if weights.embedding_weight:
                embedding = EmbeddingViews.fit(values(reference), seed)
                view_weights += [view_weights[0] * weights.embedding_weight] * 2
        if weights.lsa_weight:
            lsa = LSAView.fit(reference, weights.lsa, seed)
            view_weights += [weights.lsa_weight]
        fractions = tuple(weight / sum(view_weights) for weight in view_weights)
        views = quantiles, values, embedding, lsa
        return cls(columns, fractions, *views, weights.quantile_weight, weights.trend_weight)

    @property
    def tabular(self) -> bool:
        """Whether equal rows may differ in class."""
        return self.embedding is None

    @property
    def layout(self) -> tuple[Component, ...]:
        groups = [len(self.values.columns)] if self.values else []
        if self.embedding:
            groups += [len(self.embedding.leading.axes), len(self.embedding.axes)]
        if self.lsa:
            groups += [self.lsa.axes.shape[1]]
        smooth = Component(RBF(), tuple(groups), has_ard=self.values is not None)
        if not self.quantiles:
            return (smooth,)
        width = len(self.quantiles.columns)
        return Component(Matern(0.5), (width,), has_ard=True, weight=self.quantile_weight), smooth

    def transform(self, X: Matrix) -> Tensor:
        width = sum(sum(component.groups) for component in self.layout)
        is_float32 = X.dtype == np.float32 or width > _MAX_FLOAT64_WIDTH
        inputs = np.empty((X.shape[0], width), np.float32 if is_float32 else np.float64)
        for start in range(0, len(inputs), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            np.concatenate(self._compute_views(self.used(X[rows])), axis=1, out=inputs[rows])
        return torch.from_numpy(inputs)

    def used(self, X: Matrix) -> Matrix:
        return select_columns(X, self.columns)

    def _compute_views(self, block: Matrix) -> list[NDArray[Any]]:
        views: list[NDArray[Any]] = [self.values(block)] if self.values else []
        if self.embedding:
            views += self.embedding(views[0])
        if self.lsa:
            views += [self.lsa(block)]
        for view, weight in zip(views, self.view_weights, strict=True):
            view *= weight**0.5
        return [self.quantiles(block), *views] if self.quantiles else views
