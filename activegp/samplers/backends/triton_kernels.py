"""The GPU kernels. Features exist only in registers, one tile at a time.

A float32 product runs on tensor cores as three float16 products. With a = a₁ + a₂ for float16 a₁
and a₂, a·b ≈ a₁·b₁ + a₁·b₂ + a₂·b₁ keeps 22 bits. A single float16 or TF32 product keeps 11,
too few for the update, whose weights cancel.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import math
from typing import Any, NamedTuple

import triton
import triton.language as tl
from torch import Tensor

# What a factor computes from the inner products of rows and basis vectors.
HALF_PHASE = tl.constexpr(0)
RBF = tl.constexpr(1)
MATERN_12 = tl.constexpr(2)
MATERN_32 = tl.constexpr(3)
MATERN_52 = tl.constexpr(4)
RATIONAL_QUADRATIC = tl.constexpr(5)

_PI = tl.constexpr(math.pi)
_LOG2_E = tl.constexpr(1 / math.log(2))
_PACKED_NORM = tl.constexpr(2.0**15)  # of each float16 row; the largest float16 is 65,504
_TAYLOR_COEFFICIENTS = tl.constexpr(tuple((-1) ** (n // 2) / math.factorial(n) for n in range(22)))


class PackedMatrix(NamedTuple):
    """A matrix that is padded with zeros to whole tiles."""

    data: Tensor  # (rows, width); in float16 (rows, 2 * width), high parts before low parts
    statistics: Tensor  # (rows, 2): the scale of the float16 values, and the squared norm


class FactorOperands(NamedTuple):
    rows: PackedMatrix
    basis: PackedMatrix  # half frequencies or inducing points
    alpha: Tensor  # read only by the rational quadratic correlation
    kind: Any  # this and the next two are `tl.constexpr`
    width: Any
    tile_width: Any


@triton.jit
def pack_rows(
    matrix,
    origin,
    multiplier,
    packed,
    row_count,
    column_count,
    row_stride,
    column_stride,
    tile_rows: tl.constexpr,
    tile_width: tl.constexpr,
):
    """Write `(matrix - origin) * multiplier`, computed in float64. Either may be None."""
    width = tl.cdiv(column_count, tile_width) * tile_width
    rows = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)
    sources, is_row = matrix + rows[:, None] * row_stride, rows[:, None] < row_count
    squares = tl.zeros((tile_rows, tile_width), tl.float64)
    for start in range(0, width, tile_width):
        columns = start + tl.arange(0, tile_width)[None, :]
        tile = _load_scaled(
            sources, is_row, columns, column_count, column_stride, origin, multiplier
        )
        squares += tile * tile
    squared_norms = tl.sum(squares, 1)
    scales = tl.maximum(tl.sqrt(squared_norms) / _PACKED_NORM, 1e-30).to(tl.float32)
    tl.store(packed.statistics + 2 * rows, scales)
    tl.store(packed.statistics + 2 * rows + 1, squared_norms)

    inverse_scales = 1 / scales.to(tl.float64)
    for start in range(0, width, tile_width):
        columns = start + tl.arange(0, tile_width)[None, :]
        tile = _load_scaled(
            sources, is_row, columns, column_count, column_stride, origin, multiplier
        )
        if packed.data.dtype.element_ty == tl.float16:
            high, low = _split_float32((tile * inverse_scales[:, None]).to(tl.float32))
            targets = packed.data + rows[:, None] * (2 * width) + columns
            tl.store(targets, high)
            tl.store(targets + width, low)
        else:
            tl.store(packed.data + rows[:, None] * width + columns, tile)


@triton.jit
def accumulate_expansion(
    factors,
    weights,
    offsets,
    output,
    row_count,
    function_count,
    feature_count,
    output_count,
    draw_stride,
    row_stride,
    output_stride,
    is_fourier: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_features: tl.constexpr,
    tile_functions: tl.constexpr,
):
    """Add one stationary term's weighted features to `output` (draws, rows, outputs).

    Function i is output `i % output_count` of draw `i // output_count`. Its weights are row i of
    `weights`: `feature_count` for kernel values, or that many for cosines and again for sines.
    Unless `offsets` is None, the sum starts from `offsets[i]` instead of the values in `output`.
    """
    precision: tl.constexpr = weights.statistics.dtype.element_ty
    function_tiles = tl.cdiv(function_count, tile_functions)
    row_tile, function_tile = tl.program_id(0) // function_tiles, tl.program_id(0) % function_tiles
    rows = row_tile.to(tl.int64) * tile_rows + tl.arange(0, tile_rows)
    functions = function_tile * tile_functions + tl.arange(0, tile_functions)
    feature_count = tl.cdiv(feature_count, tile_features) * tile_features

    sums = tl.zeros((tile_rows, tile_functions), precision)
    for start in range(0, feature_count, tile_features):
        features = start + tl.arange(0, tile_features)
        values = _evaluate_factor(factors[0], rows, features)
        for index in tl.static_range(1, len(factors)):
            if is_fourier:
                values += _evaluate_factor(factors[index], rows, features)
            else:
                values *= _evaluate_factor(factors[index], rows, features)
        if is_fourier:
            cosines, sines = _compute_cosine_and_sine(values)
            width = 2 * feature_count
            sums = _add_weighted(sums, cosines, weights, functions, features, width)
            sums = _add_weighted(sums, sines, weights, functions, feature_count + features, width)
        else:
            # Tensor cores truncate their accumulator, so long sums that cancel are added outside.
            zeros = tl.zeros_like(sums)
            sums += _add_weighted(zeros, values, weights, functions, features, feature_count)
    if weights.data.dtype.element_ty == tl.float16:
        sums *= tl.load(weights.statistics + 2 * functions)[None, :]

    is_function = functions < function_count
    starts = (functions // output_count).to(tl.int64) * draw_stride
    starts += (functions % output_count).to(tl.int64) * output_stride
    targets = output + rows[:, None] * row_stride + starts[None, :]
    mask = (rows < row_count)[:, None] & is_function[None, :]
    if offsets is None:
        sums += tl.load(targets, mask)
    else:
        sums += tl.load(offsets + functions, is_function).to(precision)[None, :]
    tl.store(targets, sums, mask)


@triton.jit
def _load_scaled(sources, is_row, columns, column_count, column_stride, origin, multiplier):
    is_column = columns < column_count
    tile = tl.load(sources + columns.to(tl.int64) * column_stride, is_row & is_column, 0.0)
    tile = tile.to(tl.float64)
    if origin is not None:
        tile -= tl.load(origin + columns, is_column, 0.0)
    if multiplier is not None:
        tile *= tl.load(multiplier + columns, is_column, 0.0)
    return tl.where(is_row, tile, 0.0)


@triton.jit
def _split_float32(values):
    high = values.to(tl.float16)
    return high, (values - high.to(tl.float32)).to(tl.float16)


@triton.jit
def _add_split_product(sums, high, low, matrix, rows, columns, width):
    """Add `(high + low) @ matrix[rows, columns].T`, the smaller products first."""
    sources = matrix.data + rows[None, :].to(tl.int64) * (2 * width) + columns[:, None]
    matrix_high, matrix_low = tl.load(sources), tl.load(sources + width)
    sums = tl.dot(low, matrix_high, sums)
    sums = tl.dot(high, matrix_low, sums)
    return tl.dot(high, matrix_high, sums)


@triton.jit
def _add_weighted(sums, values, matrix, rows, columns, width):
    """Add `values @ matrix[rows, columns].T`, without the matrix's scales."""
    if matrix.data.dtype.element_ty == tl.float16:
        high, low = _split_float32(values)
        sums = _add_split_product(sums, high, low, matrix, rows, columns, width)
    else:
        tile = tl.load(matrix.data + rows[None, :].to(tl.int64) * width + columns[:, None])
        sums = tl.dot(values, tile, sums, out_dtype=tl.float64)
    return sums


@triton.jit
def _evaluate_factor(factor, rows, features):
    """Return a tile of half phases or of correlations."""
    if factor.kind == HALF_PHASE:
        values = _compute_inner_products(factor, rows, features)
    elif factor.kind == MATERN_12:  # its cusp would turn rounding in r² into the square root
        values = _compute_correlation(factor, _sum_squared_differences(factor, rows, features))
    else:
        squares = tl.load(factor.rows.statistics + 2 * rows + 1)[:, None]
        squares += tl.load(factor.basis.statistics + 2 * features + 1)[None, :]
        squares -= 2 * _compute_inner_products(factor, rows, features)
        values = _compute_correlation(factor, tl.maximum(squares, 0.0))
    return values


@triton.jit
def _compute_inner_products(factor, rows, features):
    products = tl.zeros((rows.shape[0], features.shape[0]), factor.rows.statistics.dtype.element_ty)
    is_split: tl.constexpr = factor.rows.data.dtype.element_ty == tl.float16
    for start in range(0, factor.width, factor.tile_width):
        columns = start + tl.arange(0, factor.tile_width)
        if is_split:
            sources = factor.rows.data + rows[:, None] * (2 * factor.width) + columns[None, :]
            high, low = tl.load(sources), tl.load(sources + factor.width)
            products = _add_split_product(
                products, high, low, factor.basis, features, columns, factor.width
            )
        else:
            tile = tl.load(factor.rows.data + rows[:, None] * factor.width + columns[None, :])
            products = _add_weighted(products, tile, factor.basis, features, columns, factor.width)
    if is_split:
        products *= tl.load(factor.rows.statistics + 2 * rows)[:, None]
        products *= tl.load(factor.basis.statistics + 2 * features)[None, :]
    return products


@triton.jit
def _sum_squared_differences(factor, rows, features):
    squares = tl.zeros((rows.shape[0], features.shape[0]), factor.rows.data.dtype.element_ty)
    for column in range(factor.width):
        left = tl.load(factor.rows.data + rows * factor.width + column)
        right = tl.load(factor.basis.data + features.to(tl.int64) * factor.width + column)
        differences = left[:, None] - right[None, :]
        squares += differences * differences
    return squares


@triton.jit
def _compute_correlation(factor, squares):
    """The formulas of `profiles`, given `abs(gain) * r²`."""
    if factor.kind == RBF:
        correlation = tl.exp2(-squares)
    elif factor.kind == RATIONAL_QUADRATIC:
        base = 1 + tl.minimum(squares, 1e30)
        rounding = (base - 1 - tl.minimum(squares, 1e30)) / base  # corrects log to log1p
        alpha = tl.load(factor.alpha).to(squares.dtype)
        correlation = tl.exp2(-alpha * (tl.log2(base) - rounding * _LOG2_E))
    else:
        distance = tl.sqrt(tl.minimum(squares, 1e30))
        correlation = tl.exp2(distance * -_LOG2_E)
        if factor.kind == MATERN_32:
            correlation *= 1 + distance
        elif factor.kind == MATERN_52:
            correlation *= 1 + distance * (1 + distance * (1 / 3))
    return correlation


@triton.jit
def _compute_cosine_and_sine(half_phases):
    """Taylor series of the half angle in [-π/2, π/2], then the double-angle formulas."""
    term_count: tl.constexpr = 11 if half_phases.dtype == tl.float64 else 7
    angle = half_phases - _PI * tl.floor(half_phases * (1 / _PI) + 0.5)
    angle = tl.minimum(
        tl.maximum(angle, -2.0), 2.0
    )  # the reduction fails for phases beyond 1 / epsilon
    square = angle * angle
    cosine = tl.full(angle.shape, _TAYLOR_COEFFICIENTS[2 * term_count - 2], angle.dtype)
    sine = tl.full(angle.shape, _TAYLOR_COEFFICIENTS[2 * term_count - 1], angle.dtype)
    for term in tl.static_range(term_count - 2, -1, -1):
        cosine = cosine * square + _TAYLOR_COEFFICIENTS[2 * term]
        sine = sine * square + _TAYLOR_COEFFICIENTS[2 * term + 1]
    sine *= angle
    return 1 - 2 * sine * sine, 2 * sine * cosine
