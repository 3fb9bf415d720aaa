"""Active learning with fast Gaussian-process sampling."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from activegp.loop.learner import ActiveLearner
    from activegp.models.text_classifier import TextClassifier
    from activegp.models.vector_classifier import GPClassifier
    from activegp.project.learner import ProjectLearner
    from activegp.project.loading import load

__all__ = ["ActiveLearner", "GPClassifier", "ProjectLearner", "TextClassifier", "load"]

# Names load on first use, so that commands which need no model do not wait for torch.
_HOMES = {
    "ActiveLearner": "activegp.loop.learner",
    "GPClassifier": "activegp.models.vector_classifier",
    "ProjectLearner": "activegp.project.learner",
    "TextClassifier": "activegp.models.text_classifier",
    "load": "activegp.project.loading",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'activegp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
