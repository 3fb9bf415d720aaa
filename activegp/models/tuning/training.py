"""The one training loop, and the choice of the labels that it may see."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm.auto import tqdm

from activegp._linalg import keep_freed_memory
from activegp.encoders import Encoder
from activegp.encoders.global_generator import isolate_global_generator
from activegp.models.copies import number_copies, text_key
from activegp.models.tuning.objective import Objective, Start, contrastive_loss
from activegp.models.tuning.recipes import BATCH_SIZE, Recipe

_WARM_UP = 0.1  # of the steps
_START_ROWS, _START_ROWS_PER_CLASS = 1000, 10  # whichever gives more
_HELD_SHARE, _MOST_HELD = 0.1, 500
_KEPT_PER_CLASS = 2


def train[ObjectiveT: Objective](
    encoder: Encoder,
    texts: Sequence[str],
    codes: NDArray[np.intp],
    objective: Callable[[Start], ObjectiveT],
    head: str,
    recipe: Recipe,
    seed: int,
) -> tuple[Encoder, ObjectiveT]:
    """Train a copy of the encoder under an objective. Every class from 0 up must have a label."""
    rng = np.random.default_rng(seed)
    most = max(_START_ROWS // (int(codes.max()) + 1), _START_ROWS_PER_CLASS)
    sample = np.flatnonzero(_ranks_in_class(codes, rng) < most)
    vectors = encoder.encode([texts[row] for row in sample.tolist()]).sentence
    with isolate_global_generator(seed), torch.enable_grad():
        trainee = encoder.trainee(frozen_share=recipe.frozen_share, dropout=recipe.dropout)
        start = Start(vectors, codes[sample], len(texts), recipe, seed)
        own, weights = objective(start), trainee.parameters()
        rate, steps = recipe.rate(head, trainee.width, trainee.depth), recipe.steps(len(texts))
        groups = [{"params": list(weights.values()), "lr": rate}, *own.groups(rate)]
        optimiser = torch.optim.AdamW(groups, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _pace(step, steps))
        windows, batches = trainee.windows(texts), _batches(len(texts), rng)
        keep_freed_memory()
        title = f"Training {head} on {len(texts):,} labels"
        for _ in tqdm(range(steps), title, unit=" steps", leave=False, mininterval=1):
            rows = next(batches)
            vectors = trainee([windows[row][rng.integers(len(windows[row]))] for row in rows])
            targets = torch.from_numpy(codes[rows]).long()
            contrast = recipe.contrast * contrastive_loss(vectors - start.centre, targets)
            optimiser.zero_grad()
            (own.loss(vectors, targets) + contrast).backward()
            if not torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True).isfinite():
                raise ValueError(f"training {encoder.name} gave no finite gradient; try another")
            optimiser.step()
            schedule.step()
    return encoder.with_weights({name: part.detach().cpu() for name, part in weights.items()}), own


def hold_out(
    texts: Sequence[str], codes: NDArray[np.intp], reserved: NDArray[np.bool_], seed: int
) -> NDArray[np.bool_]:
    """Mark the rows that a training must not see: the `reserved`, and enough others to judge it by.

    Copies go together, and a class's last two texts stay.
    """
    originals = number_copies(map(text_key, texts))
    held = np.isin(originals, originals[reserved])
    free = np.flatnonzero(~held & (originals == np.arange(len(texts))))
    rng = np.random.default_rng([seed, 1])
    spare = free[_ranks_in_class(codes[free], rng) >= _KEPT_PER_CLASS]
    wanted = min(round(_HELD_SHARE * (len(free) + held.sum())), _MOST_HELD) - int(held.sum())
    return held | np.isin(originals, rng.permutation(spare)[: max(0, wanted)])


def _ranks_in_class(codes: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    """Number the rows of each class from zero, in random order."""
    order, ranks = np.lexsort((rng.random(len(codes)), codes)), np.empty_like(codes)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


def _batches(size: int, rng: np.random.Generator) -> Iterator[list[int]]:
    rows = chain.from_iterable(rng.permutation(size).tolist() for _ in count())
    while True:
        yield [next(rows) for _ in range(min(size, BATCH_SIZE))]


def _pace(step: int, steps: int) -> float:
    """The share of the peak rate: a linear rise, then a linear fall."""
    return min((step + 1) / (_WARM_UP * steps), (steps - step) / ((1 - _WARM_UP) * steps), 1)
