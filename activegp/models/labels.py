"""Users' labels, as class numbers and back."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray


def plain(label: Any) -> Any:
    """Turn NumPy's and torch's scalars into Python's."""
    return label.item() if getattr(label, "ndim", None) == 0 else label


def sorted_classes(labels: Iterable[Hashable]) -> NDArray[Any]:
    """Return the distinct labels, sorted. Labels of mixed types each keep their own."""
    distinct = sorted(dict.fromkeys(map(plain, labels)), key=_order)
    if len({type(label) for label in distinct}) == 1 and type(distinct[0]) in (
        str,
        int,
        float,
        bool,
    ):
        return np.array(distinct)
    return np.fromiter(distinct, dtype=object)


def class_numbers(
    labels: Sequence[Hashable] | NDArray[Any], classes: NDArray[Any]
) -> NDArray[np.intp]:
    """Return each label's position in `classes`, or -1."""
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    return np.array([numbers.get(plain(label), -1) for label in labels], dtype=np.intp)


def _order(label: Hashable) -> tuple[int, Any]:
    return (0, label) if isinstance(label, Real) else (1, str(label))
