"""The Matheron sampler: a Fourier prior, corrected at inducing points."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Generator

from activegp._checks import check_count
from activegp.samplers.fourier import FourierBasis, FourierSums
from activegp.samplers.functions import Functions
from activegp.samplers.inducing import InducingBasis, KernelSums
from activegp.samplers.inputs import normal
from activegp.samplers.kernels import fourier_form
from activegp.samplers.likelihoods import Gaussian, Likelihood
from activegp.samplers.memory import check_memory
from activegp.samplers.observations import Observations
from activegp.samplers.pivoting import select_basis
from activegp.samplers.posterior import PathwisePosterior
from activegp.samplers.process import Process
from activegp.samplers.sampler import Sampler

# By default, each of these takes up to about 2 GB.
MAX_WHOLE = 10_000  # Gaussian observations that are all kept, for want of a summary
MAX_INDUCING = 4096  # points that summarise the observations

_CHUNK = 1024  # observations among which pivots are sought at a time
_FEW_POINTS = 256  # at which float32 would save less time than checking it takes
_DRAWS_PER_BASIS = 256  # so that the Fourier error of many draws averages out
# The variance left unexplained at each observation, over its noise, and summed. It bounds the
# divergence from the exact posterior.
_UNEXPLAINED = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class MatheronPosterior(PathwisePosterior):
    """A path is φ(x)·w + k(x, Z)·h, with w ~ N(0, I), u ~ q(u) and h = K⁻¹(u - φ(Z)w - ε).

    Only draws use the Fourier features φ, and each call of `paths` draws new ones.
    """

    n_features: int

    def _count_path_elements(self, n_draws: int) -> int:
        basis_count = math.ceil(n_draws / _DRAWS_PER_BASIS)
        frequencies = basis_count * sum(process.basis.points.shape[1] for process in self.processes)
        per_feature = 4 * n_draws * self.n_outputs + frequencies // 2 + 2 * self.basis_size
        return super()._count_path_elements(n_draws) + self.n_features * per_feature

    def _draw(
        self, process: Process[InducingBasis], n_draws: int, generator: Generator
    ) -> Functions:
        basis, kernel, fourier = process.basis, fourier_form(process.prior.kernel), []
        for start in range(0, n_draws, _DRAWS_PER_BASIS):
            features = FourierBasis.draw(kernel, basis.points, self.n_features, generator)
            count = min(_DRAWS_PER_BASIS, n_draws - start) * process.n_outputs
            weights = normal(count, len(features), generator=generator, device=basis.points.device)
            fourier.append(FourierSums.of(features, weights))
        points = basis.points.to(_precision_at_points(process, fourier[0]))
        prior = torch.cat([sums(points) for sums in fourier], dim=1).double()
        errors = normal(*prior.shape, generator=generator, device=prior.device)
        prior += errors * basis.noise.sqrt()[:, None]
        update = process.weights.draw(n_draws, generator).flatten(0, 1) - basis.whiten(prior.T)
        return process.functions(tuple(fourier), KernelSums.of(basis, update))


def _precision_at_points(process: Process[InducingBasis], sums: FourierSums) -> torch.dtype:
    """Float32, if it holds the points and its rounding vanishes beside their noise."""
    points, noise, farthest = process.basis.points, process.basis.noise, process.probe[:4]
    if not points.is_cpu or len(points) < _FEW_POINTS:  # the check would wait for a GPU three times
        return torch.float64
    if not noise.all() or not points.equal(points.float().double()):
        return torch.float64
    error = (sums(farthest.float()) - sums(farthest)).abs().max()
    return torch.float32 if error < 1e-3 * noise.min().sqrt() else torch.float64


@dataclass(frozen=True, kw_only=True)
class MatheronSampler(Sampler[MatheronPosterior]):
    """Time is linear in the observations and the rows, and working memory is bounded in both.

    `n_inducing` is the most inducing points to use. With None, points are added until the
    observations are explained far below their noise, with a warning if 2 GB do not suffice.
    """

    n_features: int = 1024
    n_inducing: int | None = None

    def __post_init__(self) -> None:
        check_count("n_features", self.n_features)
        if self.n_inducing is not None:
            check_count("n_inducing", self.n_inducing)

    def _condition(self, data: Observations, generator: Generator) -> Process[Any]:
        count, kernel = len(data.X), fourier_form(data.prior.kernel)
        limit = min(count, self.n_inducing or MAX_INDUCING)
        check_memory(6 * limit**2, f"A basis of {limit:,} inducing points", "Lower n_inducing")
        whole = isinstance(data.likelihood, Gaussian) and count <= (self.n_inducing or MAX_WHOLE)
        if whole and count <= _CHUNK:
            return data.on_themselves()
        if whole:  # a longer summary would cost more than it saves
            limit = count // 4
        chunks = torch.randperm(count, generator=generator, device="cpu").split(_CHUNK)
        tolerance = _UNEXPLAINED * data.noise / count
        rationed = not whole and limit < count
        basis = select_basis(kernel, data.X, chunks, tolerance, limit=limit, rationed=rationed)
        if whole and len(basis) == limit:
            return data.on_themselves()
        if rationed and self.n_inducing is None and len(basis) > limit // 2:
            _warn_if_poor(basis, data)
        return data.on_points(basis)

    def _posterior(
        self, processes: tuple[Process[Any], ...], likelihood: Likelihood | None
    ) -> MatheronPosterior:
        for process in processes:  # a variational model's have not been through `_condition`
            fourier_form(process.prior.kernel)
        return MatheronPosterior(processes, likelihood, self.n_features)


def _warn_if_poor(basis: InducingBasis, data: Observations) -> None:
    sample = slice(None, None, -(-len(data.X) // (4 * _CHUNK)))
    rows = data.X[sample].double()
    unexplained = data.prior.kernel.diagonal(rows) - basis(rows).square().sum(1)
    share = float((unexplained / data.noise[sample]).mean())
    if share * len(data.X) > 3 * _UNEXPLAINED:  # errors were at most 0.4 times this sum in trials
        warnings.warn(
            f"{len(basis):,} inducing points leave {share:.2g} times the noise variance "
            f"unexplained at each of {len(data.X):,} observations, so the posterior may be over "
            "2% from the exact one; raise n_inducing for a closer posterior",
            stacklevel=6,
        )
