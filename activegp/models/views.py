"""Further views of embeddings, which show the GP how the unlabelled rows lie.

Each is fitted on a reference sample of centred rows, and gives rows of unit length.
"""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from activegp._linalg import linear
from activegp.models.features import BLOCK_ROWS, principal_axes

_LEADING_AXES = 64
_NEIGHBOURS = 20
_ROWS_PER_NEIGHBOUR = 40  # among fewer rows, the nearest are not near
_NEARNESS = 10  # a neighbour's weight is the exponential of this times its cosine
_SAME_ROW = 1 - 1e-5  # a cosine that only a row's own vector reaches
SAME_TEXT = 1 - 3e-3  # likewise, where another processor may encode it in another precision


@dataclass(frozen=True, eq=False, repr=False)
class Leading:
    """The principal components, each stretched by its own spread.

    Classes tend to differ along the directions in which a pool varies most.
    """

    axes: Tensor

    @classmethod
    def fit(cls, reference: Tensor, seed: int) -> Self:
        axes = principal_axes(reference, _LEADING_AXES, seed)
        return cls(axes * linear(reference, axes).norm(dim=0)[:, None])

    def __call__(self, rows: Tensor) -> Tensor:
        return normalize(linear(rows, self.axes))


@dataclass(frozen=True, eq=False, repr=False)
class Neighbourhood:
    """The weighted mean of the nearest reference rows, found exactly. A row is never its own."""

    reference: Tensor  # of unit length
    centre: Tensor
    same: float = _SAME_ROW  # which format 1 did not store

    @classmethod
    def fit(cls, reference: Tensor, same: float = _SAME_ROW) -> Self:
        view = cls(normalize(reference), reference.new_zeros(reference.shape[1]), same)
        spread = reference[:: -(-len(reference) // BLOCK_ROWS)]
        return replace(view, centre=view._mean(spread).mean(0))

    def __call__(self, rows: Tensor) -> Tensor:
        return normalize(self._mean(rows) - self.centre)

    def _mean(self, rows: Tensor) -> Tensor:
        count = min(_NEIGHBOURS, len(self.reference) // _ROWS_PER_NEIGHBOUR)
        if count == 0:
            return torch.zeros_like(rows)
        # Small blocks of cosines stay in the cache while they are searched.
        found = (
            linear(part, self.reference).topk(count + 1) for part in normalize(rows).split(256)
        )
        cosines, nearest = map(torch.cat, zip(*found, strict=True))
        own = cosines[:, :1] > self.same
        cosines, nearest = (
            torch.where(own, part[:, 1:], part[:, :-1]) for part in (cosines, nearest)
        )
        weights = (_NEARNESS * cosines).softmax(1)
        return embedding_bag(nearest, self.reference, mode="sum", per_sample_weights=weights)
