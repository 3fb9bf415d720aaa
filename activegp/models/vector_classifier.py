"""The classifier for vectors."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from activegp.models.classifier import Classifier, PoolFeatures
from activegp.models.copies import first_rows, row_digests
from activegp.models.features import BLOCK_ROWS, REFERENCE_ROWS, sample_rows
from activegp.models.identifiers import ColumnReader, identifier_columns, resolve_id_columns
from activegp.models.inputs import LocalInputs
from activegp.models.lessons import Lessons
from activegp.models.matrices import Matrix
from activegp.models.novelty import Novelty
from activegp.models.vector_features import VectorFeatures


class GPClassifier(Classifier):
    """A Gaussian-process classifier that scales its inputs and fits its own kernel.

    Args:
        id_columns: The names or indices of the columns that identify rows, and so are no features.
            "auto" detects them, with a warning for each; `[]` uses every column.
        sampler: "matheron", "exact" or "laplace".
        random_state: The seed.

    >>> X, y = [[0, 10], [1, 12], [8, 900], [9, 950]], ["low", "low", "high", "high"]
    >>> classifier = GPClassifier().fit(X, y)
    >>> classifier.predict([[7, 800]]).tolist()
    ['high']
    >>> classifier.sample_proba(X, n_draws=64).shape
    (64, 4, 2)
    """

    kind = "vectors"

    def __init__(
        self,
        *,
        id_columns: str | Sequence[str | int] = "auto",
        sampler: str = "matheron",
        random_state: Any = 0,
    ) -> None:
        self.id_columns = id_columns
        self.sampler = sampler
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        draft = self._draft()
        matrix = draft._read(X, reset=True)
        codes, classes = self._read_labels(y, matrix.shape[0])
        inputs = draft._fit_features(matrix).transform(matrix)
        return self._become(draft._fit_model(Lessons(inputs, codes, classes)))

    def outlier_score(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        return self._novelty(self.inputs(X))

    def fit_features(self, pool: Any, read_column: ColumnReader | None = None) -> PoolFeatures:
        """If `pool` is a sample, `read_column(index)` returns a column of the whole pool."""
        matrix = self._read(pool, reset=True)
        features = self._fit_features(matrix, read_column)
        inputs = LocalInputs.collect(matrix.shape[0], map(features.transform, _blocks(matrix)))
        return PoolFeatures(inputs, first_rows(self.copy_keys(matrix)))

    def copy_keys(self, X: Any) -> NDArray[np.uint64]:
        matrix = X if sparse.issparse(X) else np.asarray(X)
        used = (self.features_.used(block) for block in _blocks(matrix))
        return np.concatenate(list(map(row_digests, used)))

    def inputs(self, X: Any) -> Tensor:
        return self.features_.transform(self._read(X, reset=False))

    def check_options(self) -> None:
        super().check_options()
        columns = self.id_columns
        if columns != "auto" if isinstance(columns, str) else not isinstance(columns, Sequence):
            raise ValueError(
                f"id_columns must be 'auto' or a list of column names or indices, not {columns!r}"
            )

    def _find_id_columns(self, matrix: Matrix, read_column: ColumnReader | None) -> list[int]:
        names = getattr(self, "feature_names_in_", None)
        if not isinstance(self.id_columns, str):
            return resolve_id_columns(self.id_columns, matrix.shape[1], names)
        indices = identifier_columns(matrix, names, read_column)
        for index in indices:
            warnings.warn(
                f"column {index if names is None else names[index]!r} looks like a row id, so it "
                "is not used; to choose the id columns, set GPClassifier(id_columns=[...])",
                stacklevel=4,
            )
        return indices

    def _fit_features(
        self, matrix: Matrix, read_column: ColumnReader | None = None
    ) -> VectorFeatures:
        seed = self.seed()
        reference = matrix[sample_rows(matrix.shape[0], REFERENCE_ROWS, seed)]
        columns = np.delete(np.arange(matrix.shape[1]), self._find_id_columns(matrix, read_column))
        self.features_ = VectorFeatures.fit(reference, columns, seed)
        return self.features_

    def _read(self, X: Any, *, reset: bool) -> Matrix:
        """Arrays of numbers are left as they are, since they may be larger than memory."""
        plain = isinstance(X, np.ndarray) and X.dtype.kind in "fiu"
        precisions = None if plain else [np.float64, np.float32]
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=precisions)

    def _keepsake(self, lessons: Lessons, rows: NDArray[np.intp]) -> Tensor:
        return lessons.inputs[rows]

    def _fit_novelty(self, rows: Tensor, codes: NDArray[np.intp]) -> Novelty:
        return Novelty.fit(rows, codes, self.seed())

    def _own_state(self) -> dict[str, Any]:
        names = getattr(self, "feature_names_in_", ())
        return {"width": self.n_features_in_, "names": list(names)}

    def _restore_own(self, state: dict[str, Any]) -> None:
        self.n_features_in_: int = state["width"]
        if state["names"]:
            self.feature_names_in_ = np.array(state["names"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _blocks(matrix: Matrix) -> Iterator[Matrix]:
    return (matrix[start : start + BLOCK_ROWS] for start in range(0, matrix.shape[0], BLOCK_ROWS))
