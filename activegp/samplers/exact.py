"""The exact sampler: every observation in the basis, and a Cholesky factor for the residual."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Generator, Tensor

from activegp._checks import check_count
from activegp._linalg import add_lower_product, cholesky
from activegp.samplers.inputs import Array, RandomState, normal, seeded
from activegp.samplers.kernels import gram
from activegp.samplers.likelihoods import Gaussian, Likelihood
from activegp.samplers.memory import check_memory
from activegp.samplers.observations import Observations
from activegp.samplers.pivoting import select_basis
from activegp.samplers.pool import FixedPool
from activegp.samplers.posterior import Posterior
from activegp.samplers.process import Process
from activegp.samplers.sampler import Sampler

_REMEDY = "Use MatheronSampler, whose memory does not grow with the rows"


class ExactPosterior(Posterior):
    @torch.no_grad()
    def sample(
        self, X: Array | FixedPool, n_draws: int, *, random_state: RandomState = None
    ) -> Tensor:
        check_count("n_draws", n_draws)
        inputs = self._rows(X)
        check_memory(4 * len(inputs) ** 2, f"An exact draw at {len(inputs):,} rows", _REMEDY)
        check_memory(
            int(n_draws) * self.n_outputs * (3 * len(inputs) + 2 * self.basis_size),
            f"A set of {n_draws:,} exact draws at {len(inputs):,} rows",
            "Lower n_draws",
        )
        (generator,) = seeded(random_state, stream=1, count=1)
        draws = [_draw(process, inputs[:], n_draws, generator) for process in self.processes]
        return torch.cat(draws, dim=2).to(inputs.device, inputs.dtype).contiguous()


def _draw(process: Process[Any], rows: Tensor, n_draws: int, generator: Generator) -> Tensor:
    points, copies = process.prior.admit(rows, torch.float64).unique(dim=0, return_inverse=True)
    features = process.basis(points)
    residual = gram(process.prior.kernel.against(points), points)
    rounding = 1e-12 * float(residual.diagonal().max()) if len(points) else 0
    add_lower_product(residual, -features.T, features.T)
    root = cholesky(residual, jitter=rounding)
    draws = process.weights.draw(n_draws, generator) @ features.T + process.prior.mean(points).T
    draws += normal(*draws.shape, generator=generator, device=draws.device) @ root.T
    return draws.mT[:, copies]


@dataclass(frozen=True)
class ExactSampler(Sampler[ExactPosterior]):
    """Takes any kernel and works in float64. Time is cubic in the observations and the rows."""

    def _condition(self, data: Observations, generator: Generator) -> Process[Any]:
        count = len(data.X)
        check_memory(6 * count**2, f"Conditioning exactly on {count:,} observations", _REMEDY)
        if isinstance(data.likelihood, Gaussian):
            return data.on_themselves()
        # Rows that float64 cannot tell from combinations of others add nothing to the basis.
        everything, no_tolerance = torch.arange(count, device="cpu"), torch.zeros_like(data.noise)
        basis = select_basis(data.prior.kernel, data.X, [everything], no_tolerance, limit=count)
        return data.on_points(basis)

    def _posterior(
        self, processes: tuple[Process[Any], ...], likelihood: Likelihood | None
    ) -> ExactPosterior:
        # With no rows on which to prove itself, float32 is never used.
        unproven = tuple(replace(process, probe=process.probe[:0]) for process in processes)
        return ExactPosterior(unproven, likelihood)
