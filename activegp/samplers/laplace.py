"""The Laplace sampler: Bayesian linear regression or classification on Fourier features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from torch import Generator, Tensor

from activegp._checks import check_count
from activegp.samplers.fourier import FourierBasis, FourierSums
from activegp.samplers.functions import Functions
from activegp.samplers.inputs import BLOCK_ROWS, Rows
from activegp.samplers.kernels import fourier_form
from activegp.samplers.likelihoods import Gaussian, Likelihood
from activegp.samplers.memory import check_memory
from activegp.samplers.observations import Observations
from activegp.samplers.posterior import PathwisePosterior
from activegp.samplers.process import Process, probe_rows
from activegp.samplers.sampler import Sampler


class FourierProcess(Process[FourierBasis]):
    has_residual = False

    @cached_property
    def mean_function(self) -> Functions:
        return self.functions((FourierSums.of(self.basis, self.weights.mean),), None)


class LaplacePosterior(PathwisePosterior):
    """A path is φ(x)·β, with β ~ N(mode, Σ) and Σ⁻¹ = I + Σᵢ curvatureᵢ φ(xᵢ)φ(xᵢ)ᵀ."""

    def around(self, mode: Tensor, X: Tensor, *, noise: float) -> "LaplacePosterior":
        """Return the posterior on this basis for weights (outputs, features) trained elsewhere.

        Every row of `X` has the curvature 1 / `noise`, so all outputs share one covariance.
        """
        (process,), rows = self.processes, Rows(X, "X")
        targets = mode.new_zeros(len(rows), len(mode)).double()
        weights = Observations(process.prior, Gaussian(noise), rows, targets).fit(process.basis)
        weights, probe = replace(weights, mean=mode.double()), probe_rows(rows.spread(BLOCK_ROWS))
        return LaplacePosterior((replace(process, weights=weights, probe=probe),), None)

    def _draw(
        self, process: Process[FourierBasis], n_draws: int, generator: Generator
    ) -> Functions:
        weights = process.weights.draw(n_draws, generator).flatten(0, 1)
        return process.functions((FourierSums.of(process.basis, weights),), None)


@dataclass(frozen=True, kw_only=True)
class LaplaceSampler(Sampler[LaplacePosterior]):
    """Time is linear in the observations and the rows.

    It grows too sure of itself away from the data once observations far outnumber features.
    """

    n_features: int = 1024

    def __post_init__(self) -> None:
        check_count("n_features", self.n_features)
        size = self.n_features
        check_memory(4 * size**2, f"A basis of {size:,} features", "Lower n_features")

    def _condition(self, data: Observations, generator: Generator) -> FourierProcess:
        kernel, seen = fourier_form(data.prior.kernel), data.X.spread(BLOCK_ROWS)
        basis = FourierBasis.draw(kernel, seen, self.n_features, generator)
        return FourierProcess(data.prior, basis, data.fit(basis), probe_rows(seen))

    def _posterior(
        self, processes: tuple[Process[Any], ...], likelihood: Likelihood | None
    ) -> LaplacePosterior:
        if not all(isinstance(process, FourierProcess) for process in processes):
            raise ValueError(
                "LaplaceSampler needs observations, which a variational model does not keep; "
                "use MatheronSampler or ExactSampler"
            )
        return LaplacePosterior(processes, likelihood)
