"""Rows that lie in Ray's object store, each block with the positions of its rows."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow
import ray.data
import torch
from numpy.typing import NDArray
from ray.data.block import BlockAccessor
from torch import Tensor

from activegp.acquisition.beliefs import Judge
from activegp.acquisition.scan import Positions, Scored, Sieve, scan
from activegp.samplers.inputs import Rows

type Block = dict[str, Any]

_BLOCK_ROWS = 2048, 16_384  # the fewest and the most
_KEPT_ROWS = 30_000  # the latest that were fetched


class Spread:
    """The columns are `id`, the position, and `value`."""

    def __init__(self, dataset: Any, size: int) -> None:
        self._dataset = _quiet(dataset, progress=sys.stderr.isatty()).materialize()
        self._size = size
        self._kept: OrderedDict[int, Any] = OrderedDict()

    @classmethod
    def of(cls, dataset: Any, column: str) -> Self:
        """Number a dataset's rows in its own order."""
        values = _quiet(dataset.select_columns([column]))
        values.context.execution_options.preserve_order = True
        blocks = values.materialize().to_arrow_refs()
        starts = np.cumsum([0, *ray.get(list(map(ray.remote(_count).remote, blocks)))]).tolist()
        if (size := starts[-1]) == 0:
            raise ValueError("the pool has no rows")
        number = ray.remote(_numbered).remote
        spans = zip(blocks, starts, starts[1:], strict=False)
        filled: list[Any] = [number(block, start) for block, start, end in spans if end > start]
        numbered = ray.data.from_arrow_refs(filled)
        rows = np.clip(size // (2 * ray.cluster_resources().get("CPU", 1)), *_BLOCK_ROWS)
        return cls(numbered.repartition(int(-(-size // rows))), size)

    def __len__(self) -> int:
        return self._size

    def mapped(self, function: Callable[[Any], Any]) -> Self:
        def work(block: Block) -> Block:
            return {"id": block["id"], "value": function(_values(block))}

        return type(self)(self._dataset.map_batches(work, batch_size=None), self._size)

    def fetch_all(self) -> NDArray[Any]:
        found = _collected(self._dataset)
        return found["value"][found["id"].argsort()]

    def fetch(self, rows: Sequence[int] | Positions) -> list[Any]:
        wanted = list(map(int, rows))
        if missing := [row for row in wanted if row not in self._kept]:
            found = self._taken(np.unique(missing))
            self._kept.update(zip(found["id"].tolist(), map(np.copy, found["value"]), strict=True))
        for row in wanted:
            self._kept.move_to_end(row)
        values = [self._kept[row][()] for row in wanted]
        while len(self._kept) > _KEPT_ROWS:
            self._kept.popitem(last=False)
        return values

    def visit(self, rows: Positions, task: Callable[[Positions, Any], Block]) -> Block:
        """Run a task on those of the rows that each block has, and join the results."""
        wanted = np.zeros(self._size, dtype=bool)
        wanted[rows] = True
        bits = np.packbits(wanted, bitorder="little")

        def work(block: Block) -> Any:
            at = block["id"]
            if len(places := np.flatnonzero(bits[at >> 3] >> (at & 7) & 1)):
                yield task(at[places], _values(block)[places])

        return _collected(self._dataset.map_batches(work, batch_size=None))

    def _taken(self, rows: Positions) -> Block:
        """Ask only the blocks that have some of the sorted rows; a pass would go through all."""
        blocks, spans = self._blocks
        parts = (rows[start:end] for start, end in rows.searchsorted(spans))
        take = ray.remote(_take).remote
        asked = zip(blocks, parts, strict=True)
        return _joined(ray.get([take(block, part) for block, part in asked if len(part)]))

    @cached_property
    def _blocks(self) -> tuple[list[Any], NDArray[np.intp]]:
        """Each block's reference, and the range of its positions."""
        blocks = self._dataset.to_arrow_refs()
        return blocks, np.array(ray.get(list(map(ray.remote(_span).remote, blocks))))


class SpreadInputs:
    """A pool's inputs. A scan sends the model to the blocks, and only their shortlists return."""

    def __init__(self, spread: Spread, empty: Tensor) -> None:
        self._spread, self._empty = spread, empty

    def __len__(self) -> int:
        return len(self._spread)

    def __getitem__(self, rows: Sequence[int] | Positions) -> Tensor:
        found = self._spread.fetch(rows)
        return torch.from_numpy(np.stack(found)).to(self._empty) if found else self._empty

    def as_float32(self) -> "SpreadInputs":
        return SpreadInputs(self._spread, self._empty.float())

    def shortlists(self, judge: Judge, rows: Positions, sieves: Sequence[Sieve]) -> list[Scored]:
        def shortlist(at: Positions, inputs: Any) -> Block:
            scored = judge(Rows(inputs.astype(np.float32), "X"), np.arange(len(at)))
            kept = scan((Scored(at[places], scores) for places, scores in scored), sieves)
            chosen, scores = map(np.concatenate, zip(*kept, strict=True))
            chosen, first = np.unique(chosen, return_index=True)
            return {"id": chosen, "value": scores[first]}

        found = self._spread.visit(rows, shortlist)
        return scan([Scored(found["id"], found["value"])], sieves)


def _count(table: pyarrow.Table) -> int:
    return table.num_rows


def _numbered(table: pyarrow.Table, start: int) -> pyarrow.Table:
    return pyarrow.table({"id": np.arange(start, start + len(table)), "value": table.column(0)})


def _span(table: pyarrow.Table) -> tuple[int, int]:
    at = table["id"].to_numpy()
    return at.min(), at.max() + 1


def _take(table: pyarrow.Table, rows: Positions) -> Block:
    found = table.filter(np.isin(table["id"], rows))
    return BlockAccessor.for_block(found).to_batch_format("numpy")


def _values(block: Block) -> Any:
    """A column of lists arrives as an array of arrays."""
    values = block["value"]
    return np.stack(values) if values.dtype == object and np.ndim(values[0]) else values


def _collected(dataset: Any) -> Block:
    return _joined(list(_quiet(dataset).iter_batches(batch_size=None)))


def _joined(blocks: list[Block]) -> Block:
    blocks = [block for block in blocks if len(block["id"])]
    ids, values = [block["id"] for block in blocks], list(map(_values, blocks))
    return {"id": np.concatenate(ids), "value": np.concatenate(values)}


def _quiet(dataset: Any, *, progress: bool = False) -> Any:
    dataset.context.enable_progress_bars = progress
    dataset.context.print_on_execution_start = False
    return dataset
