"""A fixed pool changes the work, and never the result."""

import pickle

import numpy as np
import pytest
import torch
from gpytorch.kernels import RBFKernel
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from activegp.samplers import (
    Bernoulli,
    ExactSampler,
    FixedPool,
    Gaussian,
    LaplaceSampler,
    MatheronSampler,
)

RNG = np.random.default_rng(0)
X, POOL = RNG.normal(size=(700, 4)), RNG.normal(size=(4500, 4))
X[45] = X[3]
KERNELS = [RBFKernel(), RBFKernel(active_dims=[0, 2])]
START = {
    "rows": list(range(20)),
    "kernel": 0,
    "likelihood": Gaussian(0.1),
    "shift": 0.0,
    "sampler": MatheronSampler(n_features=32),
    "seed": 0,
    "n_draws": 12,
}
CHANGES = {
    "append": lambda now: {
        "rows": now["rows"] + [max(now["rows"], default=40) + k for k in (1, 25)]
    },
    "prepend": lambda now: {"rows": [600, *now["rows"]]},
    "drop": lambda now: {"rows": now["rows"][:-2]},
    "replace": lambda now: {"rows": [row + 100 for row in now["rows"] if row < 400]},
    "relabel": lambda now: {"shift": now["shift"] + 1e-3},
    "kernel": lambda now: {"kernel": 1 - now["kernel"]},
    "noise": lambda now: {"likelihood": Gaussian(0.1001)},
    "outputs": lambda now: {"likelihood": Gaussian([[0.1, 0.3]])},
    "classes": lambda now: {"likelihood": Bernoulli()},
    "summary": lambda now: {"sampler": MatheronSampler(n_features=32, n_inducing=10)},
    "laplace": lambda now: {"sampler": LaplaceSampler(n_features=32)},
    "seed": lambda now: {"seed": now["seed"] + 1},
    "draws": lambda now: {"n_draws": now["n_draws"] + 1},
    "nothing": lambda now: {},
}


def condition(rows, kernel, likelihood, shift, sampler, dtype=np.float64, **_):
    y = X[rows, 0] > 0 if likelihood == Bernoulli() else X[rows, :2] + shift
    return sampler.condition(KERNELS[kernel], likelihood, X[rows].astype(dtype), y)


@given(
    changes=st.lists(st.sampled_from([*CHANGES, *["append"] * 8, "mean"]), min_size=3, max_size=8),
    memory=st.sampled_from([0, 10**6, 10**9]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_any_run_of_rounds_gives_what_plain_rows_give(changes, memory, dtype):
    rows, now = POOL.astype(dtype), START
    pool, tolerance = FixedPool(rows, memory=memory), 1e-4 if dtype is np.float32 else 1e-8
    for change in ["nothing", *changes]:
        now = now | CHANGES.get(change, CHANGES["append"])(now)
        posterior = condition(**now, dtype=dtype)
        paths = posterior.paths(now["n_draws"], random_state=now["seed"])
        function = posterior.mean if change == "mean" else paths
        values = function(pool)
        assert_close(values, function(rows), atol=tolerance, rtol=0)
        values.zero_()


def work(pool, count, seed):
    posterior = MatheronSampler().condition(
        KERNELS[0], Gaussian(0.1), X[:count].astype("f"), X[:count, 0]
    )
    paths = posterior.paths(128, random_state=seed)
    with FlopCounterMode(display=False) as counter:
        paths(pool)
    return counter.get_total_flops()


def test_more_observations_cost_a_small_part_of_the_arithmetic():
    pool = FixedPool(POOL.astype(np.float32))
    first = work(pool, 512, seed=0)
    assert all(work(pool, count, seed=0) < first / 8 for count in range(537, 700, 25))
    assert work(pool, 700, seed=1) > first


def test_a_pool_keeps_no_more_than_its_memory():
    rows = POOL.astype(np.float32)
    nothing, one_block = FixedPool(rows, memory=0), FixedPool(rows, memory=7 * 10**6)
    first = work(nothing, 512, seed=0)
    work(one_block, 512, seed=0)
    assert work(nothing, 512, seed=0) == first
    assert work(one_block, 512, seed=0) / first == pytest.approx(1 - 2048 / 4500, abs=0.03)


def test_an_interrupted_round_leaves_nothing_stale():
    pool = FixedPool(POOL)
    posteriors = [condition(**START | {"rows": list(range(count))}) for count in (20, 22, 24)]
    first, second, third = (posterior.paths(12, random_state=0) for posterior in posteriors)
    first(pool)
    next(second.blocks(pool))
    assert_close(third(pool), third(POOL))


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
def test_a_pool_has_its_own_rows_and_pickles_without_what_it_keeps(convert):
    rows = convert(POOL)
    pool, paths = FixedPool(rows), condition(**START).paths(12, random_state=0)
    unused, expected = len(pickle.dumps(pool)), paths(pool)
    rows *= 0
    assert len(pickle.dumps(pool)) < 1.01 * unused
    assert_close(paths(pickle.loads(pickle.dumps(pool))), expected)


def test_every_method_takes_a_pool():
    posterior, rows = condition(**START | {"sampler": ExactSampler()}), POOL[:50]
    for method in (
        posterior.mean,
        posterior.marginals,
        lambda X: posterior.covariance(X, X),
        lambda X: posterior.sample(X, 2, random_state=0),
    ):
        assert_close(method(FixedPool(rows)), method(rows))


def test_bad_pools_are_named():
    with pytest.raises(ValueError, match="NaN"):
        FixedPool([[np.nan]])
    with pytest.raises(ValueError, match="memory"):
        FixedPool(POOL, memory=-1)
    with pytest.raises(ValueError, match="3 columns"):
        condition(**START).mean(FixedPool(POOL[:, :3]))


@pytest.mark.parametrize("sampler", [MatheronSampler(), LaplaceSampler()], ids=repr)
def test_posteriors_side_by_side_keep_their_columns_and_are_independent(sampler):
    X = torch.rand(40, 3, generator=torch.Generator().manual_seed(0)).double()
    sides = X[:, :1], X[:, 1:]
    parts = [sampler.condition(RBFKernel(), Gaussian(0.1), side[:9], X[:9, 0]) for side in sides]
    joined = parts[0].beside(parts[1])
    apart = zip(
        *(part.marginals(side) for part, side in zip(parts, sides, strict=True)), strict=True
    )
    assert_close(joined.marginals(X), tuple(torch.cat(pair, dim=1) for pair in apart))
    draws = joined.sample(FixedPool(X), 2000, random_state=0)
    assert_close(draws, joined.sample(X, 2000, random_state=0))
    assert draws[:, 20].T.corrcoef()[0, 1].abs() < 0.1
