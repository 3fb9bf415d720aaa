"""Choosing inducing points by pivoted Cholesky, in memory that does not grow with the data."""

from collections.abc import Sequence

import torch
from torch import Tensor

from activegp._linalg import identity
from activegp.samplers.inducing import InducingBasis
from activegp.samplers.inputs import Rows
from activegp.samplers.kernels import Kernel

_PANEL = 256  # columns of a factor that are subtracted from the matrix in one product
_CANDIDATES_PER_PIVOT = 4
_MAX_HOST_ROWS = 1024  # of a GPU's matrix that is pivoted on the CPU


def select_basis(
    kernel: Kernel,
    X: Rows,
    chunks: Sequence[Tensor],
    tolerance: Tensor,
    *,
    limit: int,
    rationed: bool = False,
) -> InducingBasis:
    """Choose up to `limit` rows of `X`, from one chunk of their positions at a time.

    A row is left out once the chosen points explain all but its `tolerance` of its variance. If
    `rationed`, half of the limit is shared among the chunks, so that the last are heard too.
    """
    points = X[:0].double()
    basis = InducingBasis.at(kernel, points, points[:, 0])
    for index, chunk in enumerate(chunks):
        allowed = left = limit - len(basis)
        if rationed:
            allowed = max(left - limit // 2, -(-left // (len(chunks) - index)))
        if allowed > 0:
            basis = _extended(basis, kernel, X[chunk].double(), tolerance[chunk], allowed)
    return basis


def _extended(
    basis: InducingBasis, kernel: Kernel, rows: Tensor, tolerance: Tensor, limit: int
) -> InducingBasis:
    known = basis(rows)
    variance = kernel.diagonal(rows)
    tolerance = torch.maximum(tolerance, 1e-12 * variance).clamp_min(1e-300)  # above rounding
    excess = (variance - known.square().sum(1)) / tolerance
    wanted = int((excess > 1).sum())
    if wanted == 0:
        return basis
    if len(basis):  # the worst explained are enough to choose from
        wanted = min(wanted, max(_PANEL, _CANDIDATES_PER_PIVOT * limit))
    candidates = excess.topk(wanted).indices.sort().values
    rows, known, unit = rows[candidates], known[candidates], tolerance[candidates, None].sqrt()
    residual = kernel.against(rows)(rows).addmm_(known, known.T, alpha=-1)
    kept, corner = _pivoted_cholesky(residual.div_(unit).div_(unit.T), limit)
    root = torch.block_diag(basis.root, corner * unit[kept])
    root[len(basis) :, : len(basis)] = known[kept]
    points = torch.cat([basis.points, rows[kept]])
    return InducingBasis(points, torch.zeros_like(points[:, 0]), root, kernel.against(points))


def _pivoted_cholesky(matrix: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Return the pivots above 1, and the Cholesky factor on them. Overwrites `matrix`."""
    size = len(matrix)
    # Where every row is needed, the order does not matter.
    if size <= limit and torch.linalg.cholesky_ex(matrix - identity(matrix)).info == 0:
        return torch.arange(size, device=matrix.device), torch.linalg.cholesky(matrix)
    if not matrix.is_cpu and size <= _MAX_HOST_ROWS:  # one transfer instead of a wait at each pivot
        kept, root = _factor_greedily(matrix.cpu(), limit)
        return kept.to(matrix.device), root.to(matrix.device)
    return _factor_greedily(matrix, limit)


def _factor_greedily(matrix: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    size = len(matrix)
    columns = matrix.new_zeros(min(size, limit), size)
    remaining = matrix.diagonal().clone()
    pivots: list[int] = []
    for step, column in enumerate(columns):
        pivot = int(remaining.argmax())
        variance = float(remaining[pivot])
        if variance <= 1:
            break
        panel = columns[max(0, step - 1) // _PANEL * _PANEL : step]
        torch.addmv(matrix[pivot], panel.T, panel[:, pivot], alpha=-1, out=column)
        if len(panel) == _PANEL:
            matrix.addmm_(panel.T, panel, alpha=-1)
        column[pivot] = variance
        column /= variance**0.5
        remaining.addcmul_(column, column, value=-1)
        pivots.append(pivot)
    kept = torch.tensor(pivots, dtype=torch.long, device=matrix.device)
    return kept, columns[: len(kept), kept].T.tril()
