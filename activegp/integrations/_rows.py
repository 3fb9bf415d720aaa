"""Other frameworks' rows and labels, by position, whatever holds them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Name the extra that would make these imports work."""
    try:
        yield
    except ModuleNotFoundError as error:
        recommendation = f"in activegp's folder, run pip install '.[{extra}]'"
        raise ModuleNotFoundError(f"{error}; {recommendation}", name=error.name) from None


def stack(first: Any, second: Any) -> Any:
    """Return the rows of both, in the kind of container that `first` is."""
    if sparse.issparse(first) or sparse.issparse(second):
        return sparse.vstack([first, second], format="csr")
    if hasattr(first, "iloc"):
        import pandas

        if first.ndim == 2 and not isinstance(second, pandas.DataFrame):
            second = pandas.DataFrame(second, columns=first.columns)
        return pandas.concat([first, second if first.ndim == 2 else pandas.Series(second)])
    if isinstance(first, list | tuple):
        return [*first, *(second.to_numpy() if hasattr(second, "iloc") else second)]
    if hasattr(first, "new_tensor"):
        import torch

        return torch.cat([first, torch.as_tensor(second)])
    return np.concatenate([first, second])


def as_labels(y: Any) -> list[Any]:
    """Return one label for each row. One-hot rows become the numbers of their classes."""
    labels = np.asarray(y.toarray() if sparse.issparse(y) else y)
    if labels.ndim < 2 or labels.shape[1] == 1:
        return labels.ravel().tolist()
    if ((labels != 0).sum(1) != 1).any():
        raise ValueError("activegp's strategies need one label for each row, not several or none")
    return labels.argmax(1).tolist()
