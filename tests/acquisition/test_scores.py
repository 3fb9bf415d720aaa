import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose
from scipy.stats import entropy

from activegp.acquisition import epistemic, expected_entropy, max_prob

weights = arrays(float, array_shapes(min_dims=3, max_dims=3), elements=st.integers(0, 3))


@given(weights=weights, dtype=st.sampled_from([np.float32, np.float64]))
def test_scores_match_their_definitions_even_at_zero_and_one(weights, dtype):
    weights[..., 0] += weights.sum(2) == 0
    draws = (weights / weights.sum(2, keepdims=True)).astype(dtype)
    draws.flags.writeable = False
    mean = draws.mean(0)
    assert_allclose(expected_entropy(draws), entropy(draws, axis=2).mean(0), atol=1e-6)
    assert_allclose(epistemic(draws), entropy(draws, mean, axis=2).mean(0), atol=1e-6)
    assert_allclose(max_prob(draws), 1 - mean.max(1))
    assert (epistemic(draws) >= 0).all()


@pytest.mark.parametrize("score", [expected_entropy, epistemic, max_prob])
def test_probabilities_without_a_draws_axis_are_refused(score):
    with pytest.raises(ValueError, match=r"\(draws, rows, classes\)"):
        score(np.full((5, 2), 0.5))
