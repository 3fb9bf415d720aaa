"""Memory, and what happens at the limits."""

import numpy as np
import pytest
import torch
from gpytorch.kernels import MaternKernel, RBFKernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from activegp.samplers import (
    Bernoulli,
    ExactSampler,
    Gaussian,
    LaplaceSampler,
    MatheronSampler,
    Softmax,
    matheron,
)


class Allocations(TorchDispatchMode):
    """Records the size of the largest tensor made, for each precision."""

    def __init__(self):
        super().__init__()
        self.largest = {}

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            self.largest[tensor.dtype] = max(self.largest.get(tensor.dtype, 0), tensor.numel())
        return result


def normal(count, width=8):
    return np.random.default_rng(0).normal(size=(count, width)).astype(np.float32)


@pytest.mark.parametrize(
    "sampler", [MatheronSampler(n_features=128, n_inducing=64), LaplaceSampler(n_features=128)]
)
@pytest.mark.parametrize("likelihood", [Gaussian(0.1), Bernoulli()])
def test_working_memory_is_flat_in_observations_and_rows(sampler, likelihood):
    largest = []
    for count in (3000, 30_000):
        X = normal(count)
        with Allocations() as allocations:
            posterior = sampler.condition(RBFKernel(), likelihood, X, X[:, 0] > 0)
            posterior.sample(X, 2)
            posterior.marginals(X)
        largest.append(max(allocations.largest.values()))
    assert largest[0] == largest[1]


def test_a_long_covariance_is_made_in_blocks():
    X = normal(30_000).astype(float)
    posterior = MatheronSampler().condition(RBFKernel(), Gaussian(0.1), X[:200], X[:200, 0])
    with Allocations() as allocations:
        tall, wide = posterior.covariance(X, X[:3]), posterior.covariance(X[:3], X)
    assert max(allocations.largest.values()) < 30_000 * 200 / 5
    assert torch.allclose(tall, wide.mT)
    assert torch.allclose(tall[:, -9:], posterior.covariance(X[-9:], X[:3]))


def test_float32_rows_are_drawn_in_float32_blocks():
    X = normal(200)
    paths = MatheronSampler().condition(RBFKernel(), Gaussian(0.1), X, X[:, 0]).paths(2)
    with Allocations() as allocations:
        paths(normal(5000))
    assert allocations.largest[torch.float64] < allocations.largest[torch.float32] / 25


def test_the_exact_sampler_refuses_what_would_not_fit():
    X = normal(100_000)
    posterior = ExactSampler().condition(RBFKernel(), Gaussian(0.1), X[:9], X[:9, 0])
    with pytest.raises(ValueError, match=r"100,000 rows needs 320 GB.*MatheronSampler"):
        posterior.sample(X, 1)
    with pytest.raises(ValueError, match=r"100,000 observations needs 480 GB.*MatheronSampler"):
        ExactSampler().condition(RBFKernel(), Gaussian(0.1), X, X[:, 0])
    with pytest.raises(ValueError, match="in blocks"):
        posterior.covariance(X, X)


def test_too_many_paths_are_refused():
    posterior = MatheronSampler().condition(RBFKernel(), Gaussian(0.1), [0], [0])
    with pytest.raises(ValueError, match="10,000,000 paths needs 328 GB"):
        posterior.paths(10**7)


@pytest.mark.parametrize(
    "sampler", [ExactSampler(), MatheronSampler(), LaplaceSampler(n_features=8)]
)
def test_too_many_draws_are_refused_before_any_large_allocation(sampler):
    posterior, X = sampler.condition(RBFKernel(), Gaussian(0.1), [0], [0]), normal(12_000, 1)
    with Allocations() as allocations, pytest.raises(ValueError, match=r"200,000.* GB.*n_draws"):
        posterior.sample(X, 200_000)
    assert max(allocations.largest.values()) <= X.size


def test_paths_refuse_a_result_too_large_but_yield_its_blocks():
    posterior = LaplaceSampler(n_features=8).condition(RBFKernel(), Gaussian(0.1), [0], [0])
    paths, X = posterior.paths(3000), normal(1_000_000, 1)
    with pytest.raises(ValueError, match=r"3,000 draws at 1,000,000 rows needs 12 GB.*blocks"):
        paths(X)
    assert next(paths.blocks(X))[1].shape == (3000, 2048, 1)
    with pytest.raises(ValueError, match="1,100,000 draws at 2,048 rows needs 9 GB"):
        next(posterior.paths(1_100_000).blocks(X))


@pytest.mark.parametrize(("observation_count", "row_count"), [(1000, 1), (1, 3000)])
def test_too_many_features_are_refused(observation_count, row_count):
    X, sampler = normal(observation_count, 1), MatheronSampler(n_features=600_001)
    posterior = sampler.condition(RBFKernel(), Gaussian(0.1), X, X)
    with pytest.raises(ValueError, match=r"needs 10 GB.*n_features"):
        posterior.sample(normal(row_count, 1), 1)


def test_too_few_default_inducing_points_are_not_silent(monkeypatch):
    monkeypatch.setattr(matheron, "MAX_INDUCING", 50)
    monkeypatch.setattr(matheron, "MAX_WHOLE", 100)
    X = normal(400)
    with pytest.warns(UserWarning, match="raise n_inducing"):
        MatheronSampler().condition(MaternKernel(nu=0.5), Gaussian(0.1), X, X[:, 0])


def test_softmax_takes_150_classes():
    y = np.arange(300) % 150
    X = normal(150)[y] * 2
    posterior = MatheronSampler().condition(RBFKernel(), Softmax(), X, y)
    assert posterior.mean(X).argmax(1).tolist() == y.tolist()


def test_a_rare_cluster_gets_inducing_points_although_they_run_out():
    X = np.vstack([normal(20_000, 3), normal(3, 3) / 9 + 30])
    y = np.where(X[:, 0] > 20, 5, 0)
    posterior = MatheronSampler(n_inducing=100).condition(RBFKernel(), Gaussian(0.01), X, y)
    assert posterior.basis_size == 100
    assert posterior.mean(X[-3:]).min() > 4


@pytest.mark.parametrize(("width", "most"), [(1, 40), (2, 400), (20, 5000)])
def test_inducing_points_grow_until_the_posterior_is_within_two_percent(width, most):
    X, X_new = normal(5000, width) / width**0.5, normal(200, width)[:, ::-1] * 1.5 / width**0.5
    arguments = RBFKernel(), Gaussian(np.geomspace(1e-3, 1, 5000)), X, np.sin(3 * X[:, 0])
    mean, variance = ExactSampler().condition(*arguments).marginals(X_new.astype(float))
    posterior = MatheronSampler().condition(*arguments)
    assert most / 3 < posterior.basis_size <= most
    ours = posterior.marginals(X_new)
    assert ((ours[0] - mean) / variance.sqrt()).abs().max() < 0.02
    assert (ours[1] / variance - 1).abs().max() < 0.02
