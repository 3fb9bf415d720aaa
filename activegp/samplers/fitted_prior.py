"""A fitted model's kernel, mean and transforms, as a prior in the units of the user's data."""

from typing import Any, NamedTuple, NoReturn

import torch
from gpytorch import kernels, means
from gpytorch.distributions import MultitaskMultivariateNormal
from torch import Tensor

from activegp.samplers.freezing import count_kernels, freeze
from activegp.samplers.kernels import RowFunction
from activegp.samplers.prior import Prior, PriorMean

_CHECKED_ROWS = 16
_APPROXIMATIONS = (
    kernels.InducingPointKernel,
    kernels.GridKernel,
)  # these predict in their own way


class Output(NamedTuple):
    prior: Prior
    points: Tensor  # the training inputs or inducing points, as the kernel takes them
    scale: float  # from the model's own outputs to the user's
    shift: float


def refuse(model: Any, what: object, reason: str) -> NoReturn:
    name = what if isinstance(what, str) else type(what).__name__
    raise ValueError(f"cannot take this {type(model).__name__}: {name} {reason}")


def read_outputs(model: Any, gp: Any, points: Tensor, batch: torch.Size) -> list[Output]:
    """Read the GP that `model` is or wraps. Both are converted to float64."""
    count = batch.numel()
    if len(batch) > 1 or getattr(model, "num_outputs", count) != count:
        refuse(model, f"the batch shape {tuple(batch)}", "stands for several models, not outputs")
    model.double()
    points = points.double()
    kernel, mean = _only(model, gp, kernels.Kernel), _only(model, gp, means.Mean)
    rows = points[..., :_CHECKED_ROWS, :]
    _check_forward(model, gp, kernel, mean, rows)
    if {count_kernels(kernel), len(torch.atleast_2d(mean(rows)))} - {1, count}:
        refuse(model, "its batch of kernels or means", f"does not match its {count} outputs")
    warp, width = _input_transform(model, points)
    prior_mean, outputs = PriorMean.read(mean, count, points.device), []
    for k, (scale, shift) in enumerate(_outcome_transform(model, count)):
        frozen = freeze(kernel, points.shape[-1], points.device, output=k, scale=scale**2)
        prior = Prior(frozen, prior_mean.of_output(k, scale=scale, shift=shift), width, warp)
        outputs.append(Output(prior, points.expand(count, -1, -1)[k], scale, shift))
    return outputs


def _only(model: Any, gp: Any, kind: type) -> Any:
    found = [child for child in gp.children() if isinstance(child, kind)]
    if len(found) != 1:
        refuse(model, "it", f"must hold one {kind.__name__}, not {len(found)}")
    return found[0]


def _check_forward(model: Any, gp: Any, kernel: Any, mean: Any, rows: Tensor) -> None:
    """Make sure that the model is its mean and kernel and nothing else."""
    for part in kernel.modules():
        if isinstance(part, _APPROXIMATIONS):
            refuse(model, part, "is an approximation of its own")
    if kernel.num_outputs_per_input(rows, rows) != 1:
        refuse(model, kernel, "couples the outputs")
    prior = gp.forward(rows)
    if isinstance(prior, MultitaskMultivariateNormal):
        tasks = [prior[:, task] for task in range(prior.num_tasks)]
        given = prior.mean.T, torch.stack([task.covariance_matrix for task in tasks])
    else:
        given = prior.mean, prior.covariance_matrix
    try:
        plain = all(map(torch.allclose, given, (mean(rows), kernel(rows).to_dense())))
    except (RuntimeError, IndexError):  # they take other columns than the model does
        plain = False
    if not plain:
        others = [
            f"{name} ({type(child).__name__})"
            for name, child in gp.named_children()
            if child not in (kernel, mean) and name not in ("likelihood", "variational_strategy")
        ]
        suspects = f", perhaps with {' or '.join(others)}" if others else ""
        refuse(model, "its forward", f"does more than apply the mean and the kernel{suspects}")


def _input_transform(model: Any, points: Tensor) -> tuple[RowFunction | None, int]:
    """Return BoTorch's map from the user's rows, and their width."""
    transform = getattr(model, "input_transform", None)
    if transform is None:
        return None, points.shape[-1]
    raw = getattr(model, "_original_train_inputs", None)
    rows = (points if raw is None else raw.double()).flatten(0, -2)[:_CHECKED_ROWS]
    if transform(rows).shape != (len(rows), points.shape[-1]):
        refuse(model, transform, "does not turn each row into one row of the kernel's width")
    return transform, rows.shape[1]


def _outcome_transform(model: Any, count: int) -> list[tuple[float, float]]:
    """Return each output's scale and shift."""
    transform = getattr(model, "outcome_transform", None)
    if transform is None:
        return [(1.0, 0.0)] * count
    kind = type(transform)
    if (kind.__module__, kind.__name__) != ("botorch.models.transforms.outcome", "Standardize"):
        refuse(model, transform, "is not Standardize, the one outcome transform that keeps a GP")
    return list(
        zip(transform.stdvs.flatten().tolist(), transform.means.flatten().tolist(), strict=True)
    )
