"""One regression problem, and each library's way to draw from its posterior.

A contender takes a `Problem` and returns draws (draws, points), conditioning included.
"""

import math
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import gpytorch
import torch
from gpytorch.kernels import GridInterpolationKernel, MaternKernel, RBFKernel


class Size(NamedTuple):
    points: int
    observations: int = 512
    dimensions: int = 8
    draws: int = 64
    device: str = "cpu"


class Variant(NamedTuple):
    """Departures from an RBF kernel with one lengthscale on float32 inputs."""

    smoothness: float = math.inf
    has_column_lengthscales: bool = False
    dtype: torch.dtype = torch.float32
    has_gradients: bool = False


@dataclass(frozen=True)
class Problem:
    """A zero-mean GP of variance 1. Infinite smoothness is the RBF kernel."""

    X: torch.Tensor
    y: torch.Tensor
    X_new: torch.Tensor
    n_draws: int
    lengthscale: float | torch.Tensor  # one, or one for each column
    noise: float  # a variance
    smoothness: float = math.inf

    @classmethod
    def of_size(cls, size):
        """Uniform inputs in the unit cube, with a typical correlation of 1/e between two."""
        generator = torch.Generator().manual_seed(0)
        X_new = torch.rand(size.points, size.dimensions, generator=generator)
        X = torch.rand(size.observations, size.dimensions, generator=generator)
        lengthscale = math.sqrt(size.dimensions / 12)
        y = (X.sum(1) / lengthscale).sin() + 0.1 * torch.randn(len(X), generator=generator)
        data = (part.to(size.device) for part in (X, y, X_new))
        return cls(*data, size.draws, lengthscale, noise=0.01)

    def apply_variant(self, variant):
        X, y, X_new = (part.to(variant.dtype) for part in (self.X, self.y, self.X_new))
        lengthscale = self.lengthscale
        if variant.has_column_lengthscales:
            lengthscale = lengthscale * torch.logspace(-1, 1, X.shape[1], base=2)
        X_new = X_new.detach().requires_grad_(variant.has_gradients)
        return Problem(X, y, X_new, self.n_draws, lengthscale, self.noise, variant.smoothness)

    def kernel(self):
        columns = len(self.lengthscale) if torch.is_tensor(self.lengthscale) else None
        if self.smoothness == math.inf:
            kernel = RBFKernel(ard_num_dims=columns)
        else:
            kernel = MaternKernel(self.smoothness, ard_num_dims=columns)
        kernel.lengthscale = self.lengthscale
        return kernel


def activegp_posterior(problem, sampler="MatheronSampler"):
    from activegp import samplers

    likelihood = samplers.Gaussian(problem.noise)
    return getattr(samplers, sampler)().condition(
        problem.kernel(), likelihood, problem.X, problem.y
    )


def matheron(problem, sampler="MatheronSampler", seed=0):
    posterior = activegp_posterior(problem, sampler)
    return posterior.sample(problem.X_new, problem.n_draws, random_state=seed)[..., 0]


def laplace(problem):
    return matheron(problem, "LaplaceSampler")


def exact(problem):
    return matheron(problem, "ExactSampler")


def botorch_paths(problem, dtype):
    from botorch.exceptions import InputDataWarning
    from botorch.models import SingleTaskGP
    from botorch.sampling.pathwise import draw_matheron_paths

    warnings.simplefilter("ignore", InputDataWarning)  # advice on float64 and standardising
    X, y = problem.X.to(dtype), problem.y[:, None].to(dtype)
    model = SingleTaskGP(X, y, covar_module=problem.kernel(), outcome_transform=None)
    model.likelihood.noise = problem.noise
    return draw_matheron_paths(model.eval(), torch.Size([problem.n_draws]))  # 1,024 features


def botorch_documented(problem):
    """In float64, and in one call."""
    return botorch_paths(problem, torch.float64)(problem.X_new.double()).detach()


def botorch_tuned(problem, block=2048):
    """In the inputs' dtype and in blocks. Gradients stay on: it is far slower without them."""
    paths = botorch_paths(problem, problem.X.dtype)
    if block >= len(problem.X_new):
        return paths(problem.X_new).detach()
    draws = problem.X_new.new_empty(problem.n_draws, len(problem.X_new))
    for start in range(0, len(problem.X_new), block):
        draws[:, start : start + block] = paths(problem.X_new[start : start + block]).detach()
    return draws


def differentiate_matheron(problem):
    """Return the gradient of the sum of the draws at each point."""
    return torch.autograd.grad(matheron(problem).sum(), problem.X_new)[0]


def differentiate_botorch(problem, block):
    paths = botorch_paths(problem, problem.X.dtype)
    blocks = [rows.detach().requires_grad_() for rows in problem.X_new.split(block)]
    return torch.cat([torch.autograd.grad(paths(rows).sum(), rows)[0] for rows in blocks])


class _ExactGP(gpytorch.models.ExactGP):
    def __init__(self, problem, kernel):
        super().__init__(problem.X, problem.y, gpytorch.likelihoods.GaussianLikelihood())
        self.likelihood.noise, self.kernel = problem.noise, kernel

    def forward(self, X):
        return gpytorch.distributions.MultivariateNormal(X.new_zeros(len(X)), self.kernel(X))


def gpytorch_default(problem, kernel=None):
    warnings.filterwarnings("ignore", module="linear_operator|gpytorch")  # the error tells
    with torch.no_grad():
        model = _ExactGP(problem, kernel or problem.kernel()).eval()
        return model(problem.X_new).sample(torch.Size([problem.n_draws]))


def gpytorch_fast(problem):
    """LOVE's caches, on the KISS-GP grid that its fast sampling needs where one fits."""
    width, kernel = problem.X.shape[1], problem.kernel()
    if width <= 3:
        kernel = GridInterpolationKernel(kernel, grid_size=24, grid_bounds=[(0, 1)] * width)
    with gpytorch.settings.fast_pred_var(), gpytorch.settings.fast_pred_samples():
        return gpytorch_default(problem, kernel)


def sklearn_regressor(problem):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern

    kernel = Matern(problem.lengthscale, nu=problem.smoothness)
    regressor = GaussianProcessRegressor(kernel, alpha=problem.noise, optimizer=None)
    return regressor.fit(problem.X.double().numpy(), problem.y.double().numpy())


def scikit_learn(problem):
    return sklearn_regressor(problem).sample_y(problem.X_new.double().numpy(), problem.n_draws).T
