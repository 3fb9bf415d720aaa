"""Every kind of kernel, against GPyTorch's own evaluation of it."""

import operator

import numpy as np
import pytest
import torch
from gpytorch import kernels
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from activegp.samplers import ExactSampler, Gaussian, LaplaceSampler, MatheronSampler

WIDTH = 3
X = torch.from_numpy(np.random.default_rng(0).uniform(-1, 1, (24, WIDTH)))
STATIONARY = [
    kernels.RBFKernel,
    kernels.RQKernel,
    *(lambda nu=nu, **options: kernels.MaternKernel(nu, **options) for nu in (0.5, 1.5, 2.5)),
]


def randomised(kernel, seed):
    rng = np.random.default_rng(seed)
    for parameter in kernel.double().parameters():
        parameter.data = torch.from_numpy(np.array(rng.uniform(-1, 1, parameter.shape)))
    return kernel.requires_grad_(False)


@st.composite
def leaves(draw, kinds):
    columns = draw(st.none() | st.lists(st.integers(0, WIDTH - 1), min_size=1, unique=True))
    per_column = len(columns or range(WIDTH)) if draw(st.booleans()) else None
    return draw(st.sampled_from(kinds))(active_dims=columns, ard_num_dims=per_column)


def combined(parts, operations):
    pairs = st.builds(lambda join, *pair: join(*pair), st.sampled_from(operations), parts, parts)
    return pairs | parts.map(kernels.ScaleKernel)


stationary = st.recursive(
    leaves(STATIONARY) | st.builds(kernels.ConstantKernel),
    lambda parts: combined(parts, [operator.add, operator.mul]),
    max_leaves=3,
)
any_kernel = st.builds(
    randomised,
    st.recursive(
        stationary | leaves([kernels.LinearKernel]),
        lambda parts: combined(parts, [operator.add]),
        max_leaves=2,
    ),
    st.integers(0, 99),
)


@given(kernel=any_kernel)
def test_the_posterior_is_the_closed_form_for_any_expression(kernel):
    seen, new = X[:15], X[15:]
    gain = torch.linalg.solve(
        kernel(seen, X).to_dense()[:, :15] + torch.eye(15) / 8, kernel(seen, new).to_dense()
    ).T
    covariance = kernel(new, X).to_dense()[:, 15:] - gain @ kernel(seen, new).to_dense()
    posterior = MatheronSampler().condition(kernel, Gaussian(1 / 8), seen, seen.sin())
    assert_close(posterior.mean(new), gain @ seen.sin(), atol=1e-5, rtol=0)
    assert_close(posterior.covariance(new, new)[0], covariance, atol=1e-5, rtol=0)
    assert_close(posterior.marginals(new)[1][:, 0], covariance.diagonal(), atol=1e-5, rtol=0)


@given(kernel=any_kernel)
def test_fourier_features_agree_with_any_expression(kernel):
    expected = kernel(X, X.flip(0)).to_dense().flip(1)
    prior = MatheronSampler(n_features=8192).condition(kernel, Gaussian(1), X[:0], [])
    features = prior.paths(1, random_state=0).parts[0].fourier[0].basis(X)
    assert_close(features.square().sum(1), expected.diagonal())
    assert (features @ features.T - expected).abs().max() < 0.1 * expected.max()


@pytest.mark.parametrize("sampler", [ExactSampler(), MatheronSampler(), LaplaceSampler()])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "kernel",
    [
        kernels.LinearKernel(ard_num_dims=3),
        kernels.ConstantKernel(),
        kernels.RQKernel() + kernels.LinearKernel(active_dims=[1]) * kernels.ConstantKernel(),
        kernels.RBFKernel(active_dims=[0]) * kernels.MaternKernel(1.5, active_dims=[2, 1]),
    ],
    ids=["linear", "constant", "sum", "product"],
)
def test_draws_have_the_posteriors_covariance(sampler, dtype, kernel):
    rows = X.to(dtype)
    posterior = sampler.condition(randomised(kernel, 0), Gaussian(0.1), rows[:15], rows[:15, 0])
    covariance = posterior.covariance(rows, rows)[0]
    draws = posterior.sample(rows, 10_000, random_state=0)[..., 0]
    scale = covariance.diagonal().sqrt()
    assert ((draws.T.cov() - covariance) / scale.outer(scale)).abs().max() < 0.07


@pytest.mark.parametrize("other", [kernels.RBFKernel(), kernels.LinearKernel()])
def test_only_the_exact_sampler_takes_a_linear_kernel_in_a_product(other):
    kernel = randomised(kernels.LinearKernel() * other, 0)
    prior = ExactSampler().condition(kernel, Gaussian(1), X[:0], [])
    assert_close(prior.covariance(X, X[:5])[0], kernel(X, X[:5]).to_dense())
    with pytest.raises(ValueError, match="LinearKernel in a product has no Fourier form"):
        MatheronSampler().condition(kernel, Gaussian(1), X, X[:, 0])
