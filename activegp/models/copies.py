"""Telling which rows are copies of one another."""

import hashlib
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def text_key(text: str) -> bytes:
    """Texts that differ only in case, spacing or Unicode form are copies."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).encode(errors="replace")


def number_copies(keys: Iterable[bytes]) -> NDArray[np.intp]:
    """Give each row the position of the first row with its key, or -1 if its key is empty."""
    return first_rows(digests(keys))


def digests(keys: Iterable[bytes]) -> NDArray[np.uint64]:
    """Shorten keys to 64 bits. An empty one becomes 0."""
    parts = (hashlib.sha256(key).digest()[:8] if key else bytes(8) for key in keys)
    return np.frombuffer(b"".join(parts), dtype="<u8")


def first_rows(keys: NDArray[np.uint64]) -> NDArray[np.intp]:
    distinct, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.where(distinct == 0, -1, first)[inverse]


def row_digests(matrix: Any) -> NDArray[np.uint64]:
    """Rows of numbers are copies if they are equal."""
    if not hasattr(matrix, "tocsr"):
        return digests(row.tobytes() for row in np.asarray(matrix) + 0)  # -0.0 becomes 0.0
    rows = matrix.tocsr().sorted_indices()
    rows.eliminate_zeros()
    at, values = (np.split(part, rows.indptr[1:-1]) for part in (rows.indices, rows.data))
    return digests(b"." + a.tobytes() + b.tobytes() for a, b in zip(at, values, strict=True))
