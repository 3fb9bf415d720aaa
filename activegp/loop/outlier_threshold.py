"""The outlier score beyond which a text is flagged."""

import math

import numpy as np

from activegp.acquisition.scan import Positions
from activegp.loop.log import Log
from activegp.loop.pool import Prepared
from activegp.loop.refitting import Refitter
from activegp.models.features import sample_rows
from activegp.models.lessons import UNLABELLED_ROWS
from activegp.models.novelty import far_limit
from activegp.models.text_classifier import TextClassifier

_ADJACENT_OFFSETS = np.arange(-4, 5)
_MIN_ADJACENT_ROWS = 30


def compute_outlier_threshold(pool: Prepared, log: Log, refitter: Refitter, seed: int) -> float:
    """Return the frozen classifier's outlier score beyond which a text is unlike the labelled ones.

    It is the lower of two estimates, since each errs upwards. Cross-validated scores of the
    labelled rows do, because queries favour unusual rows. Scores of the unlabelled rows adjacent to
    them do if outliers are interleaved, but are unaffected by rows that were appended later.
    """
    classifier = refitter.fitted(log)
    assert isinstance(classifier, TextClassifier)
    rows, adjacent_threshold = _find_adjacent_rows(pool.originals, list(log.labels)), math.inf
    if len(rows) >= _MIN_ADJACENT_ROWS:
        texts = [pool.texts[row] for row in rows[sample_rows(len(rows), UNLABELLED_ROWS, seed)]]
        adjacent_threshold = far_limit(classifier.outlier_score(texts))
    return min(adjacent_threshold, far_limit(classifier.cross_validate_outlier_scores()))


def _find_adjacent_rows(originals: Positions, labelled: list[int]) -> Positions:
    """Return the distinct texts near labelled rows in the pool's order, without labelled copies."""
    indices = np.add.outer(labelled, _ADJACENT_OFFSETS).clip(0, len(originals) - 1)
    return np.setdiff1d(originals[indices], [-1, *originals[labelled]])
