"""The GP's inputs for a whole pool. Large ones lie in a temporary file, and take no memory."""

import mmap
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from activegp.encoders.cache import cache_folder
from activegp.models.features import BLOCK_ROWS

_MOST_HELD = 6 * 10**8  # bytes
_SPARE_BYTES = 10**9  # of the disk

type Index = slice | Sequence[int] | NDArray[np.intp] | Tensor


class Inputs(Protocol):
    """A row of numbers for each row of a pool, wherever they are kept."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Sequence[int] | NDArray[np.intp]) -> Tensor: ...


class LocalInputs:
    def __init__(self, tensor: Tensor, mapping: mmap.mmap | None = None) -> None:
        self.tensor, self._mapping = tensor, mapping

    @classmethod
    def collect(cls, count: int, blocks: Iterable[Tensor]) -> Self:
        """Join blocks that have `count` rows in all."""
        first = next(blocks := iter(blocks))
        if len(first) == count:
            return cls(first)
        blocks, size = chain([first], blocks), count * first[0].nbytes
        if size > _MOST_HELD and _has_room(size):
            with tempfile.TemporaryFile(dir=cache_folder()) as file:
                file.writelines(block.contiguous().numpy().data for block in blocks)
                file.flush()
                mapping = mmap.mmap(file.fileno(), size)
            return cls(torch.frombuffer(mapping, dtype=first.dtype).view(count, -1), mapping)
        tensor, start = first.new_empty(count, first.shape[1]), 0
        for block in blocks:
            tensor[start : (start := start + len(block))] = block
        return cls(tensor)

    def __len__(self) -> int:
        return len(self.tensor)

    def __getitem__(self, rows: Index) -> Tensor:
        index: Any = rows
        if self._mapping is None:
            return self.tensor[index]
        if isinstance(rows, slice):
            index = np.arange(*rows.indices(len(self)))
        # The system maps many pages around each row, so they are handed back often.
        parts = []
        for part in torch.as_tensor(index, dtype=torch.long).split(BLOCK_ROWS // 4):
            parts.append(self.tensor[part])
            if hasattr(self._mapping, "madvise"):
                self._mapping.madvise(mmap.MADV_DONTNEED)
        return torch.cat(parts)

    def blocks(self) -> Iterator[Tensor]:
        return (self[start : start + BLOCK_ROWS] for start in range(0, len(self), BLOCK_ROWS))

    def __reduce__(self) -> tuple[type, tuple[Tensor]]:
        return type(self), (self.tensor,)


def _has_room(size: int) -> bool:
    with suppress(OSError):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=cache_folder()):
            return shutil.disk_usage(cache_folder()).free > size + _SPARE_BYTES
    return False
