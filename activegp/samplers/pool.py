"""Rows that are evaluated round after round, with what one round can leave to the next."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from activegp._checks import check_count
from activegp._linalg import linear, linear_parts
from activegp.samplers.functions import Functions
from activegp.samplers.inducing import KernelSums
from activegp.samplers.inputs import Array, Rows
from activegp.samplers.kernels import RowFunction


class FixedPool(Rows):
    """Rows to pass in place of `X`, to one posterior after another. Results are the same.

    While the kernel stays the same, the pool keeps its kernel columns, and computes only those of
    new observations. While the seed stays the same too, it keeps the prior draws. It keeps at most
    `memory` bytes; rows beyond that are computed afresh.
    """

    def __init__(self, X: Array, *, memory: int = 10**9, copy: bool = True) -> None:
        """Without a `copy`, a tensor must not change while the pool is in use."""
        check_count("memory", memory, minimum=0)
        checked = Rows(X, "X")[:].detach()
        self._rows = checked.clone() if copy and isinstance(X, Tensor) else checked
        super().__init__(self._rows, "X")
        self._memory = memory
        self._rounds: dict[int, _Round] = {}

    def __getitem__(self, rows: slice | Tensor) -> Tensor:
        return self._rows[rows]

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_rounds": {}}

    def evaluate(
        self, functions: Functions, precision: torch.dtype, *, slot: int, slots: int
    ) -> Iterator[Tensor]:
        """Yield the functions' values by block. Each group of outputs has its own `slot`."""
        # The last round is taken out, so that one which is interrupted leaves nothing stale.
        plan = _Plan(functions, precision, self._rounds.pop(slot, None))
        room = self._memory // slots
        for rows, block in self.blocks():
            admitted = functions.prior.admit(block, precision)
            kept, sums = plan.advance(admitted, plan.earlier.pop(rows.start, _Kept()))
            room -= kept.nbytes
            if room >= 0:
                plan.round.blocks[rows.start] = kept
            yield functions.about_mean(admitted, sums)
        self._rounds[slot] = plan.round


class _Kept(NamedTuple):
    columns: tuple[Tensor, ...] = ()  # k(rows, points), with the latest points apart from the rest
    fourier: Tensor | None = None
    sums: Tensor | None = None  # the Fourier part plus the update

    @property
    def nbytes(self) -> int:
        parts = *self.columns, self.fourier, self.sums
        return sum(part.nbytes for part in parts if part is not None)


@dataclass
class _Round:
    functions: Functions
    precision: torch.dtype
    points: Tensor  # in the order of the kept columns; some may have fallen out of use
    weights: Tensor  # the update's, in that order
    blocks: dict[int, _Kept] = field(default_factory=dict)


class _Plan:
    """The least work that turns the last round's blocks into this round's."""

    def __init__(self, functions: Functions, precision: torch.dtype, last: _Round | None) -> None:
        # Where the seed has just changed it will again, and kept draws would go unused.
        self._reseeded = last is not None and not _same(last.functions.fourier, functions.fourier)
        if last and not _compatible(last, functions, precision):
            last = None
        points = weights = nothing = functions.probe[:0]
        if update := functions.update:
            points, weights = _arranged(update, last.points if last else nothing)
            if len(points) > 1.5 * len(update.points):  # too many have fallen out of use
                last, (points, weights) = None, _arranged(update, nothing)
        self.round = _Round(functions, precision, points, weights)
        self.earlier = last.blocks if last else {}
        self._functions, self._weights = functions, weights.to(precision)
        self._known = len(last.points) if last else 0
        self._change = _low_rank_change(last, self.round) if last and not self._reseeded else None

    def advance(self, rows: Tensor, earlier: _Kept) -> tuple[_Kept, Tensor]:
        """Return what to keep of a block, and the functions' sums at its rows."""
        fourier = earlier.fourier
        if fourier is None or self._reseeded:
            fourier = self._functions.fourier_part(rows)
        if self._functions.update is None:
            assert fourier is not None
            return _Kept(), fourier
        known = earlier.columns
        columns = self._extended(rows, *known) if known else (self._all_columns(rows),)
        if earlier.sums is not None and self._change is not None:
            directions, amounts = self._change
            sums = earlier.sums.add_(linear(linear_parts(columns, directions), amounts))
        else:
            sums = linear_parts(columns, self._weights)
            sums = sums if fourier is None else sums.add_(fourier)
        return _Kept(columns) if self._reseeded else _Kept(columns, fourier, sums), sums

    def _extended(self, rows: Tensor, older: Tensor, *newer: Tensor) -> tuple[Tensor, ...]:
        """Add the new points' columns. The older ones are copied only now and then."""
        if self._known == len(self.round.points):
            return older, *newer
        latest = torch.cat([*newer, self._new_columns(rows)], dim=1)
        many = 4 * latest.shape[1] > older.shape[1]
        return (torch.cat([older, latest], dim=1),) if many else (older, latest)

    @cached_property
    def _all_columns(self) -> RowFunction:
        return self._functions.prior.kernel.against(self.round.points)

    @cached_property
    def _new_columns(self) -> RowFunction:
        return self._functions.prior.kernel.against(self.round.points[self._known :])


def _compatible(last: _Round, functions: Functions, precision: torch.dtype) -> bool:
    before, now = last.functions.prior, functions.prior
    same_kind = (last.functions.update is None) == (functions.update is None)
    same_kernel = _same(*((prior.kernel, prior.warp, prior.columns) for prior in (before, now)))
    return same_kind and same_kernel and last.precision == precision


def _arranged(update: KernelSums, known: Tensor) -> tuple[Tensor, Tensor]:
    """Append the update's new points to the `known` ones; return all, and its weights on them."""
    columns = {row.tobytes(): index for index, row in enumerate(known.cpu().numpy())}
    positions = [
        columns.setdefault(row.tobytes(), len(columns)) for row in update.points.cpu().numpy()
    ]
    index = torch.tensor(positions, dtype=torch.long, device=known.device)
    points = torch.cat([known, known.new_empty(len(columns) - len(known), known.shape[1])])
    weights = update.weights.new_zeros(len(update.weights), len(columns))
    return points.index_copy_(0, index, update.points), weights.index_add_(1, index, update.weights)


def _low_rank_change(last: _Round, now: _Round) -> tuple[Tensor, Tensor] | None:
    """Factor the change of the weights as amounts @ directions, if that saves work.

    Appending r observations leaves the whitened weights of the others as they were, and so moves
    all draws along the same r directions.
    """
    before, after = last.functions.update, now.functions.update
    if before is None or after is None or len(before.weights) != len(after.weights):
        return None
    known = len(before.points)
    amounts = after.whitened[:, known:]
    appended = _same((before.points, before.noise), (after.points[:known], after.noise[:known]))
    if not appended or 2 * amounts.shape[1] > len(amounts):
        return None
    if not torch.allclose(before.whitened, after.whitened[:, :known], rtol=0, atol=1e-9):
        return None
    change = now.weights.clone()
    change[:, : len(last.points)] -= last.weights
    return (torch.linalg.pinv(amounts) @ change).to(now.precision), amounts.to(now.precision)


def _same(first: object, second: object) -> bool:
    """Whether two structures of dataclasses, tuples and tensors hold equal values."""
    if type(first) is not type(second):
        return False
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        return first.device == second.device and torch.equal(first, second)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    if dataclasses.is_dataclass(first):
        names = [field.name for field in dataclasses.fields(first)]
        return all(_same(getattr(first, name), getattr(second, name)) for name in names)
    return first == second
