"""Drawing frequencies: each follows the kernel's spectrum, and together they cover it evenly.

A frequency is a length times a direction. Lengths are stratified. Directions come in orthogonal
frames, which are pushed apart in few dimensions and given a cheap structure in many.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn import functional

from activegp._linalg import linear, linear_groups
from activegp.samplers.inputs import normal
from activegp.samplers.profiles import RBF, Profile

_SIGNS = ((1, 1, 1, 1), (1, -1, 1, -1), (1, 1, -1, -1), (1, -1, -1, 1))  # a Hadamard matrix
_GROUPS = len(_SIGNS)
_LEAST_GROUP = 48  # columns; narrower groups would bias the kernel by over 0.01
_MOST_REPELLED = 16, 2048  # columns and frequencies; beyond, repulsion gains nothing or costs much


@dataclass(frozen=True, eq=False)
class DenseFrequencies:
    matrix: Tensor  # (frequencies, columns)

    def phases(self, scaled: Tensor) -> Tensor:
        return linear(scaled, self.matrix.to(scaled))

    @property
    def count(self) -> int:
        return len(self.matrix)

    def to_matrix(self, width: int) -> Tensor:
        return self.matrix


@dataclass(frozen=True, eq=False)
class SignedFrequencies:
    """Each vector is cut into four groups of columns, and used with four patterns of their signs.

    Phases are signed sums of the groups' partial products, at a quarter of the arithmetic.
    """

    parts: Tensor  # (groups, vectors, columns of a group)
    lengths: Tensor  # (patterns, vectors)

    @classmethod
    def draw(cls, width: int, lengths: Tensor, generator: Generator) -> Self:
        parts = _rotated(_grouped(-(-width // _GROUPS), len(lengths) // _GROUPS), generator)
        return cls(parts.to(lengths), lengths.view(-1, _GROUPS).T.contiguous())

    def phases(self, scaled: Tensor) -> Tensor:
        if padding := -scaled.shape[1] % _GROUPS:
            scaled = functional.pad(scaled, (0, padding))
        partial = linear_groups(scaled, self.parts.to(scaled))
        signs = scaled.new_tensor(_SIGNS).expand(len(scaled), -1, -1)
        return torch.bmm(signs, partial).mul_(self.lengths.to(scaled)).flatten(1)

    @property
    def count(self) -> int:
        return self.lengths.numel()

    def to_matrix(self, width: int) -> Tensor:
        """Return the frequencies (count, width) that `phases` multiplies rows by."""
        signed = self.parts.new_tensor(_SIGNS)[:, None, :, None] * self.parts.transpose(0, 1)
        return (signed.flatten(2)[..., :width] * self.lengths[..., None]).flatten(0, 1)


type Frequencies = DenseFrequencies | SignedFrequencies


def draw_frequencies(
    profile: Profile, sample: Tensor, count: int, generator: Generator, *, alone: bool
) -> tuple[Frequencies, Tensor]:
    """Return half frequencies for rows like `sample`, and each one's share of the spectrum.

    A factor that is not `alone` gets equal shares in random order, so that the frequencies of a
    product are those of its factors added.
    """
    width = sample.shape[1]
    signed = count % _GROUPS == 0 and _varies_in_every_group(sample)
    padded = width + -width % _GROUPS if signed else width
    rng = np.random.default_rng(int(torch.randint(2**62, (), generator=generator, device="cpu")))
    lengths, shares = _stratified_lengths(profile, padded, count, rng, narrowing=alone)
    lengths = (lengths if alone else lengths[rng.permutation(count).tolist()]) / 2
    if signed:
        frequencies = SignedFrequencies.draw(width, lengths.to(sample), generator)
        return frequencies, shares.view(-1, _GROUPS).T.flatten().to(sample)
    if 2 < width <= _MOST_REPELLED[0] and 1 < count <= _MOST_REPELLED[1]:
        directions = _rotated(_repelled(width, count), generator)
    else:
        directions = _directions(width, count, generator)
    return DenseFrequencies((directions * lengths[:, None]).to(sample)), shares.to(sample)


def _varies_in_every_group(sample: Tensor) -> bool:
    """Whether patterns of signs give distinct phases. Along one group they give the same."""
    width = sample.shape[1]
    if width < _GROUPS * _LEAST_GROUP or len(sample) < 2:
        return False
    by_column = (sample - sample.mean(0)).square().sum(0)
    by_group = functional.pad(by_column, (0, -width % _GROUPS)).view(_GROUPS, -1).sum(1)
    return bool(by_group.min() > 0.5 * by_group.mean())


def _stratified_lengths(
    profile: Profile, width: int, count: int, rng: np.random.Generator, *, narrowing: bool
) -> tuple[Tensor, Tensor]:
    """Draw one length from each stratum of the spectrum; return the strata's shares too.

    In few dimensions the data pin down the low frequencies, and the posterior's variance lies in
    the rare high ones. So there the strata narrow towards the tail.
    """
    power = min(1.5, 9 / width**2) if narrowing else 0
    sizes = 1 + (max(8, 128 // width) * np.linspace(1, 0, count) ** power).astype(int)
    squares = rng.chisquare(width, sizes.sum()) * profile.precisions(sizes.sum(), rng)
    lengths = np.sqrt(np.sort(squares)[sizes.cumsum() - 1 - rng.integers(sizes)])
    return torch.from_numpy(lengths), torch.from_numpy(sizes / sizes.sum())


def _directions(width: int, count: int, generator: Generator) -> Tensor:
    """Draw unit vectors, of which any run points evenly in all directions."""
    if width == 2:  # steps of the golden ratio
        start = torch.rand((), generator=generator, device="cpu")
        angles = math.pi * (start + torch.arange(count, device="cpu") * (math.sqrt(5) - 1) / 2)
        return torch.stack([angles.cos(), angles.sin()], dim=1)
    frames = max(1, count // width)
    vectors = _frames(frames, -(-count // frames), width, generator)
    return functional.normalize(vectors.reshape(-1, width)[:count])


def _frames(count: int, vectors: int, width: int, generator: Generator) -> Tensor:
    """Draw matrices (count, vectors, width) with orthonormal rows or, if fewer, columns."""
    shape = count, max(vectors, width), min(vectors, width)
    frames, triangles = torch.linalg.qr(normal(*shape, generator=generator).float())
    frames = frames * triangles.diagonal(dim1=1, dim2=2).sign()[:, None]  # makes them uniform
    return frames if vectors >= width else frames.mT


def _rotated(pattern: Tensor, generator: Generator) -> Tensor:
    """Turn a fixed pattern of directions at random, which costs less than making a new one."""
    width = pattern.shape[-1]
    return pattern @ _frames(1, width, width, generator)[0]


@lru_cache(maxsize=32)
def _grouped(width: int, count: int) -> Tensor:
    """Return a frame for each group of columns. Across the groups, each vector has unit length."""
    parts = _frames(_GROUPS, count, width, Generator().manual_seed(0))
    return parts / parts.square().sum((0, 2), keepdim=True).sqrt()


@lru_cache(maxsize=32)
def _repelled(width: int, count: int) -> Tensor:
    """Return a pattern of directions for rising lengths.

    Each frequency is turned away from its nearest neighbours. ω and -ω are the same wave.
    """
    rng, generator = np.random.default_rng(0), Generator().manual_seed(0)
    lengths = _stratified_lengths(RBF(), width, count, rng, narrowing=True)[0].float()[:, None]
    directions = _directions(width, count, generator)
    for step in np.linspace(0.3, 0.1, 8).tolist():
        frequencies = directions * lengths
        products = frequencies @ frequencies.T
        gaps = products.abs().mul_(-2).add_(lengths**2).add_(lengths.T**2).clamp_min_(1e-12)
        nearest = gaps.fill_diagonal_(math.inf).amin(1, keepdim=True)
        pull = torch.div(nearest, gaps, out=gaps).pow_(3).mul_(products.sign_()) @ frequencies
        across = functional.normalize(pull - directions * (pull * directions).sum(1, keepdim=True))
        directions = functional.normalize(frequencies - step * nearest.sqrt() * across, eps=1e-30)
    return directions
