"""Paths as functions: their gradients, and how faithful one set of Fourier features is."""

import pickle

import numpy as np
import pytest
import torch
from gpytorch import kernels
from scipy.stats import norm, qmc
from torch.testing import assert_close

from activegp.samplers import ExactSampler, Gaussian, LaplaceSampler, MatheronSampler
from activegp.samplers.spectrum import DenseFrequencies, SignedFrequencies


def uniform(count, width, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).uniform(size=(count, width)))


def rbf(lengthscale):
    lengthscale = torch.as_tensor(lengthscale).double()
    kernel = kernels.RBFKernel(ard_num_dims=lengthscale.numel() if lengthscale.ndim else None)
    kernel.double().lengthscale = lengthscale
    return kernel.requires_grad_(False)


def basis_of(posterior, seed=0):
    return posterior.paths(1, random_state=seed).parts[0].fourier[0].basis


@pytest.mark.parametrize("sampler", [MatheronSampler(n_features=64), LaplaceSampler(n_features=64)])
@pytest.mark.parametrize(
    "kernel",
    [
        kernels.RBFKernel(),
        *map(kernels.MaternKernel, (0.5, 1.5, 2.5)),
        kernels.RQKernel() * kernels.MaternKernel(active_dims=[2, 0]) + kernels.LinearKernel(),
    ],
)
def test_gradients_match_finite_differences(sampler, kernel):
    X = uniform(20, 3)
    posterior = sampler.condition(
        kernel, Gaussian(0.1), X, X[:, :2], prior_mean=torch.sin(X[0, :2])
    )
    paths = pickle.loads(pickle.dumps(posterior.paths(2, random_state=0)))
    rows = uniform(3, 3, seed=1).requires_grad_()
    for function in (paths, posterior.mean, posterior.marginals):
        assert torch.autograd.gradcheck(function, rows)
    assert torch.autograd.gradgradcheck(paths, rows)
    observed = X.clone().requires_grad_()
    assert torch.autograd.grad(paths(observed).sum(), observed)[0].isfinite().all()


def test_float32_gradients_of_many_wide_rows_match_float64():
    X, rows = uniform(300, 200).float(), uniform(2100, 200, seed=1).float()
    posterior = MatheronSampler().condition(
        rbf(4.0), Gaussian(0.1), X, X[:, 0], prior_mean=lambda X: X[:, 1]
    )
    paths, gradients = posterior.paths(20, random_state=0), []
    for given in (rows.clone().requires_grad_(), rows.double().requires_grad_()):
        gradients.append(torch.autograd.grad(paths(given).square().sum(), given)[0].float())
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("width", "observations", "margin"), [(2, 64, 0.5), (4, 4, 0.9), (8, 64, 1.01), (384, 200, 1)]
)
def test_features_are_as_faithful_as_sobol_frequencies(width, observations, margin):
    """The 2-Wasserstein distance of the implied covariance. BoTorch's frequencies are Sobol's."""
    X, X_new = 0.15 + 0.7 * uniform(observations, width), uniform(300, width, seed=1)
    lengthscale = (width / (100 if width <= 8 else 12)) ** 0.5
    kernel = rbf(lengthscale)
    posterior = MatheronSampler().condition(kernel, Gaussian(1e-3), X, X[:, 0])
    gain = torch.linalg.solve(
        kernel(X).to_dense() + 1e-3 * torch.eye(len(X)), kernel(X, X_new).to_dense()
    ).T
    variances, axes = torch.linalg.eigh(posterior.covariance(X_new, X_new)[0])

    def distance(features):
        factor = torch.cat([features(X_new) - gain @ features(X), gain * 1e-3**0.5], dim=1)
        shared = torch.linalg.svdvals((axes * variances.clamp_min(0).sqrt()).T @ factor).sum()
        return (variances.sum() + factor.square().sum() - 2 * shared).sqrt()

    def sobol(seed):
        frequencies = torch.from_numpy(norm.ppf(qmc.Sobol(width, seed=seed).random(512))).T
        return lambda X: (
            torch.view_as_real((1j * (X / lengthscale @ frequencies)).exp()).flatten(1) / 512**0.5
        )

    ours = sum(distance(basis_of(posterior, seed)) for seed in range(3))
    assert ours < margin * sum(distance(sobol(seed)) for seed in range(3))


@pytest.mark.parametrize("width", [1, 2, 5, 40, 192, 201])
def test_features_average_to_the_kernel_along_any_axis(width):
    X = uniform(50, width)
    posterior = MatheronSampler(n_features=512).condition(rbf(0.25), Gaussian(0.1), X, X[:, 0])
    steps = torch.linspace(0, 1, 9).double()[:, None]
    for rows in (steps * torch.eye(width)[-1], steps * torch.ones(width) / width**0.5):
        features = torch.cat([basis_of(posterior, seed)(rows) for seed in range(100)], dim=1)
        assert_close(
            features @ features[0] / 100, (-8 * steps[:, 0] ** 2).exp(), atol=0.025, rtol=0
        )


def test_frequencies_are_structured_only_where_all_columns_matter():
    X, few = uniform(50, 200), torch.tensor([1.0] * 5 + [100.0] * 195)
    for kernel, kind in ((rbf(4.0), SignedFrequencies), (rbf(few), DenseFrequencies)):
        basis = basis_of(MatheronSampler().condition(kernel, Gaussian(0.1), X, X[:, 0]))
        assert type(basis.frequencies[0][0]) is kind


@pytest.mark.parametrize("observations", [1024, 1025])
def test_wide_float32_draws_have_the_exact_moments(observations):
    X, X_new = uniform(observations, 384).float(), uniform(40, 384, seed=1).float()
    arguments = rbf(6.0), Gaussian(0.01), X, X.sum(1).sin()
    mean, variance = ExactSampler().condition(*arguments).marginals(X_new.double())
    draws = MatheronSampler().condition(*arguments).sample(X_new, 6000, random_state=0).double()
    assert ((draws.mean(0) - mean) / variance.sqrt()).abs().max() < 0.05
    assert_close(draws.var(0), variance, atol=0, rtol=0.07)


def test_matheron_escapes_the_variance_starvation_of_fourier_features():
    X, beyond = uniform(2000, 2), 1.2 + uniform(50, 2, seed=1) / 5
    samplers = ExactSampler(), MatheronSampler(n_features=64), LaplaceSampler(n_features=64)
    posteriors = [sampler.condition(rbf(0.1), Gaussian(1e-3), X, X[:, 0]) for sampler in samplers]
    exact, matheron, fourier = (
        p.sample(beyond, 2000, random_state=0).var(0).mean() for p in posteriors
    )
    assert matheron / exact == pytest.approx(1, abs=0.1)
    assert fourier / exact < 0.05
