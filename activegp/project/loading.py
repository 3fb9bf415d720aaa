"""Getting a classifier from a folder."""

import os
from pathlib import Path

from activegp.models.classifier import Classifier
from activegp.models.storage import read_model
from activegp.models.text_classifier import TextClassifier
from activegp.models.vector_classifier import GPClassifier
from activegp.project.store import FILE_NAME

_KINDS = {kind.kind: kind.restored for kind in (GPClassifier, TextClassifier)}


def load(folder: str | os.PathLike[str]) -> Classifier:
    """Return the classifier that `save` wrote to `folder`, or that a project's labels give.

    A saved one needs no network and writes nothing, and several threads may use it at once.
    """
    path = Path(folder).expanduser()
    if not (path / FILE_NAME).exists():
        return read_model(path, _KINDS)
    from activegp.project.learner import ProjectLearner

    return ProjectLearner(path).classifier_
