from functools import reduce

import numpy as np
import torch
from gpytorch.kernels import RBFKernel
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch.testing import assert_close

from activegp.acquisition.lookahead import Lookahead
from activegp.acquisition.scan import Scored, Sieve
from activegp.models.latent import LatentModel
from activegp.samplers import ExactSampler, Gaussian


@given(
    scores=st.lists(st.integers(0, 4), min_size=1, max_size=60),
    blocks=st.integers(1, 7),
    power=st.sampled_from([None, 1, 4]),
    seed=st.integers(0, 2**62),
)
def test_a_shortlist_does_not_depend_on_the_blocks_or_their_order(scores, blocks, power, seed):
    scores, sieve = np.array(scores, float), Sieve(8, seed, power)
    rows = np.random.default_rng(seed).permutation(len(scores))
    parts = [sieve.merge(Scored(part, scores[part])) for part in np.array_split(rows, blocks)]
    whole = sieve.merge(Scored(np.arange(len(scores)), scores))
    assert reduce(sieve.merge, parts).rows.tolist() == whole.rows.tolist()


def test_a_sieve_samples_in_proportion_to_the_power_of_the_score():
    scored = Scored(np.arange(3), np.array([1.0, 2.0, 3.0]))
    firsts = [Sieve(1, seed, power=2).merge(scored).rows[0] for seed in range(4000)]
    assert_allclose(np.bincount(firsts) / 4000, np.array([1, 4, 9]) / 14, atol=0.025)


def test_looking_ahead_equals_conditioning_on_any_labels():
    X = torch.randn(50, 2, generator=torch.Generator().manual_seed(0))
    seen, taken, candidates, targets = X[:10], X[10:13], X[13:20], X[20:]

    def posterior(*parts):
        rows = torch.cat(parts)
        return ExactSampler().condition(RBFKernel(), Gaussian(0.2), rows, torch.zeros(len(rows)))

    plan = Lookahead(LatentModel(posterior(seen), 0.2, 1.0), candidates, targets, taken)
    known = torch.cat([seen, taken, candidates[plan.choose(2, plan.variance_removed)]])
    totals = [posterior(known, row[None]).marginals(targets)[1].sum() for row in candidates]
    removed = posterior(known).marginals(targets)[1].sum() - torch.stack(totals)
    assert_close(plan.variance_removed(), removed, atol=1e-4, rtol=0)
