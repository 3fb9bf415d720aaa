"""Gaussian-process posteriors and their draws: three samplers behind one interface.

>>> import torch
>>> from gpytorch.kernels import RBFKernel
>>> X = torch.linspace(0, 3, 20)[:, None]
>>> posterior = MatheronSampler().condition(RBFKernel(), Gaussian(noise=0.01), X, X.sin())
>>> posterior.sample(X[:5], 64, random_state=0).shape
torch.Size([64, 5, 1])
"""

from activegp.samplers.exact import ExactSampler
from activegp.samplers.laplace import LaplaceSampler
from activegp.samplers.likelihoods import Bernoulli, Gaussian, Softmax
from activegp.samplers.matheron import MatheronSampler
from activegp.samplers.paths import Paths
from activegp.samplers.pool import FixedPool
from activegp.samplers.posterior import Posterior
from activegp.samplers.sampler import Sampler

__all__ = [
    "Bernoulli",
    "ExactSampler",
    "FixedPool",
    "Gaussian",
    "LaplaceSampler",
    "MatheronSampler",
    "Paths",
    "Posterior",
    "Sampler",
    "Softmax",
]
