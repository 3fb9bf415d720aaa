"""The matrix operations that the encoders, samplers and models spend their time in."""

from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

_SMALL_PRODUCT = 1 << 23  # multiplications; below this, setting up a convolution costs too much
_SMALL_IMAGE = 20_480  # numbers; up to here torch keeps a convolution from oneDNN, and is slow
_BAND = 384  # rows of a triangle that are taken together


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return ``rows @ weight.T + bias``.

    Large float32 products on the CPU run as 1x1 convolutions. The arithmetic is the same, but
    torch gives convolutions to oneDNN and matrix products to MKL, which leaves AVX-512 unused
    on AMD processors and so takes twice as long there.
    """
    if _suits_convolution(rows, len(weight)):
        return _convolve(rows, weight, bias, groups=1)
    return functional.linear(rows, weight, bias)


def linear_parts(parts: Iterable[Tensor], weight: Tensor) -> Tensor:
    """Return `linear` of the parts side by side, in their precision, without joining them."""
    start, products = 0, []
    for part in parts:
        columns = slice(start, start := start + part.shape[1])
        products.append(linear(part, weight[:, columns].to(part)))
    return reduce(Tensor.add_, products)


def linear_groups(rows: Tensor, weights: Tensor) -> Tensor:
    """Multiply equal groups of columns, each by its own (outputs, columns) matrix of `weights`.

    The result is (rows, groups, outputs).
    """
    groups, outputs, width = weights.shape
    if _suits_convolution(rows, outputs):
        return _convolve(rows, weights.flatten(0, 1), None, groups).view(-1, groups, outputs)
    return (rows.reshape(-1, groups, width).transpose(0, 1) @ weights.mT).transpose(0, 1)


def _suits_convolution(rows: Tensor, outputs: int) -> bool:
    large = rows.numel() > _SMALL_IMAGE and rows.numel() * outputs >= _SMALL_PRODUCT
    return large and rows.is_cpu and rows.dtype == torch.float32


def _convolve(rows: Tensor, weight: Tensor, bias: Tensor | None, groups: int) -> Tensor:
    image = rows.reshape(1, -1, 1, rows.shape[-1]).contiguous().permute(0, 3, 1, 2)  # channels last
    # Dilating a 1x1 kernel changes nothing, but without it torch avoids oneDNN on a single thread.
    product = functional.conv2d(image, weight[..., None, None], bias, dilation=2, groups=groups)
    return product.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], len(weight))


def linear_lower(rows: Tensor, lower: Tensor) -> Tensor:
    """Return ``rows @ lower.T`` in the rows' precision, skipping the zeros of a triangle."""
    if len(lower) <= 2 * _BAND:
        return linear(rows, lower.to(rows))
    bands = [lower[stop - _BAND : stop, :stop] for stop in _band_ends(len(lower))]
    return torch.cat([linear(rows[:, : band.shape[1]], band.to(rows)) for band in bands], dim=1)


def add_lower_product(total: Tensor, left: Tensor, right: Tensor) -> None:
    """Add the lower triangle of ``left.T @ right``, which is all that `cholesky` reads."""
    for stop in _band_ends(len(total)):
        band = slice(stop - _BAND, stop)
        total[band, :stop].addmm_(left[:, band].T, right[:, :stop])


def _band_ends(size: int) -> range:
    return range(_BAND, size + _BAND, _BAND)


def keep_freed_memory() -> None:
    """Spare loops over blocks from faulting their temporaries in again and again.

    glibc returns freed memory to the system beyond twice the largest allocation yet freed, up to
    32 MB. This one is never touched, and so costs nothing.
    """
    torch.empty(30_000_000, dtype=torch.uint8, device="cpu")


def scratch(values: Tensor) -> Tensor:
    """Return `values` to overwrite, which spares the cache, or a copy if autograd needs them."""
    return values.clone() if values.requires_grad else values


def identity(like: Tensor) -> Tensor:
    return torch.eye(len(like), dtype=like.dtype, device=like.device)


def invert_lower(root: Tensor) -> Tensor:
    """Invert a lower triangular matrix."""
    if len(root) <= 2 * _BAND:
        return torch.linalg.solve_triangular(root, identity(root), upper=False).contiguous()
    half = len(root) // 2
    top, bottom = invert_lower(root[:half, :half]), invert_lower(root[half:, half:])
    inverse = torch.block_diag(top, bottom)
    inverse[half:, :half] = -linear_lower(top.T @ root[half:, :half].T, bottom).T
    return inverse


def cholesky(matrix: Tensor, *, jitter: float | None = None) -> Tensor:
    """Factor a positive semidefinite matrix from its lower triangle, which may be overwritten.

    The diagonal is raised if rounding needs it.
    `jitter` is the first amount to try, by default the rounding error of the largest entry.
    """
    size = len(matrix)
    if matrix.is_cpu and size in (256, 512, 1024):  # such rows share cache lines: twice as slow
        matrix = torch.block_diag(matrix, identity(matrix[:8]) * matrix[0, 0])
    for attempt in range(10):
        upper, failed = torch.linalg.cholesky_ex(matrix.T, upper=True)  # LAPACK's own layout
        if not failed:
            return upper.T[:size, :size].contiguous()
        jitter = jitter or max(1e-15 * float(matrix.diagonal().max()), 1e-300)
        matrix.diagonal().add_(jitter * 10**attempt)
    raise ValueError("the kernel is not positive semidefinite on these rows")
