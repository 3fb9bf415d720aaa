"""A pool that is encoded, kept and scored on Ray Data."""

import warnings
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from activegp._checks import check_count
from activegp.acquisition.beliefs import Scanner
from activegp.encoders.texts import as_texts, blanks_uncounted
from activegp.integrations._rows import needing
from activegp.loop.answers import as_positions
from activegp.loop.pool import Pool, Prepared, holds_texts
from activegp.models.classifier import Classifier
from activegp.models.copies import first_rows
from activegp.models.features import REFERENCE_ROWS, sample_distinct, sample_rows
from activegp.models.foreign import name_columns
from activegp.models.text_classifier import TextClassifier
from activegp.models.vector_classifier import GPClassifier

with needing("ray"):
    import ray
    import ray.data

    from activegp.integrations._ray_rows import Spread, SpreadInputs
    from activegp.integrations._ray_start import connect


class RayPool(Pool):
    """Give this to `ActiveLearner` as its pool. Up to rounding, it picks what one process would.

    Args:
        rows: A Ray `Dataset`, or texts or a dense matrix in memory.
        column: The dataset's column of texts or of vectors, if it has several.
        classifier: A `TextClassifier` with the head "gp", or a `GPClassifier`, to copy.
        address: Of a cluster. By default Ray is used as it is connected, or else started here.
        random_state: The seed of the features; give the learner the same.
    """

    def __init__(
        self,
        rows: Any,
        *,
        column: str | None = None,
        classifier: Classifier | None = None,
        address: str | None = None,
        random_state: int = 0,
    ) -> None:
        check_count("random_state", random_state, minimum=0)
        if getattr(classifier, "head", "gp") != "gp":
            raise ValueError("a RayPool cannot fine-tune; give a classifier with the head 'gp'")
        array = None if isinstance(rows, ray.data.Dataset) else _as_array(rows)
        self._column_names = None if array is None else getattr(rows, "columns", None)
        self._owns_ray = connect(address)
        try:
            dataset = rows if array is None else ray.data.from_numpy(array)
            self._source = Spread.of(dataset, _chosen_column(dataset, column))
            sample = self._source.fetch(sample_rows(len(self._source), 100, 0))
            super().__init__(sample, classifier, random_state)
        except BaseException:
            self.close()
            raise
        self._size = len(self._source)

    def __getitem__(self, rows: ArrayLike) -> Any:
        """Fetch the texts or vectors at some positions, such as for an oracle."""
        found = self._source.fetch(as_positions(rows, len(self)))
        return found if isinstance(self._classifier, TextClassifier) else np.array(found)

    def close(self) -> None:
        """Leave or stop Ray, unless it was connected before. A fitted classifier still works."""
        if self._owns_ray:
            self._owns_ray = False
            ray.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @cached_property
    def prepared(self) -> Prepared:
        """The map to the inputs is fitted here, on the sample that one process would take."""
        classifier, originals, names = self._classifier, None, self._column_names
        if isinstance(classifier, GPClassifier):
            sample = self[sample_rows(len(self), REFERENCE_ROWS, classifier.seed())]
            features = classifier.fit_features(name_columns(sample, names), self._read_column)
        else:
            originals = self._originals()
            rows = sample_distinct(originals, REFERENCE_ROWS, classifier.seed())
            if blank := int((originals < 0).sum()):
                warnings.warn(f"{blank:,} of {len(self):,} rows have no text", stacklevel=2)
            features, names = classifier.fit_features(self[rows]), None
        empty = features.inputs[:0].clone()
        spread = self._source.mapped(partial(_inputs, classifier.uncached(), names))
        originals = self._originals() if originals is None else originals
        return Prepared(classifier, SpreadInputs(spread, empty), originals, ())

    def scanner(self) -> Scanner:
        inputs = self.prepared.inputs
        assert isinstance(inputs, SpreadInputs)
        return inputs.as_float32()

    def texts_at(self, rows: Sequence[int]) -> Sequence[str]:
        with blanks_uncounted():
            return as_texts(self[rows]) if isinstance(self._classifier, TextClassifier) else ()

    def _originals(self) -> Any:
        return first_rows(self._source.mapped(partial(_keys, self._classifier)).fetch_all())

    def _read_column(self, index: int) -> Any:
        return self._source.mapped(lambda rows: rows[:, index]).fetch_all()


def _inputs(classifier: Classifier, column_names: Any, rows: Any) -> Any:
    with blanks_uncounted():
        return classifier.inputs(name_columns(rows, column_names)).numpy()


def _keys(classifier: Classifier, rows: Any) -> Any:
    with blanks_uncounted():
        return classifier.copy_keys(rows)


def _as_array(rows: Any) -> Any:
    if sparse.issparse(rows):
        raise TypeError("a RayPool needs texts or a dense matrix, not a sparse one")
    if len(rows) == 0:
        raise ValueError("the pool has no rows")
    if holds_texts(rows):
        with blanks_uncounted():
            return np.array(as_texts(rows), dtype=object)
    matrix = np.asarray(rows)  # of objects, if a DataFrame mixes Boolean and numeric columns
    return matrix.astype(np.float64) if matrix.dtype == object else matrix


def _chosen_column(dataset: Any, column: str | None) -> str:
    names = dataset.columns() or []
    if column is None and len(names) == 1:
        return names[0]
    if (column := column or "text") not in names:
        raise ValueError(f"the dataset has no column {column!r}; give column= one of {names}")
    return column
