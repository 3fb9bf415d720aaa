"""Dense and sparse matrices under one type. This does not import torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Matrix = Any  # a dense array or a CSR matrix, of any numeric dtype
type Floats = NDArray[np.float64]


def to_dense(matrix: Matrix) -> Floats:
    return np.ascontiguousarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)
