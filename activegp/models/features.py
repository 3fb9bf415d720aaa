"""What a map from users' data to the GP's inputs provides, and what such maps share."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from activegp._linalg import linear
from activegp.samplers.profiles import Profile

REFERENCE_ROWS = 20_000  # the most rows that a map is fitted on
BLOCK_ROWS = 2048


class Component(NamedTuple):
    """One term of the kernel. Components take the columns of the inputs in turn.

    Inputs are scaled so that each component's rows have a mean square length near one.
    """

    profile: Profile  # RBF or Matérn-1/2
    groups: tuple[int, ...]  # the widths of the groups of columns that share a lengthscale
    has_ard: bool = False  # whether each column of the first group has its own lengthscale too
    weight: float = 1.0  # of its prior variance, relative to the other components'

    @property
    def ard_width(self) -> int:
        return self.groups[0] if self.has_ard else 0


def sample_rows(count: int, limit: int, seed: int) -> NDArray[np.intp]:
    """Return all of `count` positions, or `limit` of them at random, in order."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, limit, replace=False))


def sample_distinct(originals: NDArray[np.intp], limit: int, seed: int) -> NDArray[np.intp]:
    """As `sample_rows`, among the rows that are their own originals."""
    distinct = np.flatnonzero(originals == np.arange(len(originals)))
    return distinct[sample_rows(len(distinct), limit, seed)]


def class_means(rows: Tensor, codes: NDArray[np.intp]) -> Tensor:
    """Return the mean row of each class. Every class from 0 up must have one."""
    index = torch.from_numpy(codes).long()
    counts = index.bincount()[:, None]
    return rows.new_zeros(len(counts), rows.shape[1]).index_add_(0, index, rows) / counts


def principal_axes(matrix: Tensor | sparse.csr_array, count: int, seed: int) -> Tensor:
    """Return up to `count` leading right singular vectors, as rows."""
    transposed = matrix.T.contiguous() if isinstance(matrix, Tensor) else matrix.T.tocsr()
    size = min(count + 16, *matrix.shape)
    precision = matrix.dtype if isinstance(matrix, Tensor) else torch.from_numpy(matrix.data).dtype
    generator = torch.Generator().manual_seed(seed)
    sketch = torch.randn(matrix.shape[0], size, generator=generator, dtype=precision)
    for _ in range(4):  # subspace iteration
        axes = torch.linalg.qr(product(transposed, sketch)).Q
        sketch = product(matrix, axes)
    _, strengths, rotation = torch.linalg.svd(sketch, full_matrices=False)
    rank = max(1, int((strengths > 1e-4 * strengths[0]).sum()))
    return (rotation @ axes.T)[: min(count, rank)].contiguous()


def product(matrix: Tensor | sparse.csr_array, dense: Tensor) -> Tensor:
    """Return ``matrix @ dense``. An embedding bag is torch's quickest sparse product."""
    if isinstance(matrix, Tensor):
        return linear(matrix, dense.T)
    columns, starts = (torch.from_numpy(part).long() for part in (matrix.indices, matrix.indptr))
    weights = torch.from_numpy(matrix.data)
    return embedding_bag(
        columns, dense.contiguous(), starts[:-1], mode="sum", per_sample_weights=weights
    )
