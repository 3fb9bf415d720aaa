"""The evidence and the leave-one-out means, against slower ways to the same numbers."""

import math

import numpy as np
import pytest
import torch
from gpytorch.kernels import RBFKernel
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from torch.testing import assert_close

from activegp.models.evidence import Hyperparameters
from activegp.models.features import Component, principal_axes
from activegp.models.latent import leave_one_out
from activegp.samplers import ExactSampler, Gaussian
from activegp.samplers.profiles import RBF, Matern

LAYOUT = (Component(Matern(0.5), (1, 1)), Component(RBF(), (2, 1), has_ard=True))
X = torch.from_numpy(np.random.default_rng(0).normal(size=(40, 5)))
TARGETS = torch.stack([X[:, 0].sign(), -X[:, 0].sign()], dim=1)


def evidence_at(logarithms):
    fitted = Hyperparameters._unpack(LAYOUT, np.exp(logarithms))
    return fitted, *fitted.negative_log_evidence(LAYOUT, X, TARGETS)


def test_the_evidence_is_a_normal_density_under_the_gpytorch_kernel():
    fitted, value, _ = evidence_at(np.linspace(-1, 0.5, 12))
    covariance = fitted.kernel()(X).numpy() + fitted.noise * np.eye(40)
    density = multivariate_normal(cov=covariance).logpdf(TARGETS[:, 0].numpy() * math.sqrt(2))
    assert value == pytest.approx(-density - 20 * math.log(2 * math.pi))


def test_the_gradient_matches_finite_differences():
    at = np.linspace(-1, 0.5, 12)
    expected = approx_fprime(at, lambda point: evidence_at(point)[1], 1e-6)
    assert_allclose(evidence_at(at)[2], expected, atol=1e-3)


def test_noisier_labels_fit_more_noise():
    flipped = TARGETS * torch.tensor([1, 1, -1, 1]).repeat(10)[:, None]
    clean, noisy = (Hyperparameters.fit(LAYOUT, X, targets) for targets in (TARGETS, flipped))
    assert noisy.noise > 1.5 * clean.noise


def test_leave_one_out_matches_refitting():
    def condition(rows):
        return ExactSampler().condition(RBFKernel(), Gaussian(0.3), X[rows], TARGETS[rows])

    refitted = [condition(torch.arange(40) != row).mean(X[[row]]) for row in range(40)]
    assert_close(leave_one_out(condition(slice(None)), 0.3, X, TARGETS), torch.cat(refitted))


def test_principal_axes_match_the_singular_vectors():
    matrix = torch.from_numpy(
        np.random.default_rng(0).normal(size=(200, 60)) * 0.8 ** np.arange(60)
    )
    overlap = principal_axes(matrix, 5, seed=0) @ torch.linalg.svd(matrix).Vh[:5].T
    assert_close(overlap.abs(), torch.eye(5).double(), atol=1e-5, rtol=0)
