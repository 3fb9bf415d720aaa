"""Users' columns of text, as lists of strings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Number
from typing import Any

import numpy as np

from activegp._checks import is_missing


def as_texts(values: Any) -> list[str]:
    """Return one string for each row. Rows with no text become "", and are counted in a warning."""
    if isinstance(values, str | bytes):
        raise ValueError("expected a list of texts, not one text; put it in a list")
    column = np.asarray(values, dtype=object)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"expected one column of texts, not an array of shape {column.shape}")
    texts = [_as_text(value, row) for row, value in enumerate(column)]
    if blank := texts.count(""):
        warnings.warn(f"{blank:,} of {len(texts):,} rows have no text", stacklevel=2)
    return texts


@contextmanager
def blanks_uncounted() -> Iterator[None]:
    """For texts whose empty rows have been reported before."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* rows have no text")
        yield


def _as_text(value: object, row: int) -> str:
    if is_missing(value):
        return ""
    if not isinstance(value, str | Number):
        raise ValueError(f"row {row} is a {type(value).__name__}, not a text")
    # Tokenizers refuse the lone surrogates that a cut through an emoji leaves behind.
    return str(value).strip().encode(errors="replace").decode()
