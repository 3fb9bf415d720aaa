"""modAL's learners, without the calls that scikit-learn 1.8 and pandas 2 have removed."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, check_consistent_length

from activegp.integrations._rows import needing, stack
from activegp.models.foreign import count_rows

with needing("modal"):
    from modAL import models


class _ByPosition:
    query_strategy: Any

    def query(self, X_pool: Any, *args: Any, return_metrics: bool = False, **options: Any) -> Any:
        """Return the positions that the strategy chooses, and their rows, whatever the index."""
        result = self.query_strategy(self, X_pool, *args, **options)
        rows, scores = result if isinstance(result, tuple) else (result, None)
        chosen = _take(X_pool, rows)
        return (rows, chosen, scores) if return_metrics else (rows, chosen)


class ActiveLearner(_ByPosition, models.ActiveLearner):
    """modAL's `ActiveLearner`. It also keeps labels of one class that its estimator refuses."""

    X_training: Any
    y_training: Any

    def fit(self, X: Any, y: Any, bootstrap: bool = False, **fit_kwargs: Any) -> Self:
        check_consistent_length(X, y)
        self.X_training, self.y_training = X, y
        return self._fit_to_known(bootstrap, **fit_kwargs)

    def teach(
        self, X: Any, y: Any, bootstrap: bool = False, only_new: bool = False, **fit_kwargs: Any
    ) -> None:
        if only_new:
            self._fit_on_new(X, y, bootstrap, **fit_kwargs)
        else:
            self._add_training_data(X, y)
            self._fit_to_known(bootstrap, **fit_kwargs)

    def _add_training_data(self, X: Any, y: Any) -> None:
        check_consistent_length(X, y)
        if self.X_training is not None:
            X, y = stack(self.X_training, X), stack(self.y_training, y)
        self.X_training, self.y_training = X, y

    def _fit_to_known(self, bootstrap: bool = False, **fit_kwargs: Any) -> Self:
        try:
            return self._fit_on_new(self.X_training, self.y_training, bootstrap, **fit_kwargs)
        except ValueError:
            if len(set(np.ravel(self.y_training))) > 1:
                raise
        return self

    def _fit_on_new(self, X: Any, y: Any, bootstrap: bool = False, **fit_kwargs: Any) -> Self:
        if bootstrap:  # modAL's users seed this through NumPy's global generator
            rows = np.random.choice(count_rows(X), count_rows(X))  # noqa: NPY002
            X, y = _take(X, rows), _take(y, rows)
        self.estimator.fit(X, y, **fit_kwargs)
        return self


class Committee(_ByPosition, models.Committee):
    """modAL's `Committee`, for members that are this module's `ActiveLearner`."""


def _take(X: Any, rows: Any) -> Any:
    if hasattr(X, "new_tensor"):
        return X[rows]
    return _safe_indexing(X.tocsr() if sparse.issparse(X) else X, rows)
