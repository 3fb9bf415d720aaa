"""Query strategies for modAL, and its two learners, mended for current scikit-learn and pandas."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from activegp.acquisition.scan import Positions
from activegp.acquisition.scores import Floats
from activegp.acquisition.strategies import Strategy
from activegp.integrations._rows import as_labels, stack
from activegp.loop.advising import Adviser
from activegp.models.foreign import count_rows

if TYPE_CHECKING:
    from activegp.integrations._modal_learners import ActiveLearner, Committee

__all__ = [
    "ActiveLearner",
    "Committee",
    "auto_sampling",
    "epistemic_sampling",
    "expected_entropy_sampling",
    "max_prob_sampling",
    "sampling",
]

type Batch = tuple[Positions, Floats]


def sampling(
    learner: Any,
    X_pool: Any,
    n_instances: int = 1,
    *,
    strategy: Strategy = "auto",
    batch: str = "diverse",
    random_state: int = 0,
) -> Batch:
    """Return the positions in `X_pool` to ask about, best first, and their scores.

    Args:
        learner: A modAL learner or committee, fitted or not, or a bare classifier.
        X_pool: The rows to choose from.
        n_instances: How many to choose.
        strategy: As for `activegp.ActiveLearner`, so also a score of your own.
        batch: "diverse" spreads the batch out, and "top" takes the plain highest scores.
        random_state: The seed.
    """
    members = getattr(learner, "learner_list", [learner])
    taught = next((m for m in members if getattr(m, "X_training", None) is not None), None)
    X, size, labels = X_pool, count_rows(X_pool), []
    if taught is not None:
        X, labels = stack(X_pool, taught.X_training), as_labels(taught.y_training)
    is_modal = hasattr(learner, "query_strategy")
    adviser = vars(learner).setdefault("_activegp_adviser", Adviser()) if is_modal else Adviser()
    return adviser.choose(
        [member.estimator for member in members] if is_modal else members,
        X,
        dict(enumerate(labels, size)),
        np.arange(size),
        n_instances,
        strategy=strategy,
        batch=batch,
        seed=random_state,
    )


def auto_sampling(learner: Any, X_pool: Any, n_instances: int = 1, **options: Any) -> Batch:
    """Ask where a label says most about the doubtful rows. The options are those of `sampling`."""
    return sampling(learner, X_pool, n_instances, strategy="auto", **options)


def expected_entropy_sampling(
    learner: Any, X_pool: Any, n_instances: int = 1, **options: Any
) -> Batch:
    """Ask where a typical draw is least sure."""
    return sampling(learner, X_pool, n_instances, strategy="expected-entropy", **options)


def epistemic_sampling(learner: Any, X_pool: Any, n_instances: int = 1, **options: Any) -> Batch:
    """Ask where the draws disagree most."""
    return sampling(learner, X_pool, n_instances, strategy="epistemic", **options)


def max_prob_sampling(learner: Any, X_pool: Any, n_instances: int = 1, **options: Any) -> Batch:
    """Ask where the most probable class is likeliest to be wrong."""
    return sampling(learner, X_pool, n_instances, strategy="max-prob", **options)


def __getattr__(name: str) -> object:
    """Only the learners need modAL itself."""
    if name not in ("ActiveLearner", "Committee"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("activegp.integrations._modal_learners"), name)
