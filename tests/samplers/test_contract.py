"""What every sampler must do, under every likelihood."""

import pickle
import subprocess
import sys

import gpytorch
import numpy as np
import pytest
import torch
from gpytorch.kernels import MaternKernel, RBFKernel, ScaleKernel
from torch.testing import assert_close

from activegp.samplers import (
    Bernoulli,
    ExactSampler,
    Gaussian,
    LaplaceSampler,
    MatheronSampler,
    Softmax,
)

SAMPLERS = [ExactSampler(), MatheronSampler(), LaplaceSampler(n_features=512)]
LIKELIHOODS = [Gaussian(noise=0.1), Bernoulli(), Softmax(n_classes=3)]


@pytest.fixture(params=SAMPLERS, ids=lambda sampler: type(sampler).__name__)
def sampler(request):
    return request.param


@pytest.fixture(params=LIKELIHOODS, ids=lambda likelihood: type(likelihood).__name__)
def likelihood(request):
    return request.param


def make_kernel():
    kernel = ScaleKernel(RBFKernel()).double()
    kernel.outputscale, kernel.base_kernel.lengthscale = 1.5, 0.75
    return kernel


def points(count, seed=0):
    """Multiples of 1/16, which float32 holds exactly even beside a million."""
    return np.random.default_rng(seed).integers(-32, 32, (count, 2)) / 16


def observe(likelihood, X):
    signal = np.sin(2 * X[:, 0]) + X[:, 1] / 2
    if isinstance(likelihood, Gaussian):
        return signal
    return np.digitize(signal, [0] if isinstance(likelihood, Bernoulli) else [-0.5, 0.5])


@pytest.fixture
def posterior(sampler, likelihood):
    X = points(40)
    return sampler.condition(make_kernel(), likelihood, X, observe(likelihood, X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [0, 1, 7])
def test_results_have_the_stated_shape_and_the_inputs_precision(posterior, likelihood, dtype, rows):
    X = points(rows, 1).astype(dtype)
    outputs = 3 if isinstance(likelihood, Softmax) else 1
    results = [*posterior.marginals(X), posterior.mean(X), posterior.sample(X, 5)]
    results.append(posterior.covariance(X, points(2).astype(dtype)))
    shapes = [(rows, outputs)] * 3 + [(5, rows, outputs), (outputs, rows, 2)]
    assert [result.shape for result in results] == shapes
    assert all(result.numpy().dtype == dtype for result in results)


def test_draws_have_the_stated_mean_and_covariance(posterior):
    X = points(12, 1) * 1.3
    draws = torch.cat([posterior.sample(X, 2000, random_state=seed) for seed in range(10)])
    mean, variance = posterior.marginals(X)
    covariance = posterior.covariance(X, X)
    assert_close(covariance.diagonal(dim1=1, dim2=2).T, variance)
    assert_close(posterior.mean(X), mean)
    assert ((draws.mean(0) - mean) / variance.sqrt()).abs().max() < 0.04
    for output, expected in enumerate(covariance):
        scale = variance[:, output].sqrt()
        assert ((draws[..., output].T.cov() - expected) / scale.outer(scale)).abs().max() < 0.07


def test_the_response_is_the_target_under_which_the_likelihood_peaks(likelihood):
    latent = torch.tensor(points(6)[:, [0, 1, 0] if isinstance(likelihood, Softmax) else [0]])
    gradient, _ = likelihood.derivatives(latent, likelihood.response(latent))
    assert not gradient.any()


def test_no_number_of_test_rows_changes_the_variance_of_draws(sampler):
    X = points(40)
    posterior = sampler.condition(make_kernel(), Gaussian(0.1), X, X[:, 0])
    for rows in (800, 801, 3000):
        X_new = np.random.default_rng(1).uniform(-2, 2, (rows, 2))
        ratio = posterior.sample(X_new, 600, random_state=0).var(0) / posterior.marginals(X_new)[1]
        assert ratio.mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("observations", [800, 801])
def test_no_number_of_observations_changes_the_variance_of_draws(sampler, observations):
    X = np.random.default_rng(1).uniform(-2, 2, (observations, 2))
    posterior = sampler.condition(make_kernel(), Gaussian(0.1), X, X[:, 0])
    X_new = points(100)
    ratio = posterior.sample(X_new, 1000, random_state=0).var(0) / posterior.marginals(X_new)[1]
    assert ratio.mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shift", [500, 1e6])
def test_shifted_inputs_give_the_same_posterior(sampler, likelihood, dtype, shift):
    X, X_new = points(40), points(9, 1)
    results = []
    for offset in (0, shift):
        moved, moved_new = (X + offset).astype(dtype), (X_new + offset).astype(dtype)
        posterior = sampler.condition(make_kernel(), likelihood, moved, observe(likelihood, X))
        results.append([*posterior.marginals(moved_new), posterior.covariance(moved_new, moved)])
    assert_close(*results, atol=1e-3 if dtype is np.float32 else 1e-6, rtol=0)


def test_targets_shifted_with_the_prior_mean_give_the_same_posterior(sampler):
    X = points(40).astype(np.float32)
    plain = sampler.condition(make_kernel(), Gaussian(0.1), X, X[:, 0])
    moved = sampler.condition(make_kernel(), Gaussian(0.1), X, X[:, 0] + 1000, prior_mean=1000)
    assert_close(moved.mean(X + 1) - 1000, plain.mean(X + 1), atol=1e-3, rtol=0)
    draws = [posterior.sample(X + 1, 3, random_state=0) for posterior in (moved, plain)]
    assert_close(draws[0] - 1000, draws[1], atol=1e-3, rtol=0)


def test_huge_targets_cost_float32_no_accuracy(sampler):
    X = points(40)
    posterior = sampler.condition(make_kernel(), Gaussian(0.1), X, X[:, 0] + 1000)
    single = posterior.sample((X + 1).astype(np.float32), 3, random_state=0)
    assert_close(single.double(), posterior.sample(X + 1, 3, random_state=0), atol=1e-3, rtol=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("noise", [1e-6, 1e-14])
def test_repeated_rows_and_tiny_noise_give_finite_equal_draws(sampler, dtype, noise):
    X = np.tile(points(30), (3, 1)).astype(dtype)
    y = np.sin(X[:, 0])
    posterior = sampler.condition(make_kernel(), Gaussian(noise), X, y)
    X_new = np.tile(np.vstack([X[:30], points(10, 1).astype(dtype)]), (2, 1))
    draws = posterior.sample(X_new, 8, random_state=0)
    assert_close(draws[:, :40], draws[:, 40:])
    assert np.abs(draws[:, :30, 0].numpy() - y[:30]).max() < 0.01
    assert (posterior.marginals(X_new)[1] >= 0).all()


def test_no_observations_give_the_prior(sampler, likelihood):
    posterior = sampler.condition(make_kernel(), likelihood, np.empty((0, 2)), [])
    mean, variance = posterior.marginals(points(5))
    assert not mean.any()
    assert_close(variance, torch.full_like(variance, 1.5))
    assert posterior.sample(points(5), 4000, random_state=0).var() == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize("count", [1, 20])
def test_one_observation_or_constant_targets_pull_the_mean(sampler, likelihood, count):
    X = points(count)
    mean, variance = sampler.condition(make_kernel(), likelihood, X, np.ones(count)).marginals(X)
    assert (mean[:, 1 if isinstance(likelihood, Softmax) else 0] > 0.3).all()
    assert (variance < 1.5).all()


def test_an_inactive_column_changes_nothing(sampler):
    kernel = ScaleKernel(MaternKernel(nu=1.5, active_dims=[1]))
    X, X_new = points(30), points(6, 1)
    posterior = sampler.condition(kernel, Gaussian(0.1), X, X[:, 1])
    assert_close(posterior.marginals(X_new), posterior.marginals(X_new + np.array([9, 0])))


def test_later_edits_to_the_kernel_and_data_change_nothing(sampler):
    kernel, X, y = make_kernel(), torch.tensor(points(30)), torch.ones(30, dtype=torch.float64)
    posterior = sampler.condition(kernel, Gaussian(0.1), X, y)
    before = posterior.sample(points(5, 1), 3, random_state=0)
    kernel.outputscale, kernel.base_kernel.lengthscale = 9.0, 9.0
    X.zero_(), y.zero_()
    assert torch.equal(posterior.sample(points(5, 1), 3, random_state=0), before)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-4), (np.float64, 1e-9)])
def test_a_row_alone_equals_the_row_in_a_large_batch(posterior, dtype, tolerance):
    X = points(3000, 1).astype(dtype)
    functions = [posterior.mean, lambda X: posterior.marginals(X)[1]]
    if hasattr(posterior, "paths"):
        paths = posterior.paths(130, random_state=0)
        functions.append(lambda X: paths(X).transpose(0, 1))
    for function in functions:
        assert_close(function(X[2000:2001]), function(X)[2000:2001], atol=tolerance, rtol=0)


def test_pickles_before_and_after_use(posterior):
    unused = pickle.loads(pickle.dumps(posterior))
    draws = posterior.sample(points(5), 3, random_state=0)
    for copy in (unused, pickle.loads(pickle.dumps(posterior))):
        assert torch.equal(copy.sample(points(5), 3, random_state=0), draws)
    if hasattr(posterior, "paths"):
        paths = pickle.loads(pickle.dumps(posterior.paths(3, random_state=0)))
        assert torch.equal(paths(points(5)), draws)


def test_global_state_is_untouched(sampler, likelihood):
    def state():
        return (
            torch.get_rng_state().tolist(),
            np.random.get_state()[1].tolist(),  # noqa: NPY002
            torch.get_default_dtype(),
            gpytorch.settings.max_cholesky_size.value(),
            gpytorch.settings.fast_computations.covar_root_decomposition.on(),
        )

    before, X = state(), points(20)
    posterior = sampler.condition(make_kernel(), likelihood, X, observe(likelihood, X))
    assert not torch.equal(posterior.sample(X, 2), posterior.sample(X, 2))
    assert state() == before


def test_a_seed_gives_the_same_draws_in_another_process():
    program = """
import torch, gpytorch
from activegp.samplers import *
X = torch.linspace(0, 3, 9)
for sampler in ExactSampler(), MatheronSampler(), LaplaceSampler():
    posterior = sampler.condition(gpytorch.kernels.RBFKernel(), Gaussian(0.1), X, X.sin())
    print(posterior.sample(X + 0.1, 2, random_state=7).tolist())
"""
    first, second = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(2))
    assert first == second
    assert first.count(b"\n") == 3


def test_takes_read_only_reversed_and_listed_inputs(posterior):
    X = points(6, 1)
    expected = posterior.mean(X)
    X.flags.writeable = False
    assert torch.equal(posterior.mean(X.tolist()), expected)
    assert_close(posterior.mean(X[::-1]), expected.flip(0))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[0, np.nan]], "X contains NaN"),
        ([[np.inf, 0]], "infinite"),
        ([[0, 0, 0]], "3 columns.*have 2"),
        ([["a", "b"]], "must hold numbers"),
        (np.zeros((2, 2, 2)), "shape"),
    ],
)
def test_bad_test_rows_are_named(posterior, X, message):
    for method in (posterior.marginals, lambda X: posterior.sample(X, 2)):
        with pytest.raises(ValueError, match=message):
            method(X)


@pytest.mark.parametrize(
    ("likelihood", "X", "y", "message"),
    [
        (Gaussian(0.1), [[np.nan]], [0], "X contains NaN"),
        (Gaussian(0.1), [[0]], [np.inf], "y contains NaN or infinite"),
        (Gaussian(0.1), [[0], [1]], [0], "2 rows, but y has 1"),
        (Bernoulli(), [[0], [1]], [-1, 1], "from 0 to 1"),
        (Softmax(), [[0], [1]], [0.5, 1], "whole numbers"),
        (Softmax(n_classes=2), [[0], [1]], [0, 2], "from 0 to 1"),
        (Softmax(), np.empty((0, 1)), [], "n_classes"),
    ],
)
def test_bad_observations_are_named(sampler, likelihood, X, y, message):
    with pytest.raises(ValueError, match=message):
        sampler.condition(make_kernel(), likelihood, X, y)


def test_bad_options_are_named(sampler):
    with pytest.raises(TypeError, match="n_fetures"):
        type(sampler)(n_fetures=3)
    with pytest.raises(ValueError, match="noise"):
        Gaussian(noise=-1)
    with pytest.raises(TypeError, match="GaussianLikelihood"):
        sampler.condition(make_kernel(), gpytorch.likelihoods.GaussianLikelihood(), [0], [0])
    with pytest.raises(ValueError, match="3 lengthscales for 2 columns"):
        sampler.condition(RBFKernel(ard_num_dims=3), Gaussian(0.1), points(2), [0, 1])
    with pytest.raises(ValueError, match="n_draws"):
        sampler.condition(make_kernel(), Gaussian(0.1), [0], [0]).sample([0], 0)
