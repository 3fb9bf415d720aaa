"""Prior means for the GP: what the classes' names and the unlabelled rows suggest.

The GP then models only what a trend leaves unexplained, so labels overrule a trend that is wrong.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import torch
from scipy.optimize import nnls
from torch import Tensor

from activegp._linalg import linear
from activegp.models.evidence import Hyperparameters

_NAME_SHARPNESS = 3.0  # of the softmax that gives rows to names, per standard deviation
_CENTROID_SHARPNESS = 2.0  # likewise, to the centroids of those rows
_NAME_SPREAD = 0.5  # the prior standard deviation of a name trend's size


class Affine(NamedTuple):
    weight: Tensor  # (classes, columns)
    bias: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        return linear(rows, self.weight.to(rows), self.bias.to(rows))

    def times(self, factor: Tensor | float) -> "Affine":
        return Affine((self.weight.T * factor).T, self.bias * factor)

    def plus(self, other: "Affine") -> "Affine":
        return Affine(self.weight + other.weight, self.bias + other.bias)


@dataclass(frozen=True, eq=False, repr=False)
class Trend:
    """A linear function, plus `vote` times a softmax of the nearness to each class's centroid."""

    slope: Affine
    nearness: Affine | None = None
    vote: float = 0.0

    def __call__(self, rows: Tensor) -> Tensor:
        values = self.slope(rows)
        if self.nearness is not None:
            values += self.vote * _votes(self.nearness(rows))
        return values

    @classmethod
    def of_names(cls, directions: Tensor, rows: Tensor) -> Self:
        """Both parts have unit spread over `rows`. A class without a name has a direction of 0."""
        match = _centred(directions, rows)
        match = match.times(1 / match(rows).std(0, correction=0).clamp_min(1e-6))
        nearness = _nearness(rows, (_NAME_SHARPNESS * match(rows)).softmax(1), 1.0)
        nearness = nearness.times(_CENTROID_SHARPNESS / _spread(nearness(rows)))
        slope = _centred(match.weight, rows)
        vote = 1 / _spread(_votes(nearness(rows)))
        return cls(slope.times(1 / _spread(slope(rows))), nearness, vote)

    def weighed(self, fitted: Hyperparameters, inputs: Tensor, targets: Tensor) -> Self:
        """Scale both parts by the evidence of the labels. Names that mean nothing get none."""
        slope = self.slope(inputs)
        parts = torch.stack([slope, self(inputs) - slope, targets.to(slope)], dim=2).double()
        root = fitted.root(inputs)
        whitened = torch.linalg.solve_triangular(root, parts.flatten(1), upper=False).reshape(-1, 3)
        system = torch.cat([whitened, torch.eye(2, 3) / _NAME_SPREAD]).numpy()
        first, second = nnls(system[:, :2], system[:, 2])[0].tolist()
        return replace(self, slope=self.slope.times(first), vote=self.vote * second)


def self_trained(
    base: Trend | None, rows: Tensor, proba: Tensor, targets: Tensor, metric: Tensor, share: float
) -> Trend:
    """Add a `share` of the nearest-centroid rule that best fits guesses for unlabelled rows.

    Centroids of thousands of guessed rows are steadier than a boundary from a few labels. Where
    the classes do not lie around centroids, the rule fits badly and so is small.
    """
    slope = _centred(_nearness(rows, proba, metric).weight, rows)
    values, missing = slope(rows), targets if base is None else targets - base(rows)
    size = (values * missing).sum() / values.square().sum().clamp_min(1e-20)
    slope = slope.times(share * max(0.0, float(size)))
    return Trend(slope) if base is None else replace(base, slope=base.slope.plus(slope))


def _nearness(rows: Tensor, proba: Tensor, metric: Tensor | float) -> Affine:
    """Minus half the squared distance to each class's centroid, less the mean over the classes."""
    centroids = linear(proba.T, rows.T) / proba.sum(0).clamp_min(1e-20)[:, None]
    weight = centroids * metric
    bias = -(weight * centroids).sum(1) / 2
    return Affine(weight - weight.mean(0), bias - bias.mean())


def _centred(weight: Tensor, rows: Tensor) -> Affine:
    """The function with these slopes whose mean is zero, over the classes and over `rows`."""
    weight = weight - weight.mean(0)
    return Affine(weight, -weight @ rows.mean(0))


def _votes(nearness: Tensor) -> Tensor:
    return nearness.softmax(1) - 1 / nearness.shape[1]


def _spread(values: Tensor) -> float:
    return max(float(values.square().mean().sqrt()), 1e-6)
