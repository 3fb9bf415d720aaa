"""The posterior of the errors in a stratum, against closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, betabinom

from activegp.loop.credible_intervals import TAIL_PROBABILITY, AuditLabels, Stratum, summarize_ratio

QUANTILES = [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]
LARGE_COUNT = 10**7
CONFIDENT, UNCERTAIN = [0.99, 0.01], [0.55, 0.45]


def make_audits(proba, class_indices):
    return AuditLabels(np.asarray(proba), np.asarray(class_indices), np.ones(len(class_indices)))


def estimate_error_rate(proba, audits, *, row_count=LARGE_COUNT, prior_sample_size=0):
    stratum = Stratum(np.asarray(proba), row_count, row_count, audits, prior_sample_size)
    return summarize_ratio(stratum.draw_errors(np.random.default_rng(0)), row_count)


def test_without_a_prior_the_interval_is_jeffreys():
    proba = np.tile([0.7, 0.3], (50, 1))
    audits = make_audits(proba, np.repeat([0, 1], [40, 10]))
    expected = pytest.approx([0.2, *beta.ppf(QUANTILES, 10.5, 40.5)], abs=0.008)
    assert estimate_error_rate(proba, audits) == expected
    stratum = Stratum(proba, LARGE_COUNT, LARGE_COUNT, audits)
    hits, misses = stratum.draw_members(1, np.random.default_rng(0))
    assert summarize_ratio(hits + misses, LARGE_COUNT) == expected


def test_few_rows_without_audit_errors_have_a_beta_binomial_interval():
    proba = np.tile(CONFIDENT, (20, 1))
    interval = estimate_error_rate(proba, make_audits(proba, [0] * 20), row_count=40)
    assert interval == pytest.approx(
        [0, 0, betabinom.ppf(QUANTILES[1], 40, 0.5, 20.5) / 40], abs=0.026
    )
    assert interval.low == 0


@pytest.mark.parametrize("error_count", [0, 12])
def test_the_prior_counts_as_that_many_audit_labels(error_count):
    proba = np.tile([0.8, 0.2], (30, 1))
    audits = make_audits(proba, np.arange(30) < error_count)
    interval = estimate_error_rate(proba, audits, prior_sample_size=10)
    limits = beta.ppf(QUANTILES, error_count + 2.5, 38.5 - error_count)
    assert interval == pytest.approx([(error_count + 2) / 40, *limits], abs=0.008)


def test_uncertain_audit_rows_neither_move_nor_narrow_the_interval_of_confident_rows():
    class_indices = np.repeat([0, 1], [19, 81])
    audits = make_audits(np.repeat([CONFIDENT, UNCERTAIN], [20, 80], axis=0), class_indices)
    expected = [0.05, *beta.ppf(QUANTILES, 1.5, 19.5)]
    assert estimate_error_rate([CONFIDENT], audits) == pytest.approx(expected, abs=0.008)


def test_design_weights_give_the_hajek_estimate():
    proba = np.tile([0.7, 0.3], (4, 1))
    audits = AuditLabels(proba, np.array([0, 0, 0, 1]), np.array([1.0, 1, 1, 2]))
    assert estimate_error_rate(proba, audits).value == pytest.approx(0.4)


def test_without_audits_any_error_rate_is_possible():
    assert estimate_error_rate([CONFIDENT], None) == pytest.approx([0.01, 0, 1])


@given(seed=st.integers(0, 999), class_count=st.integers(1, 5), scale=st.sampled_from([1, 1000]))
def test_counts_are_between_zero_and_the_row_count(seed, class_count, scale):
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(np.ones(class_count) / scale, 12)
    stratum = Stratum(proba[:8], 8, 8, make_audits(proba[8:], rng.integers(class_count, size=4)))
    members = [stratum.draw_members(index, rng).sum(0) for index in range(class_count)]
    counts = np.array([stratum.draw_errors(rng), *members])
    assert -1e-9 <= counts.min() <= counts.max() <= 8 + 1e-9
