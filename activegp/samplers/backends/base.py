"""The interface that the backends share."""

from collections.abc import Iterator
from typing import Protocol

from torch import Tensor

from activegp.samplers.inputs import Rows


class Backend(Protocol):
    """Evaluates the functions of one group of outputs, in one precision."""

    def evaluate_blocks(self, inputs: Rows) -> Iterator[Tensor]:
        """Yield the values (rows, draws, outputs) for each of `inputs.slices()`."""

    def write_values(self, inputs: Rows, output: Tensor) -> None:
        """Fill `output` (draws, rows, outputs), which may have any dtype, device and strides."""
