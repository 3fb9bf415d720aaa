"""Measures of a classifier. Classes are numbered, and probabilities are (rows, classes)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

type Floats = NDArray[np.float64]


class Detection(NamedTuple):
    auroc: float
    aupr: float  # the average precision
    fpr95: float  # the least false-positive rate at a recall of 95% or more


class Review(NamedTuple):
    accuracy: Floats  # of the model and a perfect reviewer together
    efficiency: Floats  # the share of the reviewed rows that were wrong


def auroc(truth: NDArray[np.intp], proba: Floats) -> float:
    """The area under the ROC curve, one class against the rest, averaged over those in `truth`.

    It is NaN where `truth` has fewer than two classes.

    >>> auroc(np.array([0, 0, 1, 1]), np.array([[0.9, 0.1], [0.4, 0.6], [0.5, 0.5], [0.2, 0.8]]))
    0.75
    """
    present, codes, positives = np.unique(truth, return_inverse=True, return_counts=True)
    if len(present) < 2:
        return math.nan
    ranks = rankdata(proba.T[present], axis=1)[codes, np.arange(len(truth))]
    wins = np.bincount(codes, ranks) - positives * (positives + 1) / 2  # Mann and Whitney's U
    return float(np.mean(wins / (positives * (len(truth) - positives))))


def aupr(truth: NDArray[np.intp], proba: Floats) -> float:
    """The average precision for the second of two classes, or its mean over those in `truth`."""
    classes = [1] if proba.shape[1] == 2 else np.unique(truth).tolist()
    return float(np.mean([detection(truth == code, proba[:, code]).aupr for code in classes]))


def log_loss(truth: NDArray[np.intp], proba: Floats) -> float:
    """The mean negative log-likelihood. A probability counts as at least 1e-15."""
    return float(-np.log(proba[np.arange(len(truth)), truth].clip(1e-15)).mean())


def macro_f1(truth: NDArray[np.intp], predicted: NDArray[np.intp]) -> float:
    """The mean F1 score of the classes that occur in `truth` or `predicted`."""
    totals = np.bincount(np.concatenate([truth, predicted]))
    hits = np.bincount(truth[truth == predicted], minlength=len(totals))
    return float(np.mean(2 * hits[totals > 0] / totals[totals > 0]))


def calibration_error(truth: NDArray[np.intp], proba: Floats, bins: int = 15) -> float:
    """The mean gap between the top class's probability and its accuracy, in bins of equal mass.

    >>> calibration_error(np.array([0, 1, 0, 0]), np.array([[0.75, 0.25]] * 2 + [[1, 0]] * 2), 2)
    0.125
    """
    confidence, accuracy, share = reliability(truth, proba, bins)
    return float(np.abs(confidence - accuracy) @ share)


def reliability(
    truth: NDArray[np.intp], proba: Floats, bins: int = 15
) -> tuple[Floats, Floats, Floats]:
    """Each bin's mean top probability, its accuracy, and its share of the rows."""
    confidence, right = proba.max(1), proba.argmax(1) == truth
    parts = np.array_split(confidence.argsort(kind="stable"), min(bins, len(truth)))
    rows = [(confidence[part].mean(), right[part].mean(), len(part) / len(truth)) for part in parts]
    first, second, third = np.array(rows).T
    return first, second, third


def detection(positive: NDArray[np.bool_], scores: Floats) -> Detection:
    """How well high scores mark the positive rows. All NaN without rows of both kinds.

    >>> detection(np.array([True, False, True, False]), np.array([4.0, 3.0, 3.0, 1.0]))
    Detection(auroc=0.875, aupr=0.8333333333333333, fpr95=0.5)
    """
    if positive.all() or not positive.any():
        return Detection(math.nan, math.nan, math.nan)
    flagged, hits = _running_hits(positive, scores)
    recall, false_rate = hits / hits[-1], (flagged - hits) / (flagged[-1] - hits[-1])
    return Detection(
        float(np.trapezoid(recall, false_rate)),
        float(np.diff(recall) @ (hits[1:] / flagged[1:])),
        float(false_rate[np.argmax(20 * hits >= 19 * hits[-1])]),
    )


def review(wrong: NDArray[np.bool_], scores: Floats, shares: Floats) -> Review:
    """The outcome of giving a reviewer each of `shares` of the rows, the highest scores first.

    A share is rounded to whole rows, but never to none. Tied rows count as if taken at random.
    """
    reviewed = np.round(shares * len(wrong)).clip(np.sign(shares))
    mended = np.interp(reviewed, *_running_hits(wrong, scores))
    return Review(1 - (wrong.sum() - mended) / len(wrong), mended / reviewed.clip(1))


def _running_hits(
    positive: NDArray[np.bool_], scores: Floats
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Count the rows, and the positive ones, above each threshold, from none of them to all."""
    order = np.argsort(-scores)
    ordered = scores[order]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    return np.append(0, ends + 1), np.append(0, positive[order].cumsum()[ends])
