"""Reading any scikit-learn classifier: the rows as its last step sees them, and its members."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from activegp.models.labels import class_numbers, sorted_classes

# Boosted members correct one another, so that their disagreement is no uncertainty.
_BAGGED = BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier


def is_fitted(estimator: Any) -> bool:
    if not hasattr(estimator, "__sklearn_tags__"):
        return hasattr(estimator, "classes_")
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def last_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return the classifier within searches and pipelines, and the rows that it would get."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(estimator, Pipeline):
        return estimator, X
    if len(estimator) > 1 and is_fitted(estimator):
        X = estimator[:-1].transform(X)
    elif len(estimator) > 1:  # some steps insist on labels
        X = clone(estimator[:-1]).fit_transform(X, np.arange(count_rows(X)) % 2)
    return last_step(estimator[-1], X)


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def as_numbers(X: Any) -> Any:
    """Flatten images, number categories and fill gaps, which some estimators take as they are."""
    if sparse.issparse(X):
        return sparse.csr_array(X)
    if hasattr(X, "select_dtypes"):
        import pandas

        frame = pandas.get_dummies(X).astype(float).rename(columns=str)
        return frame.fillna(frame.median()).fillna(0)
    matrix = np.asarray(X).reshape(len(X), -1)
    gaps = matrix.dtype.kind == "f" and np.isnan(matrix).any()
    return SimpleImputer(strategy="median").fit_transform(matrix) if gaps else matrix


def name_columns(matrix: Any, column_names: Any) -> Any:
    """Return `matrix` as a DataFrame with these `column_names`, or unchanged if they are None."""
    if column_names is None:
        return matrix
    import pandas

    return pandas.DataFrame(matrix, columns=column_names)


def is_bagged(estimator: Any) -> bool:
    return isinstance(estimator, _BAGGED)


def bagged_draws(ensemble: Any, X: Any) -> NDArray[np.float64]:
    """Return each member's probabilities. Members know classes by number, and columns by place."""
    X = X.tocsr() if sparse.issparse(X) else np.asarray(X)
    members, classes = ensemble.estimators_, np.arange(len(ensemble.classes_))
    columns = getattr(ensemble, "estimators_features_", [slice(None)] * len(members))
    pairs = zip(members, columns, strict=True)
    return np.stack([proba_over(classes, member, X[:, own]) for member, own in pairs])


def committee_draws(members: Sequence[Any], X: Any) -> NDArray[np.float64]:
    classes = known_classes(members)
    return np.stack([proba_over(classes, member, X) for member in members])


def known_classes(estimators: Sequence[Any]) -> NDArray[Any]:
    return sorted_classes(label for estimator in estimators for label in estimator.classes_)


def proba_over(classes: NDArray[Any], estimator: Any, X: Any) -> NDArray[np.float64]:
    """Return probabilities for all `classes`, or a vote if the estimator has none."""
    proba = np.zeros((count_rows(X), len(classes)))
    if hasattr(estimator, "predict_proba"):
        proba[:, class_numbers(estimator.classes_, classes)] = estimator.predict_proba(X)
    else:
        proba[np.arange(len(proba)), class_numbers(estimator.predict(X), classes)] = 1
    return proba
