"""What the classifiers share: a map to the GP's inputs, then a posterior on them."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d
from torch import Tensor

from activegp._checks import check_choice, check_count, is_missing
from activegp.models.evidence import Hyperparameters
from activegp.models.features import REFERENCE_ROWS, sample_rows
from activegp.models.inputs import LocalInputs
from activegp.models.labels import class_numbers, sorted_classes
from activegp.models.latent import SAMPLERS, LatentModel, fit_kernel
from activegp.models.lessons import Lessons
from activegp.models.predictive import Predictive
from activegp.models.storage import write_model
from activegp.samplers.inputs import RandomState


class PoolFeatures(NamedTuple):
    inputs: LocalInputs
    originals: NDArray[np.intp]  # the first row of which each is a copy; -1 for rows without text
    texts: Sequence[str] = ()


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """Beside scikit-learn's methods, this has those with which a learner refits cheaply.

    It calls `fit_features` once, `fit_kernel` as the labels grow, and `refitted` each round on the
    inputs of the rows that have labels.
    """

    kind: ClassVar[str]  # its name in a saved model
    sampler: str
    random_state: Any
    features_: Any
    model_: Predictive
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's most probable class."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return calibrated probabilities (rows, classes), in the order of `classes_`."""
        check_is_fitted(self, "model_")
        return self.model_.proba(self.inputs(X))

    def sample_proba(
        self, X: Any, n_draws: int = 64, *, random_state: RandomState = None
    ) -> NDArray[np.floating[Any]]:
        """Return joint posterior draws of the probabilities (draws, rows, classes).

        From 32 draws on, their mean equals `predict_proba`; for fewer, their expectation does.
        Without a `random_state`, they follow the classifier's own.
        """
        check_is_fitted(self, "model_")
        seed = self.seed() if random_state is None else random_state
        return self.model_.sample_proba(self.inputs(X), n_draws, seed)

    @abstractmethod
    def outlier_score(self, X: Any) -> NDArray[np.float64]:
        """Return how unlike the labelled rows each row is: a distance, to compare between rows."""

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write all that `activegp.load` needs. A model already there stays until this is whole."""
        check_is_fitted(self, "model_")
        options = self.get_params() | {"random_state": self.seed()}
        shared = {"model": self.model_, "novelty": self._novelty, "classes": self.classes_.tolist()}
        state = {"options": options, "features": self.features_, **shared, **self._own_state()}
        write_model(Path(folder).expanduser(), self.kind, state)

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        """Return the classifier whose `save` wrote this."""
        classifier = cls(**state["options"])
        classifier.features_, classifier.model_ = state["features"], state["model"]
        classifier.classes_ = sorted_classes(state["classes"])
        classifier._novelty = state["novelty"]
        classifier._restore_own(state)
        return classifier

    @abstractmethod
    def fit_features(self, pool: Any) -> PoolFeatures:
        """Fit `features_` on unlabelled rows."""

    @abstractmethod
    def inputs(self, X: Any) -> Tensor:
        """Return the GP's inputs for new rows."""

    @abstractmethod
    def copy_keys(self, X: Any) -> NDArray[np.uint64]:
        """Return a number for each row that only its copies share, or 0 for one without text."""

    def uncached(self) -> Self:
        """Return this classifier as it is sent to workers, where it should leave no files."""
        return self

    def directions(self, descriptions: Sequence[str]) -> Tensor | None:
        """Return where each description points among the inputs, if the inputs have a meaning."""
        return None

    def fit_kernel(self, lessons: Lessons) -> Hyperparameters:
        """Return the kernel and noise that best explain the labels."""
        return fit_kernel(self.features_.layout, lessons, self.seed())

    def refitted(self, lessons: Lessons, kernel: Hyperparameters) -> Self:
        """Return a copy with these features, fitted on `lessons`."""
        return copy.copy(self)._fit_model(lessons, kernel)

    def _fit_model(self, lessons: Lessons, kernel: Hyperparameters | None = None) -> Self:
        kernel = kernel or self.fit_kernel(lessons)
        model = LatentModel.fit(kernel, lessons, sampler=self.sampler, seed=self.seed())
        return self._adopt(model, lessons)

    def _adopt(self, model: Predictive, lessons: Lessons) -> Self:
        self.model_, self.classes_ = model, lessons.classes
        rows = sample_rows(len(lessons.codes), REFERENCE_ROWS, self.seed())
        self._known = self._keepsake(lessons, rows), lessons.codes[rows]
        self.__dict__.pop("_novelty", None)
        return self

    def _draft(self) -> Self:
        """Return a copy to fit, so that an interruption leaves this one as it was."""
        self.check_options()
        return copy.copy(self)

    def _become(self, fitted: Self) -> Self:
        self.__dict__ = fitted.__dict__
        return self

    @cached_property
    def _novelty(self) -> Any:
        """Fitted when first needed, which in a learner's rounds it seldom is."""
        return self._fit_novelty(*self._known)

    @abstractmethod
    def _keepsake(self, lessons: Lessons, rows: NDArray[np.intp]) -> Any:
        """Return what `_fit_novelty` will need of some labelled rows."""

    @abstractmethod
    def _fit_novelty(self, rows: Any, codes: NDArray[np.intp]) -> Any: ...

    @abstractmethod
    def _own_state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore_own(self, state: dict[str, Any]) -> None: ...

    def check_options(self) -> None:
        """Raise for an option that `fit` would refuse."""
        check_choice("sampler", self.sampler, SAMPLERS)
        if self.random_state is not None and not hasattr(self.random_state, "bytes"):
            check_count("random_state", self.random_state, minimum=0)

    def seed(self) -> int:
        """Return `random_state` if it is a number, and otherwise a new draw from it."""
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int.from_bytes((self.random_state or np.random.default_rng()).bytes(4))

    @staticmethod
    def _read_labels(y: Any, n_rows: int) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """Return the labels' class numbers, and the classes."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        labels = column_or_1d(y, warn=True)
        if len(labels) != n_rows:
            raise ValueError(f"X has {n_rows} rows, but y has {len(labels)} labels")
        if any(map(is_missing, labels)):
            raise ValueError("y contains NaN or None; leave rows without a label out of it")
        if labels.dtype.kind in "fc":
            assert_all_finite(labels, input_name="y")
            check_classification_targets(labels)  # refuses a regression's targets
        classes = sorted_classes(labels)
        if len(classes) < 2:
            raise ValueError(f"y has {len(classes)} class; fitting needs labels of at least two")
        return class_numbers(labels, classes), classes
