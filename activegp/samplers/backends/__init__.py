"""Ways to evaluate sampled functions, and the choice between them."""

import warnings
from functools import cache
from importlib.util import find_spec

import torch

from activegp.samplers.backends.base import Backend
from activegp.samplers.backends.torch_backend import TorchBackend
from activegp.samplers.functions import Functions
from activegp.samplers.inputs import Rows
from activegp.samplers.kernels import FourierKernel

__all__ = ["Backend", "select_backend"]


def select_backend(
    functions: Functions, inputs: Rows, *, group_index: int, group_count: int
) -> Backend:
    """Return the fastest backend whose rounding error is small beside the posterior's deviation.

    The choice does not depend on the values or the number of `inputs`, so neither does a row's
    result.
    """
    if _supports_triton(functions.probe.device) and not inputs.is_differentiated:
        if inputs.dtype not in functions.fused_backends:
            functions.fused_backends[inputs.dtype] = _build_fused_backend(functions, inputs.dtype)
        if backend := functions.fused_backends[inputs.dtype]:
            return backend
    return TorchBackend(functions, functions.precision(inputs.dtype), group_index, group_count)


@cache
def _supports_triton(device: torch.device) -> bool:
    is_nvidia = device.type == "cuda" and torch.version.hip is None
    return (
        is_nvidia
        and torch.cuda.get_device_capability(device) >= (8, 0)
        and find_spec("triton") is not None
    )


def _build_fused_backend(functions: Functions, dtype: torch.dtype) -> Backend | None:
    """Return the Triton backend in the lowest precision that agrees with the reference, if any."""
    kernel = functions.prior.kernel
    if not isinstance(kernel, FourierKernel) or not kernel.terms:
        return None
    try:
        from activegp.samplers.backends.triton_backend import TritonBackend

        for precision in dict.fromkeys([dtype, torch.float64]):
            backend = TritonBackend.build(functions, precision)
            if functions.is_accurate(backend.evaluate, precision):
                return backend
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # noqa: BLE001 - Triton's build errors have no common base class
        warnings.warn(
            f"Triton failed ({type(error).__name__}: {error}); evaluating paths with torch, "
            "which is slower",
            RuntimeWarning,
            stacklevel=1,
        )
    return None
