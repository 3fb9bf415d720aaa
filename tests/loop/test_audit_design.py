"""Inclusion rates, recovered from a log that does not record when rows were added."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from activegp.loop.audit_design import assign_strata, compute_inclusion_rates
from activegp.loop.chance import audit_whole_pool
from activegp.loop.log import Asked, Labelled, Log


def draw_audit_rows(log, originals, count):
    asks = audit_whole_pool(originals, log, count, seed=0)
    for ask in asks:
        log.append(ask)
    return asks


@given(
    first_size=st.integers(10, 40),
    added_count=st.integers(1, 40),
    early_count=st.integers(1, 5),
    late_count=st.integers(0, 5),
)
def test_a_row_accumulates_the_probabilities_of_the_draws_since_it_was_added(
    first_size, added_count, early_count, late_count
):
    log, originals = Log(), np.arange(first_size + added_count)
    early = sum(a.probability for a in draw_audit_rows(log, originals[:first_size], early_count))
    late = sum(a.probability for a in draw_audit_rows(log, originals, late_count))
    expected = np.repeat([early + late, late], [first_size, added_count])
    assert compute_inclusion_rates(originals, log, log.asked) == pytest.approx(expected)


def test_copies_and_rows_without_text_are_not_taken_for_added_rows():
    log, originals = Log(), np.append(np.arange(200) % 20, [-1, -1])
    log.append(Labelled(3, "a", 1))
    draw_audit_rows(log, originals, 8)
    is_covered = compute_inclusion_rates(originals, log, log.asked) > 0
    assert is_covered.tolist() == ((originals >= 0) & (originals != 3)).tolist()


def test_added_copies_are_covered_and_other_added_rows_are_not():
    log = Log()
    draw_audit_rows(log, np.arange(50), 10)
    originals = np.concatenate([np.arange(50), np.arange(50, 70), np.arange(50)])
    is_covered = compute_inclusion_rates(originals, log, log.asked) > 0
    assert is_covered.tolist() == (originals < 50).tolist()


def test_a_later_draw_from_the_affordable_rows_does_not_shrink_the_pool():
    log, originals = Log(), np.arange(100)
    draw_audit_rows(log, originals, 5)
    log.append(Asked(min(set(range(9)) - set(log.asked)), "audit", 1 / 10))
    assert np.ptp(compute_inclusion_rates(originals, log, log.asked)) == 0


def test_only_the_given_audit_rows_cover_anything():
    log, originals = Log(), np.arange(30)
    ignored, counted = (draw_audit_rows(log, originals, 3) for _ in range(2))
    rates = compute_inclusion_rates(originals, log, [ask.row for ask in counted])
    assert set(np.flatnonzero(rates == 0)) == {ask.row for ask in ignored}
    assert not compute_inclusion_rates(originals, log, []).any()


def test_a_draw_without_a_probability_covers_the_whole_pool():
    log = Log()
    log.append(Asked(0, "audit"))
    assert compute_inclusion_rates(np.arange(4), log, [0]).tolist() == [0.25] * 4


def test_strata_span_a_factor_of_two():
    assert assign_strata(np.array([8, 5, 4, 3, 0.1, 0])).tolist() == [0, 0, 0, 1, 2, -1]
