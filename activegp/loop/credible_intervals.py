"""Beta-binomial posteriors for the classifier's errors on rows of unknown class.

The model's probabilities give the expected errors. The audit rows, each predicted without its own
label, correct that expectation, as in prediction-powered inference.

A count is an array of `1 + DRAW_COUNT` values: the point estimate, then the posterior draws.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from activegp.acquisition.scores import Floats
from activegp.loop.estimate import UNDEFINED, Interval

DRAW_COUNT = 4000
TAIL_PROBABILITY = 0.035  # not 0.05: the posterior is approximate, and 90% must still be covered

_JEFFREYS = 0.5  # the pseudo-count of each outcome
_LOG_ODDS_GRID = np.linspace(-5, 9, 57)  # confidences are rounded to this grid
_LOG_ODDS_BANDWIDTH = 1.0


class AuditLabels(NamedTuple):
    proba: Floats  # (rows, classes), leave-one-out
    class_indices: NDArray[np.intp]
    design_weights: Floats  # the inverse of each row's inclusion probability, up to a factor


class _ErrorRates(NamedTuple):
    """Fractions of all rows: a scalar, and two arrays with one entry per class."""

    total: Floats
    false_positive: Floats
    false_negative: Floats

    @classmethod
    def from_masses(cls, masses: Floats, proba: Floats) -> "_ErrorRates":
        """Sum the `masses` (rows, classes) that lie off each row's predicted class."""
        is_predicted = _mask_predictions(proba)
        errors = np.where(is_predicted, 0, masses)
        return cls(np.asarray(errors.sum()), errors.sum(1) @ is_predicted, errors.sum(0))


@dataclass(frozen=True, eq=False)
class Stratum:
    """Rows of unknown class, and the audit rows that were drawn from among them."""

    proba: Floats  # of a uniform sample of the rows
    row_count: float
    independent_count: float  # at most `row_count`: copies are right or wrong together
    audits: AuditLabels | None = None  # without any, all rows may be right or all wrong
    prior_sample_size: float = 0.0  # the number of audit labels that `proba` is worth

    def draw_errors(self, rng: np.random.Generator) -> Floats:
        """Return the count of misclassified rows."""
        rate = float(self._error_rates.total)
        return self._draw_count(rate, 1 - rate, rng)

    def draw_members(self, class_index: int, rng: np.random.Generator) -> Floats:
        """Return the counts of a class's true positives and false negatives, stacked."""
        predicted, rates = self.predicted_fractions[class_index], self._error_rates
        false_positive = min(rates.false_positive[class_index], predicted)
        false_negative = min(rates.false_negative[class_index], 1 - predicted)
        hits = self._draw_count(predicted - false_positive, false_positive, rng)
        misses = self._draw_count(false_negative, 1 - predicted - false_negative, rng)
        return np.stack([hits, misses])

    @cached_property
    def predicted_fractions(self) -> Floats:
        return _mask_predictions(self.proba).mean(0)

    @cached_property
    def _audit_weights(self) -> Floats:
        """Importance weights that sum to Kish's effective sample size.

        They give the audit rows the distribution of confidence that the stratum has now. Audit
        rows were drawn while it still held uncertain rows that have since been labelled.
        """
        assert self.audits is not None
        audit_bins, design_weights = _bin_confidence(self.audits.proba), self.audits.design_weights
        bin_count = len(_LOG_ODDS_GRID)
        target_mass = np.bincount(_bin_confidence(self.proba), minlength=bin_count)
        audit_mass = np.bincount(audit_bins, design_weights, minlength=bin_count)
        distances = np.subtract.outer(_LOG_ODDS_GRID, _LOG_ODDS_GRID) / _LOG_ODDS_BANDWIDTH
        kernel = np.exp(-np.square(distances) / 2)
        weights = design_weights * (kernel @ (target_mass / (kernel @ audit_mass)))[audit_bins]
        return weights * weights.sum() / np.square(weights).sum()

    @cached_property
    def _error_rates(self) -> _ErrorRates:
        expected = _ErrorRates.from_masses(self.proba / len(self.proba), self.proba)
        if self.audits is None:
            return expected
        proba, weights = self.audits.proba, self._audit_weights[:, None]
        one_hot = self.audits.class_indices[:, None] == np.arange(proba.shape[1])
        total, *by_class = map(
            self._correct_rates,
            expected,
            _ErrorRates.from_masses(weights * proba, proba),
            _ErrorRates.from_masses(weights * one_hot, proba),
        )
        # With many classes the total is far more precise than its parts, so they are scaled to it.
        total = np.minimum(total, 1)
        return _ErrorRates(total, *(part * total / (part.sum() + 1e-300) for part in by_class))

    def _correct_rates(self, rates: Floats, expected: Floats, observed: Floats) -> Floats:
        """Correct the model's `rates` by the audit rows' `observed` and `expected` error counts.

        An excess is added (the difference estimator). A deficit scales the rate down (the ratio
        estimator), which keeps it from becoming negative.
        """
        prior = self.prior_sample_size * rates + 1e-300
        return np.where(
            observed > expected,
            rates + (observed - expected) / self._sample_size,
            rates * (observed + prior) / (expected + prior),
        )

    @cached_property
    def _sample_size(self) -> float:
        return float(self._audit_weights.sum()) + self.prior_sample_size

    def _draw_count(self, positive: float, negative: float, rng: np.random.Generator) -> Floats:
        """Of rows that split into the fractions `positive` and `negative`, count the former."""
        fraction = positive + negative
        if self.audits is None:
            rates = np.asarray(rng.integers(2, size=DRAW_COUNT), dtype=np.float64)
        else:
            size, trials = self._sample_size, max(1, round(fraction * self.independent_count))
            rates = rng.binomial(trials, draw_rates(size * positive, size * negative, rng)) / trials
        return np.append(positive, fraction * rates) * self.row_count


def draw_total_errors(strata: Sequence[Stratum], rng: np.random.Generator) -> Floats:
    return sum((stratum.draw_errors(rng) for stratum in strata), np.zeros(1 + DRAW_COUNT))


def draw_total_members(
    strata: Sequence[Stratum], class_index: int, rng: np.random.Generator
) -> Floats:
    counts = (stratum.draw_members(class_index, rng) for stratum in strata)
    return sum(counts, np.zeros((2, 1 + DRAW_COUNT)))


def draw_rates(
    positives: Floats | float, negatives: Floats | float, rng: np.random.Generator
) -> Floats:
    """Draw a binomial's rate from its posterior under the Jeffreys prior."""
    return rng.beta(positives + _JEFFREYS, negatives + _JEFFREYS, DRAW_COUNT)


def summarize_ratio(counts: Floats, totals: Floats | float) -> Interval:
    """Return the point estimate and the 90% interval, leaving out the draws of 0 / 0."""
    undefined = np.full(len(counts), np.nan)
    ratios = np.divide(counts, totals, out=undefined, where=np.greater(totals, 0)).clip(0, 1)
    value, draws = float(ratios[0]), ratios[1:][~np.isnan(ratios[1:])]
    if np.isnan(value) or len(draws) == 0:
        return UNDEFINED
    low, high = np.quantile(draws, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]).tolist()
    return Interval(value, min(low, value), max(high, value))


def _bin_confidence(proba: Floats) -> NDArray[np.intp]:
    return _LOG_ODDS_GRID[:-1].searchsorted(logit(proba.max(1).clip(max=1)))


def _mask_predictions(proba: Floats) -> NDArray[np.bool_]:
    return proba.argmax(1)[:, None] == np.arange(proba.shape[1])
