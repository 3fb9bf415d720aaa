"""Pairing rows with the labels that a user or an oracle gives."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from activegp._checks import is_missing
from activegp.models.labels import plain


def as_positions(rows: Any, pool_size: int) -> list[int]:
    positions = np.atleast_1d(rows)
    if positions.size and (positions.ndim != 1 or positions.dtype.kind not in "iu"):
        raise ValueError("rows must be a list of whole numbers: positions in the pool")
    for row in positions.tolist():
        if not 0 <= row < pool_size:
            raise ValueError(f"row {row} is not in the pool, which has rows 0 to {pool_size - 1}")
    return positions.tolist()


def as_label(value: Any) -> Hashable:
    """Return a plain label, or None for no answer."""
    label = plain(value)
    if not isinstance(label, Hashable) or hasattr(label, "shape"):
        raise ValueError(f"a label must be one value such as a string or a number, not {label!r}")
    return None if is_missing(label) else label


def as_descriptions(classes: Iterable[Hashable] | None) -> dict[Hashable, str]:
    """Return each declared class with its description, or else its name spelt as words.

    >>> as_descriptions(["lost_card", "wrongPin", 3])
    {'lost_card': 'lost card', 'wrongPin': 'wrong Pin', 3: ''}
    """
    labels = [] if classes is None else [as_label(label) for label in classes]
    if isinstance(classes, str) or None in labels:
        raise ValueError(f"classes must be a list of labels, not {classes!r}")
    given = classes.values() if isinstance(classes, Mapping) else [None] * len(labels)
    described = {}
    for label, description in zip(labels, given, strict=True):
        name = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", label) if isinstance(label, str) else ""
        described[label] = (description.strip() if isinstance(description, str) else "") or name
    return described


def pair(rows: list[int], labels: Any) -> Iterator[tuple[int, Hashable]]:
    """Yield each row with its label as soon as that arrives. A mapping goes from rows to labels."""
    if isinstance(labels, Mapping):
        if strays := labels.keys() - set(rows):
            raise ValueError(f"there is a label for row {strays.pop()!r}, which was not asked for")
        labels = [labels.get(row) for row in rows]
    elif isinstance(labels, str | bytes) or not isinstance(plain(labels), Iterable):
        labels = [labels]
    elif len(getattr(labels, "shape", ())) == 2 and labels.shape[1] == 1:
        labels = np.asarray(labels)[:, 0]
    if isinstance(labels, Sized) and len(labels) != len(rows):  # which label is whose is unknown
        raise ValueError(f"got {len(labels)} labels for {len(rows)} rows; give None to skip a row")
    count = 0
    for count, label in enumerate(labels, 1):
        if count > len(rows):
            raise ValueError(f"got more labels than the {len(rows)} rows")
        yield rows[count - 1], as_label(label)
    if count < len(rows):
        raise ValueError(f"got {count} labels for {len(rows)} rows; give None to skip a row")
