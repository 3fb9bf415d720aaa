"""Noise for each observation, prior means, and outputs with settings of their own."""

import gpytorch
import numpy as np
import pytest
import torch
from gpytorch.kernels import PeriodicKernel, RBFKernel, ScaleKernel
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from torch.testing import assert_close

from activegp.samplers import Bernoulli, ExactSampler, Gaussian, LaplaceSampler, MatheronSampler

RNG = np.random.default_rng(0)
X, X_NEW = RNG.uniform(-2, 2, (60, 2)), RNG.uniform(-2, 2, (9, 2))
Y = np.sin(2 * X) + 0.2 * RNG.normal(size=X.shape)
NOISE = 10 ** RNG.uniform(-2, 1, X.shape)

each_sampler = pytest.mark.parametrize(
    ("sampler", "tolerance"),
    [
        (ExactSampler(), 1e-6),
        (MatheronSampler(), 1e-6),
        (MatheronSampler(n_inducing=59), 2e-3),
        (LaplaceSampler(n_features=2048), 0.1),
    ],
    ids=["exact", "matheron", "summary", "laplace"],
)


def rbf(lengthscale=1.0, **options):
    kernel = RBFKernel(**options).double()
    kernel.lengthscale = torch.tensor(lengthscale, dtype=torch.float64)
    return kernel


def check(posterior, tolerance, outputs):
    """Each of `outputs` is a lengthscale, a noise, a prior mean and the columns that matter."""
    mean, variance = posterior.marginals(X_NEW)
    draws = posterior.sample(X_NEW, 8000, random_state=0)
    for k, (lengthscale, noise, prior_mean, columns) in enumerate(outputs):
        regressor = GaussianProcessRegressor(RBF(lengthscale), alpha=noise, optimizer=None)
        regressor.fit(X[:, columns], Y[:, k] - prior_mean(X))
        expected, covariance = regressor.predict(X_NEW[:, columns], return_cov=True)
        assert_allclose(mean[:, k], expected + prior_mean(X_NEW), atol=tolerance)
        assert_allclose(posterior.covariance(X_NEW, X_NEW)[k], covariance, atol=tolerance)
    assert_close(posterior.mean(X_NEW), mean)
    assert ((draws.mean(0) - mean) / variance.sqrt()).abs().max() < 0.05
    assert_allclose(draws.var(0), variance, rtol=0.1)
    assert abs(draws[:, 0].T.corrcoef()[0, 1]) < 0.05


def zero(X):
    return 0


@each_sampler
@pytest.mark.parametrize("noise", [NOISE[:, 0], NOISE[:1], NOISE, torch.tensor(0.5)], ids=np.shape)
def test_noise_may_differ_by_observation_and_by_output(sampler, tolerance, noise):
    full = np.broadcast_to(np.asarray(noise).reshape(len(noise) if noise.ndim else 1, -1), X.shape)
    posterior = sampler.condition(rbf(), Gaussian(noise), X, Y)
    check(posterior, tolerance, [(1, column.copy(), zero, [0, 1]) for column in full.T])


def linear_means():
    mean = gpytorch.means.LinearMean(2, batch_shape=torch.Size([2]))
    mean.weights.data, mean.bias.data = torch.eye(2)[..., None], torch.ones(2, 1)
    return mean


@each_sampler
@pytest.mark.parametrize(
    ("prior_mean", "references"),
    [
        ([3, -1], [lambda X: 3, lambda X: -1]),
        (lambda X: X[:, 0] ** 2, [lambda X: X[:, 0] ** 2] * 2),
        (torch.cos, [lambda X: np.cos(X[:, 0]), lambda X: np.cos(X[:, 1])]),
        (linear_means(), [lambda X: X[:, 0] + 1, lambda X: X[:, 1] + 1]),
    ],
    ids=["constants", "shared", "columns", "gpytorch"],
)
@pytest.mark.parametrize("noise", [[[0.1, 0.1]], 0.1], ids=["apart", "together"])
def test_a_prior_mean_is_added_back(sampler, tolerance, prior_mean, references, noise):
    posterior = sampler.condition(rbf(), Gaussian(noise), X, Y, prior_mean=prior_mean)
    check(posterior, 2 * tolerance, [(1, 0.1, mean, [0, 1]) for mean in references])


@each_sampler
def test_a_batch_of_kernels_gives_each_output_its_own(sampler, tolerance):
    kernel = rbf([[[0.5]], [[2.0]]], batch_shape=torch.Size([2]), active_dims=[1])
    posterior = sampler.condition(kernel, Gaussian(0.1), X, Y)
    check(posterior, tolerance, [(0.5, 0.1, zero, [1]), (2, 0.1, zero, [1])])


def test_the_exact_sampler_takes_a_batch_of_any_kernels():
    kernel = ScaleKernel(PeriodicKernel(), batch_shape=torch.Size([2])).double()
    kernel.outputscale = torch.tensor([1.0, 3.0])
    prior = ExactSampler().condition(kernel, Gaussian(1), X[:0], Y[:0])
    assert_close(prior.covariance(X, X), kernel(torch.tensor(X)).to_dense())
    assert_allclose(prior.marginals(X)[1], [[1, 3]] * len(X), rtol=1e-6)


def test_later_edits_to_the_noise_and_mean_change_nothing():
    noise, mean = torch.tensor(NOISE[:, 0]), linear_means()
    likelihood = Gaussian(noise)
    posterior = MatheronSampler().condition(rbf(), likelihood, X, Y, prior_mean=mean)
    before = posterior.sample(X_NEW, 2, random_state=0)
    noise.fill_(9), mean.bias.data.fill_(9)
    assert torch.equal(posterior.sample(X_NEW, 2, random_state=0), before)


def test_the_probit_link_matches_a_general_optimiser():
    sign, K = np.sign(Y[:, 0]), RBF()(X) + 1e-10 * np.eye(len(X))
    root = np.linalg.cholesky(K)

    def loss(weights):
        return weights @ weights / 2 - norm.logcdf(sign * (root @ weights)).sum()

    mode = root @ minimize(loss, np.zeros(len(X))).x
    slopes = [norm.logcdf(sign * mode + step) for step in (-1e-3, 0, 1e-3)]
    curvature = -np.diff(slopes, 2, axis=0)[0] / 1e-6
    posterior = ExactSampler().condition(rbf(), Bernoulli(link="probit"), X, sign > 0)
    mean, variance = posterior.marginals(X)
    assert_allclose(mean[:, 0], mode, atol=1e-3)
    expected = K - K @ np.linalg.solve(K + np.diag(1 / curvature), K)
    assert_allclose(variance[:, 0], expected.diagonal(), atol=1e-3)
    assert_allclose(posterior.likelihood.response(mean)[:, 0], norm.cdf(mode), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": [0.1, 0.1]}, r"noise of shape \(2, 1\) does not fit y of shape \(60, 2\)"),
        ({"noise": np.zeros(60)}, "above zero"),
        ({"noise": np.full(60, np.nan)}, "noise contains NaN"),
        ({"prior_mean": [1, 2, 3]}, "each of the 2 outputs"),
        ({"prior_mean": np.inf}, "prior_mean contains NaN or infinite"),
        ({"prior_mean": "high"}, "prior_mean must hold numbers"),
        ({"prior_mean": lambda X: X.T}, "prior_mean must return the shape"),
        ({"prior_mean": lambda X: X.log()}, "prior_mean's result contains NaN"),
        ({"kernel": RBFKernel(batch_shape=torch.Size([3]))}, "batch of 3 kernels"),
        ({"kernel": RBFKernel(batch_shape=torch.Size([2, 2]))}, "batch_shape"),
    ],
)
def test_what_does_not_fit_is_named(options, message):
    def condition(kernel=None, noise=0.1, prior_mean=0):
        MatheronSampler().condition(kernel or rbf(), Gaussian(noise), X, Y, prior_mean=prior_mean)

    with pytest.raises(ValueError, match=message):
        condition(**options)
