"""What callers pass in, as checked tensors and generators."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Generator, Tensor
from torch.autograd.forward_ad import unpack_dual

type Array = Tensor | ArrayLike
type RandomState = int | np.random.Generator | None

BLOCK_ROWS = 2048  # few enough for the cache
_GPU_BLOCK_ROWS = 32_768  # enough to outweigh starting each operation


class Rows:
    """A matrix that is converted and checked block by block, so that it is never copied whole.

    A vector is read as one column. `dtype` is float32 for float32 or narrower floats, and
    float64 for everything else.
    """

    def __init__(self, values: Array, name: str) -> None:
        matrix: Any = values if isinstance(values, Tensor) else np.asarray(values)
        if matrix.ndim == 1:
            matrix = matrix[:, None]
        if matrix.ndim != 2 or matrix.shape[1] == 0:
            raise ValueError(f"{name} must have shape (rows, columns), not {tuple(matrix.shape)}")
        self._matrix, self.name = matrix, name
        self.width: int = matrix.shape[1]
        empty = self._convert(matrix[:0])
        narrow = empty.is_floating_point() and empty.element_size() <= 4
        self.dtype = torch.float32 if narrow else torch.float64
        self.device = empty.device

    def __len__(self) -> int:
        return len(self._matrix)

    def __getitem__(self, rows: slice | Tensor) -> Tensor:
        index = rows.cpu().numpy() if isinstance(rows, Tensor) else rows
        block = self._convert(self._matrix[index]).to(self.dtype)
        if not (_is_finite(block) if block.is_cpu else self._is_matrix_finite):
            raise ValueError(f"{self.name} contains NaN or infinite values")
        return block

    @cached_property
    def _is_matrix_finite(self) -> bool:
        """One check for all blocks, since each check waits for the GPU."""
        return _is_finite(self._matrix)

    @property
    def is_differentiated(self) -> bool:
        """Whether reverse-mode or forward-mode autograd is tracking these rows."""
        if not isinstance(self._matrix, Tensor):
            return False
        is_recorded = self._matrix.requires_grad and torch.is_grad_enabled()
        return is_recorded or unpack_dual(self._matrix).tangent is not None

    @property
    def block_rows(self) -> int:
        """The number of rows in the largest of the default blocks."""
        return min(len(self), BLOCK_ROWS if self.device.type == "cpu" else _GPU_BLOCK_ROWS)

    def slices(self, block_rows: int | None = None) -> Iterator[slice]:
        step = block_rows or max(1, self.block_rows)
        return (slice(start, start + step) for start in range(0, len(self), step))

    def blocks(self, block_rows: int | None = None) -> Iterator[tuple[slice, Tensor]]:
        return ((rows, self[rows]) for rows in self.slices(block_rows))

    def empty(self, *shape: int) -> Tensor:
        """Allocate a result of these rows' precision and device."""
        return torch.empty(shape, dtype=self.dtype, device=self.device)

    def spread(self, count: int) -> Tensor:
        """Return at most `count` evenly spaced rows."""
        return self[:: max(1, -(-len(self) // count))]

    def _convert(self, part: Any) -> Tensor:
        if isinstance(part, Tensor):
            return part
        try:
            dtype = np.float32 if part.dtype in (np.float16, np.float32) else np.float64
            return torch.from_numpy(np.array(part, dtype=dtype, order="C"))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self.name} must hold numbers: {error}") from None


def _is_finite(values: Tensor) -> bool:
    return math.isfinite(values.detach().sum()) or bool(values.isfinite().all())  # sum is quicker


def as_rows(X: Array | Rows, name: str = "X") -> Rows:
    return X if isinstance(X, Rows) else Rows(X, name)


def seeded(random_state: RandomState, *, stream: int, count: int) -> list[Generator]:
    """Return private generators. Streams keep conditioning and drawing from one seed apart."""
    seeds = np.random.default_rng(random_state).integers(2**62, size=count).tolist()
    return [Generator().manual_seed(seed + stream) for seed in seeds]


def normal(*shape: int, generator: Generator, device: torch.device | str = "cpu") -> Tensor:
    """Draw standard normals as float64. A longer draw begins with the same numbers.

    They are made as float32, which is far quicker, and on the CPU, so that a seed means the same
    on every device.
    """
    count = math.prod(shape)
    whole_groups = count + -count % 16  # torch would draw an incomplete group's numbers again
    numbers = torch.randn(whole_groups, generator=generator, dtype=torch.float32, device="cpu")
    return numbers[:count].view(shape).to(device).double()
