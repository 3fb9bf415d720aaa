"""Detecting row id columns, which leak the class if they were assigned in class order."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from activegp._checks import has_identifier_name, has_quantity_name
from activegp.models.matrices import to_dense

type ColumnReader = Callable[[int], NDArray[Any]]

# Independent draws with k consecutive pairs have no tie with a probability of about exp(-k / 2).
_MIN_CONSECUTIVE_PAIRS = 19
_MIN_CONSECUTIVE_FRACTION = 0.25  # a counter is still detected in a 30% subsample of its rows
_SCREENING_ROWS = 20
_SAMPLE_ROWS = 20_000


def identifier_columns(
    matrix: Any, names: Sequence[str] | None = None, read_column: ColumnReader | None = None
) -> list[int]:
    """Return the indices of the integer columns that identify rows, unless no other one varies.

    An id column has an identifier's name and mostly distinct values, or holds a counter and has
    no quantity's name. The result does not depend on the order of the rows.

    If `matrix` is a sample of a table, `read_column(index)` returns a column of the whole table.
    """
    if matrix.shape[0] < 2:
        return []
    screened = matrix[:: -(-matrix.shape[0] // _SCREENING_ROWS)]
    candidates = np.flatnonzero(np.asarray((screened != 0).sum(0)) > screened.shape[0] // 2)
    screened = to_dense(screened[:, candidates])
    is_integer = (screened == screened.round()).all(0)
    has_ties = (np.diff(np.sort(screened, axis=0), axis=0) == 0).any(0)
    found = []
    for index, is_tied in zip(candidates[is_integer].tolist(), has_ties[is_integer], strict=True):
        is_named = names is not None and has_identifier_name(names[index])
        if not is_named and (is_tied or (names is not None and has_quantity_name(names[index]))):
            continue
        values = read_column(index) if read_column else to_dense(matrix[:, [index]]).ravel()
        steps = np.diff(np.sort(values).astype(np.float64))
        is_mostly_distinct = np.count_nonzero(steps) > len(steps) / 2
        if (values == values.round()).all() and (
            is_mostly_distinct if is_named else _is_counter(steps)
        ):
            found.append(index)
    if not found:
        return []
    sample = matrix[:: -(-matrix.shape[0] // _SAMPLE_ROWS)]
    rest = sample[:, np.delete(np.arange(matrix.shape[1]), found)]
    return found if (rest[1:] != rest[:-1]).sum() else []


def resolve_id_columns(
    id_columns: Iterable[str | int], column_count: int, names: Sequence[str] | None
) -> list[int]:
    """Return the indices of columns given by name or index. An unknown one raises `ValueError`."""
    known_names, indices = [] if names is None else list(names), set()
    for column in id_columns:
        if isinstance(column, str) and column in known_names:
            indices.add(known_names.index(column))
        elif isinstance(column, Integral) and -column_count <= int(column) < column_count:
            indices.add(int(column) % column_count)
        else:
            raise ValueError(
                f"id_columns has {column!r}, which is neither the name nor the index "
                f"of one of the {column_count} columns"
            )
    if len(indices) == column_count:
        raise ValueError("id_columns has every column; at least one must remain as a feature")
    return sorted(indices)


def _is_counter(steps: NDArray[np.float64]) -> bool:
    """Return whether sorted values with these `steps` are too dense to be distinct by chance."""
    if len(steps) < _MIN_CONSECUTIVE_PAIRS or steps.min() == 0:
        return False
    consecutive_count = int(np.count_nonzero(steps == steps.min()))
    return consecutive_count >= max(_MIN_CONSECUTIVE_PAIRS, _MIN_CONSECUTIVE_FRACTION * len(steps))
