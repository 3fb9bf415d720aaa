"""Reading a model that was fitted in GPyTorch or BoTorch. BoTorch itself is never imported.

Whatever is not understood is refused by name, since leaving it out would give a wrong posterior.
"""

import copy
from typing import Any

import torch
from gpytorch import likelihoods, models, variational
from torch import Tensor
from torch.overrides import TorchFunctionMode

from activegp._linalg import cholesky
from activegp.samplers.fitted_prior import Output, read_outputs, refuse
from activegp.samplers.inducing import InducingBasis
from activegp.samplers.inputs import Rows
from activegp.samplers.likelihoods import Bernoulli, Gaussian, Likelihood
from activegp.samplers.newton import Weights
from activegp.samplers.observations import Observations
from activegp.samplers.process import InducingProcess, probe_rows

type Part = Observations | InducingProcess


def read_model(model: Any, likelihood: Any) -> tuple[list[Part], Likelihood | None]:
    """Return a part for each of the model's outputs, and our form of its likelihood."""
    if isinstance(getattr(model, "models", None), torch.nn.ModuleList):
        return [part for member in model.models for part in read_model(member, None)[0]], None
    wrapper = hasattr(model, "posterior") and isinstance(getattr(model, "model", None), models.GP)
    if not isinstance(model.model if wrapper else model, models.ExactGP | models.ApproximateGP):
        kind = type(model).__name__
        raise TypeError(f"model must be an exact or variational GP, or a model list, not {kind}")
    model = _private_copy(model)
    gp = model.model if wrapper else model
    parts = (_read_exact if isinstance(gp, models.ExactGP) else _read_variational)(model, gp)
    likelihood = likelihood or getattr(model, "likelihood", None)
    probit = type(likelihood) is likelihoods.BernoulliLikelihood
    return parts, Bernoulli(link="probit") if probit else None


def _private_copy(model: Any) -> Any:
    """Copy a model, ready to predict, without the caches that predictions have left in it."""
    caches = (getattr(module, "_memoize_cache", None) for module in model.modules())
    memo: dict[int, Any] = {id(cache): {} for cache in caches if cache is not None}
    with _DetachOnCopy():
        return copy.deepcopy(model, memo).eval().requires_grad_(False)


class _DetachOnCopy(TorchFunctionMode):
    """Lets `deepcopy` take non-leaf tensors, such as a fantasy model's training data."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **(kwargs or {}))


def _read_exact(model: Any, gp: Any) -> list[Part]:
    if gp.train_inputs is None or len(gp.train_inputs) != 1:
        refuse(model, "train_inputs", "must be a single matrix")
    X, y = gp.train_inputs[0], gp.train_targets
    if isinstance(gp.likelihood, likelihoods.MultitaskGaussianLikelihood):
        y = y.mT
    y = torch.atleast_2d(y).double()
    noise = _noise(model, gp.likelihood).double().expand_as(y)
    outputs = read_outputs(model, gp, X, y.shape[:-1])
    return [
        Observations(
            output.prior,
            Gaussian(noise[k] * output.scale**2),
            Rows(output.points, "train_inputs"),
            Rows(y[k] * output.scale + output.shift, "train_targets")[:],
        )
        for k, output in enumerate(outputs)
    ]


def _noise(model: Any, likelihood: Any) -> Tensor:
    """Return noise variances that broadcast to (outputs, observations)."""
    kind = type(likelihood)
    fixed = likelihoods.FixedNoiseGaussianLikelihood, likelihoods.DirichletClassificationLikelihood
    if kind is likelihoods.GaussianLikelihood or kind in fixed:
        return likelihood.noise
    if kind is not likelihoods.MultitaskGaussianLikelihood or likelihood.rank > 0:
        refuse(model, likelihood, "is not independent Gaussian noise")
    own: Any = likelihood.task_noises if likelihood.has_task_noise else 0
    return (own + (likelihood.noise if likelihood.has_global_noise else 0))[:, None]


def _read_variational(model: Any, gp: Any) -> list[Part]:
    strategy = gp.variational_strategy
    if type(strategy) is variational.IndependentMultitaskVariationalStrategy:
        strategy = strategy.base_variational_strategy
    whitened = type(strategy) is variational.VariationalStrategy
    if not whitened and type(strategy) is not variational.UnwhitenedVariationalStrategy:
        refuse(model, strategy, "is not a plain or an unwhitened VariationalStrategy")
    # Until its first call, GPyTorch has yet to set these parameters up, or to convert old ones.
    if not strategy.variational_params_initialized or (whitened and not strategy.updated_strategy):
        refuse(model, "its variational distribution", "has not been fitted or called")
    jitter = strategy.jitter_val  # depends on the model's own precision
    q = strategy.variational_distribution
    mean = torch.atleast_2d(q.mean).double()
    covariances: Any = [None] * len(mean)  # a delta distribution has none
    if hasattr(q, "lazy_covariance_matrix"):
        covariances = q.lazy_covariance_matrix.double().to_dense().expand(len(mean), -1, -1)
    outputs = read_outputs(model, gp, strategy.inducing_points, mean.shape[:-1])
    return [
        _variational_process(output, jitter, mean[k, None], covariances[k], whitened=whitened)
        for k, output in enumerate(outputs)
    ]


def _variational_process(
    output: Output, jitter: float, mean: Tensor, covariance: Tensor | None, *, whitened: bool
) -> InducingProcess:
    prior, points, scale, shift = output
    basis = InducingBasis.at(prior.kernel, points, torch.full_like(points[:, 0], jitter * scale**2))
    if not whitened:
        mean = basis.whiten(mean * scale + shift - prior.mean(points).T)
    roots = None
    if covariance is not None:
        if not whitened:
            covariance = basis.whiten(basis.whiten(covariance * scale**2).T)
        # Factoring in reverse order gives the lower triangle whose transpose comes first.
        roots = cholesky(covariance.flip(0, 1)).flip(0, 1).T[None]
    return InducingProcess(prior, basis, Weights(mean, roots), probe_rows(points))
