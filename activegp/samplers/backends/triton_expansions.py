"""One stationary term of a set of functions, packed for the GPU kernels, and its launch."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from activegp.samplers.backends import triton_kernels as kernels
from activegp.samplers.backends.triton_kernels import FactorOperands, PackedMatrix
from activegp.samplers.kernels import Factor, Term
from activegp.samplers.profiles import RBF, Matern, RationalQuadratic
from activegp.samplers.spectrum import Frequencies

_MIN_TILE_SIZE = 16  # of any dimension of a tensor-core product
_PACKING_TILE_ELEMENTS = 2048
_CORRELATION_KINDS = {
    RBF(): kernels.RBF,
    Matern(0.5): kernels.MATERN_12,
    Matern(1.5): kernels.MATERN_32,
    Matern(2.5): kernels.MATERN_52,
}


class Tiling(NamedTuple):
    """The tile sizes and launch options of `accumulate_expansion`."""

    rows: int
    features: int
    functions: int
    width: int  # the most input columns in one product
    warp_count: int
    stage_count: int


def select_tiling(
    term: Term, function_count: int, precision: torch.dtype, *, is_fourier: bool
) -> Tiling:
    """Return tiles that are sized for the registers and the shared memory of an H100."""
    is_product = len(term.factors) > 1  # each factor's tiles take shared memory
    stage_count = 1 if is_product else 2
    if precision == torch.float64:
        return Tiling(64, 32, _fit_tile_size(function_count, 64), 16, 4, stage_count)
    width = 32 if is_product else 64
    # Rows that fit one tile stay loaded. Wider rows are read again for each tile of features.
    is_wide = any(len(factor.lengthscale) > width for factor in term.factors)
    features = 32 if is_fourier and not is_wide else 64
    return Tiling(128, features, _fit_tile_size(function_count, 128), width, 8, stage_count)


@dataclass(frozen=True, eq=False)
class _PackedFactor:
    kind: tl.constexpr
    columns: Tensor | slice
    origin: Tensor  # this and `multiplier` have an entry for each of `columns`
    multiplier: Tensor
    basis: PackedMatrix
    tile_width: int
    alpha: Tensor | None = None

    def build_operands(self, rows: Tensor, tile_rows: int) -> FactorOperands:
        packed_rows = _pack_matrix(
            rows[:, self.columns],
            self.basis.data.dtype,
            (tile_rows, self.tile_width),
            self.origin,
            self.multiplier,
        )
        width = tl.constexpr(_round_up(len(self.origin), self.tile_width))
        alpha = self.origin if self.alpha is None else self.alpha  # a tuple cannot pass None
        return FactorOperands(
            packed_rows, self.basis, alpha, self.kind, width, tl.constexpr(self.tile_width)
        )


@dataclass(frozen=True, eq=False)
class Expansion:
    """Weighted sums of one term's Fourier features, or of its kernel values at some points."""

    factors: tuple[_PackedFactor, ...]
    weights: PackedMatrix
    feature_count: int  # frequencies or points
    tiling: Tiling

    @classmethod
    def from_frequencies(
        cls,
        term: Term,
        frequencies: tuple[Frequencies, ...],
        origin: Tensor,
        weights: Tensor,
        precision: torch.dtype,
    ) -> Self:
        """`weights` is (functions, 2, frequencies): those of the cosines, then of the sines."""
        tiling = select_tiling(term, len(weights), precision, is_fourier=True)
        factors = tuple(
            _pack_frequencies(factor, own, origin, precision, tiling)
            for factor, own in zip(term.factors, frequencies, strict=True)
        )
        feature_count = weights.shape[2]
        if padding := -feature_count % tiling.features:
            weights = functional.pad(weights, (0, padding))
        packed = _pack_weights(weights.flatten(1), precision, tiling)
        return cls(factors, packed, feature_count, tiling)

    @classmethod
    def from_points(
        cls, term: Term, points: Tensor, weights: Tensor, precision: torch.dtype
    ) -> Self:
        """`weights` is (functions, points)."""
        tiling = select_tiling(term, len(weights), precision, is_fourier=False)
        origin = points.mean(0)
        factors = tuple(
            _pack_points(factor, points, origin, precision, tiling) for factor in term.factors
        )
        packed = _pack_weights(weights * term.variance, precision, tiling)
        return cls(factors, packed, len(points), tiling)

    def accumulate(self, rows: Tensor, output: Tensor, offsets: Tensor | None) -> None:
        """Add the sums to `output` (draws, rows, outputs), or write them plus `offsets`."""
        tiling, (draw_count, row_count, output_count) = self.tiling, output.shape
        function_count = draw_count * output_count
        function_tiles = math.ceil(function_count / tiling.functions)
        kernels.accumulate_expansion[(math.ceil(row_count / tiling.rows) * function_tiles,)](
            tuple(factor.build_operands(rows, tiling.rows) for factor in self.factors),
            self.weights,
            offsets,
            output,
            row_count,
            function_count,
            self.feature_count,
            output_count,
            *output.stride(),
            is_fourier=self.factors[0].kind is kernels.HALF_PHASE,
            tile_rows=tiling.rows,
            tile_features=tiling.features,
            tile_functions=tiling.functions,
            num_warps=tiling.warp_count,
            num_stages=tiling.stage_count,
            enable_fp_fusion=True,
        )


def _pack_frequencies(
    factor: Factor, frequencies: Frequencies, origin: Tensor, precision: torch.dtype, tiling: Tiling
) -> _PackedFactor:
    origin, multiplier = origin[factor.columns], factor.lengthscale.reciprocal()
    matrix, tile_width = (
        frequencies.to_matrix(len(origin)),
        _fit_tile_size(len(origin), tiling.width),
    )
    basis = _pack_matrix(matrix, _get_operand_dtype(precision), (tiling.features, tile_width))
    return _PackedFactor(kernels.HALF_PHASE, factor.columns, origin, multiplier, basis, tile_width)


def _pack_points(
    factor: Factor, points: Tensor, origin: Tensor, precision: torch.dtype, tiling: Tiling
) -> _PackedFactor:
    profile, origin = factor.profile, origin[factor.columns]
    multiplier = math.sqrt(abs(profile.gain)) / factor.lengthscale
    if isinstance(profile, RationalQuadratic):
        kind, alpha = kernels.RATIONAL_QUADRATIC, origin.new_full((1,), profile.alpha)
    else:
        kind, alpha = _CORRELATION_KINDS[profile], None
    dtype, tile_width = _get_operand_dtype(precision), _fit_tile_size(len(origin), tiling.width)
    if kind is kernels.MATERN_12:  # takes differences, not tensor-core products
        dtype, tile_width = precision, 4
    tile_shape = tiling.features, tile_width
    basis = _pack_matrix(points[:, factor.columns], dtype, tile_shape, origin, multiplier)
    return _PackedFactor(kind, factor.columns, origin, multiplier, basis, tile_width, alpha)


def _pack_weights(weights: Tensor, precision: torch.dtype, tiling: Tiling) -> PackedMatrix:
    tile_shape = tiling.functions, tiling.features
    return _pack_matrix(weights, _get_operand_dtype(precision), tile_shape)


def _pack_matrix(
    matrix: Tensor,
    dtype: torch.dtype,
    tile_shape: tuple[int, int],
    origin: Tensor | None = None,
    multiplier: Tensor | None = None,
) -> PackedMatrix:
    """Return `(matrix - origin) * multiplier` as `dtype`, padded to multiples of `tile_shape`."""
    row_count, width = map(_round_up, matrix.shape, tile_shape)
    packed = PackedMatrix(
        matrix.new_empty((row_count, 2 * width if dtype == torch.float16 else width), dtype=dtype),
        matrix.new_empty((row_count, 2), dtype=torch.promote_types(dtype, torch.float32)),
    )
    tile_rows = min(tile_shape[0], _PACKING_TILE_ELEMENTS // tile_shape[1])
    kernels.pack_rows[(row_count // tile_rows,)](
        matrix,
        origin,
        multiplier,
        packed,
        *matrix.shape,
        *matrix.stride(),
        tile_rows=tile_rows,
        tile_width=tile_shape[1],
        enable_fp_fusion=True,
    )
    return packed


def _get_operand_dtype(precision: torch.dtype) -> torch.dtype:
    return torch.float16 if precision == torch.float32 else precision


def _fit_tile_size(count: int, limit: int) -> int:
    """Return the least power of two that holds `count`, within the tile sizes up to `limit`."""
    return min(limit, max(_MIN_TILE_SIZE, 1 << (count - 1).bit_length()))


def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple
