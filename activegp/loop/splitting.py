"""Dividing labelled rows into a pool and a test set, without looking at the labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from activegp.models.copies import number_copies, text_key

_TEST_SHARE = 0.3
_MOST_TEST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Examples:
    X: NDArray[Any]  # texts (rows,) or numbers (rows, columns)
    y: NDArray[Any]
    rows: NDArray[np.intp]  # each row's number in its source

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(self.X[chosen], self.y[chosen], self.rows[chosen])

    @property
    def are_texts(self) -> bool:
        return self.X.ndim == 1

    def copy_keys(self) -> Iterator[bytes]:
        """Yield a key for each row that its copies share."""
        if self.are_texts:
            return map(text_key, self.X)
        return ((row.astype(np.float64) + 0.0).tobytes() for row in self.X)  # -0.0 becomes 0.0


class Split(NamedTuple):
    pool: Examples
    test: Examples


def split_at_random(examples: Examples, seed: int) -> Split:
    """Hold out 30% of the distinct rows, at most 2,000. Copies of a row go where it goes."""
    originals = number_copies(examples.copy_keys())
    distinct = np.unique(originals)
    if len(distinct) < 4:
        raise ValueError(f"{len(distinct)} distinct rows are too few to split; give more rows")
    count = min(round(_TEST_SHARE * len(distinct)), _MOST_TEST_ROWS)
    tested = np.isin(originals, np.random.default_rng(seed).choice(distinct, count, replace=False))
    return Split(examples[~tested], examples[tested])


def split_against(examples: Examples, test: Examples) -> Split:
    """Use a given test set, and take its copies out of the pool."""
    tested = set(test.copy_keys())
    pool = examples[np.array([key not in tested for key in examples.copy_keys()], dtype=bool)]
    if len(pool) == 0:
        raise ValueError("every row is also in the test set; give a test set of other rows")
    return Split(pool, test)
