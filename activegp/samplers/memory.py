"""The limit on the matrices that one call may build."""

import math

import torch

MEMORY_LIMIT = 8e9  # bytes


def check_memory(numbers: int, work: str, recommendation: str, *, itemsize: int = 8) -> None:
    if itemsize * numbers > MEMORY_LIMIT:
        raise ValueError(
            f"{work} needs {itemsize * numbers / 1e9:,.0f} GB of memory, "
            f"and the limit is {MEMORY_LIMIT / 1e9:.0f} GB. {recommendation}"
        )


def check_result_memory(shape: tuple[int, int, int], dtype: torch.dtype) -> None:
    """Check a result (draws, rows, outputs). A single path, such as the mean, has no limit."""
    draw_count, row_count, _ = shape
    if draw_count > 1:
        work = f"A result of {draw_count:,} draws at {row_count:,} rows"
        recommendation = "Lower n_draws, or take the rows in blocks with paths(n_draws).blocks(X)"
        check_memory(math.prod(shape), work, recommendation, itemsize=dtype.itemsize)
