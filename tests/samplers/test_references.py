"""The samplers against closed forms, scikit-learn and GPyTorch."""

import numpy as np
import pytest
import torch
from gpytorch import kernels
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from activegp.samplers import (
    Bernoulli,
    ExactSampler,
    Gaussian,
    LaplaceSampler,
    MatheronSampler,
    Softmax,
)

# The Laplace sampler carries Fourier error; the other two do not.
each_sampler = pytest.mark.parametrize(
    ("sampler", "tolerance"),
    [(ExactSampler(), 1e-6), (MatheronSampler(), 2e-3), (LaplaceSampler(n_features=2048), 0.15)],
    ids=["exact", "matheron", "laplace"],
)


def uniform(count, width=2, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, (count, width))


def kernel_pair(nu=np.inf, lengthscale=(0.8, 1.6)):
    """The same kernel for GPyTorch and for scikit-learn."""
    width = len(lengthscale)
    if nu == np.inf:
        base, reference = kernels.RBFKernel(ard_num_dims=width), RBF(lengthscale)
    else:
        base, reference = kernels.MaternKernel(nu, ard_num_dims=width), Matern(lengthscale, nu=nu)
    kernel = kernels.ScaleKernel(base).double()
    kernel.outputscale = torch.tensor(2.0, dtype=torch.float64)
    base.lengthscale = torch.tensor(lengthscale, dtype=torch.float64)
    return kernel, 2.0 * reference


def closed_form(kernel, noise, X, y, X_new):
    def k(a, b):
        return kernel(torch.tensor(a), torch.tensor(b)).to_dense().detach().numpy()

    gain = np.linalg.solve(k(X, X) + noise * np.eye(len(X)), k(X, X_new)).T
    return gain @ y, k(X_new, X_new) - gain @ k(X, X_new)


@each_sampler
@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, np.inf])
def test_regression_matches_scikit_learn(sampler, tolerance, nu):
    kernel, reference = kernel_pair(nu)
    X, X_new = uniform(60), uniform(25, seed=1)
    y = np.sin(2 * X)  # two outputs
    regressor = GaussianProcessRegressor(reference, alpha=0.1, optimizer=None).fit(X, y)
    mean, covariance = regressor.predict(X_new, return_cov=True)
    posterior = sampler.condition(kernel, Gaussian(noise=0.1), X, y)
    tolerance *= 2 if nu == 0.5 else 1
    assert_allclose(posterior.marginals(X_new)[0], mean, atol=tolerance)
    assert_allclose(posterior.covariance(X_new, X_new), covariance.T, atol=tolerance)


@each_sampler
def test_bernoulli_matches_scikit_learn(sampler, tolerance):
    kernel, reference = kernel_pair()
    X, X_new = uniform(80), uniform(25, seed=1)
    y = np.sin(2 * X[:, 0]) > X[:, 1] / 2
    classifier = GaussianProcessClassifier(reference, optimizer=None).fit(X, y)
    expected = classifier.latent_mean_and_variance(X_new)
    mean, variance = sampler.condition(kernel, Bernoulli(), X, y).marginals(X_new)
    assert_allclose([mean[:, 0], variance[:, 0]], expected, atol=10 * tolerance, rtol=0)
    assert np.abs(mean[:, 0].numpy() - expected[0]).mean() < tolerance


@each_sampler
def test_softmax_matches_a_general_optimiser(sampler, tolerance):
    kernel, reference = kernel_pair(nu=2.5)
    X = uniform(40)
    y = np.digitize(X[:, 0] + np.sin(2 * X[:, 1]), [-1, 0, 1])
    K, one_hot = reference(X), np.eye(4)[y]
    root = np.linalg.cholesky(K)

    def loss(flat):
        latent = root @ flat.reshape(40, 4)
        gradient = flat + (root.T @ (softmax(latent, axis=1) - one_hot)).ravel()
        return flat @ flat / 2 - (one_hot * log_softmax(latent, axis=1)).sum(), gradient

    mode = root @ minimize(loss, np.zeros(160), jac=True, tol=1e-10).x.reshape(40, 4)
    mean, variance = sampler.condition(kernel, Softmax(), X, y).marginals(X)
    assert_allclose(mean, mode, atol=2 * tolerance)
    for output, proba in enumerate(softmax(mode, axis=1).T):
        block = np.linalg.inv(np.linalg.inv(K) + np.diag(proba * (1 - proba)))
        assert_allclose(variance[:, output], block.diagonal(), atol=2 * tolerance)


def composite_kernel():
    first = kernels.ScaleKernel(kernels.RBFKernel(ard_num_dims=2, active_dims=[2, 0]))
    first.base_kernel.lengthscale = torch.tensor([0.1, 10.0])
    second = kernels.MaternKernel(nu=1.5, active_dims=[1])
    return kernels.ScaleKernel(first + second + kernels.ConstantKernel()).double()


def test_fourier_features_agree_with_a_composite_kernel():
    kernel, X = composite_kernel(), uniform(30, width=3) * [1, 1, 0.1]
    prior = LaplaceSampler(n_features=4096).condition(kernel, Gaussian(1), X[:0], [])
    assert_allclose(prior.covariance(X, X)[0], kernel(torch.tensor(X)).numpy(), atol=0.04)


@pytest.mark.parametrize("sampler", [ExactSampler(), MatheronSampler()])
def test_a_composite_kernel_matches_the_closed_form(sampler):
    X, X_new = uniform(50, width=3), uniform(9, width=3, seed=1)
    mean, covariance = closed_form(composite_kernel(), 0.05, X, X[:, 1], X_new)
    posterior = sampler.condition(composite_kernel(), Gaussian(0.05), X, X[:, 1])
    assert_allclose(posterior.mean(X_new)[:, 0], mean, atol=1e-4)
    assert_allclose(posterior.covariance(X_new, X_new)[0], covariance, atol=1e-4)


@pytest.mark.parametrize("kernel", [kernels.PeriodicKernel(), kernels.PolynomialKernel(power=2)])
def test_only_the_exact_sampler_takes_a_kernel_with_no_fourier_form(kernel):
    X, X_new = uniform(30), uniform(9, seed=1)
    mean, covariance = closed_form(kernel.double(), 0.1, X, X[:, 0], X_new)
    posterior = ExactSampler().condition(kernel, Gaussian(0.1), X, X[:, 0])
    assert_allclose(posterior.mean(X_new)[:, 0], mean, atol=1e-6)
    draws = posterior.sample(X_new, 20_000, random_state=0)[..., 0]
    assert_allclose(draws.T.cov(), covariance, atol=0.05 * covariance.max())
    for sampler in (MatheronSampler(), LaplaceSampler()):
        with pytest.raises(ValueError, match=f"{type(kernel).__name__} has no Fourier form"):
            sampler.condition(kernels.ScaleKernel(kernel), Gaussian(0.1), X, X[:, 0])


@given(
    count=st.integers(1, 150),
    width=st.integers(1, 6),
    nu=st.sampled_from([0.5, 1.5, 2.5, np.inf]),
    lengthscale=st.floats(0.05, 20),
    noise=st.floats(-5, 1).map(lambda power: 10**power),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_matheron_marginals_are_within_two_percent_of_exact(
    count, width, nu, lengthscale, noise, dtype
):
    kernel, reference = kernel_pair(nu, (lengthscale,) * width)
    X, X_new = (uniform(rows, width, rows).astype(np.float32) for rows in (count, 200))
    root = np.linalg.cholesky(reference(X.astype(float)) + noise * np.eye(count))
    y = root @ np.random.default_rng(0).normal(size=count)
    regressor = GaussianProcessRegressor(reference, alpha=noise, optimizer=None)
    mean, deviation = regressor.fit(X.astype(float), y).predict(X_new, return_std=True)
    posterior = MatheronSampler().condition(kernel, Gaussian(noise), X.astype(dtype), y)
    ours, variance = (part[:, 0].numpy() for part in posterior.marginals(X_new.astype(dtype)))
    assert np.abs((ours - mean) / deviation).max() < 0.02
    assert_allclose(variance, deviation**2, rtol=0.02)


def test_matheron_summarises_many_sorted_observations_in_few_points():
    kernel, _ = kernel_pair(lengthscale=(0.3,))
    X, X_new = np.linspace(-2, 2, 3000)[:, None], uniform(20, width=1) * 1.2
    y = np.sin(3 * X[:, 0])
    mean, covariance = closed_form(kernel, 0.01, X, y, X_new)
    posterior = MatheronSampler().condition(kernel, Gaussian(0.01), X, y)
    assert posterior.basis_size < 50
    assert_allclose(posterior.mean(X_new)[:, 0], mean, atol=5e-3)
    assert_allclose(posterior.marginals(X_new)[1][:, 0], covariance.diagonal(), rtol=0.02)


def test_matheron_gathers_inducing_points_from_every_chunk():
    kernel, _ = kernel_pair(nu=0.5)
    X, X_new = uniform(2100), uniform(20, seed=1)
    mean, _ = closed_form(kernel, 0.1, X, X[:, 0], X_new)
    posterior = MatheronSampler().condition(kernel, Gaussian(0.1), X, X[:, 0])
    assert_allclose(posterior.mean(X_new)[:, 0], mean, atol=1e-5)


def test_hundreds_of_pivots_among_near_copies_match_the_closed_form():
    kernel, _ = kernel_pair(lengthscale=(0.8,) * 6)
    X, X_new = uniform(600, width=6), uniform(20, width=6, seed=1)
    X = np.vstack([X, X[:99] + 1e-10])
    posterior = MatheronSampler(n_inducing=650).condition(kernel, Gaussian(0.1), X, X[:, 0])
    assert posterior.basis_size == 600
    assert_allclose(posterior.mean(X_new)[:, 0], closed_form(kernel, 0.1, X, X[:, 0], X_new)[0])
