"""Texts to vectors, through the cache."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from activegp.encoders.cache import Entry, VectorCache
from activegp.encoders.checkpoint import Checkpoint, loading
from activegp.encoders.precision import best_device, encodes_in_bfloat16
from activegp.encoders.tokenization import Windowing

if TYPE_CHECKING:
    from activegp.encoders.network import Network
    from activegp.encoders.trainee import Trainee

_RECIPE = 1  # part of the cache key: raise it when every model's vectors change
_CHUNK = 512  # texts encoded between two writes to the cache


class Encoding(NamedTuple):
    sentence: Tensor  # (texts, width), float32: the model's own embedding
    layers: Tensor  # (texts, width), float16: mean-pooled middle layers, side by side

    def at(self, rows: Any) -> "Encoding":
        return Encoding(self.sentence[rows], self.layers[rows])


class Encoder:
    """A model from the Hugging Face hub or a directory. Raises `EncoderError` if it cannot be read.

    Args:
        name: A directory, or a name on the hub with an optional "@" and a commit, branch or tag.
        revision: The hub commit to use, which overrides one in `name`.
        windowing: By default, the model card's prompt in every window of at most 512 tokens.
        tuned: Weights that replace the model's own. Their vectors are never cached: they would be
            of use only until the next tuning.
        cached: Whether to use the vector cache.
        float32: Whether to rule out bfloat16.
    """

    def __init__(
        self,
        name: str | os.PathLike[str],
        *,
        revision: str | None = None,
        windowing: Windowing | None = None,
        tuned: Mapping[str, Tensor] | None = None,
        cached: bool = True,
        float32: bool = False,
    ) -> None:
        self.name, self.tuned, self.cached = os.fspath(name), dict(tuned or {}), cached
        with loading(self.name):
            self.checkpoint = Checkpoint.find(self.name, revision, windowing)
            self.float32 = float32 or not encodes_in_bfloat16(self.checkpoint)

    @property
    def key(self) -> str:
        """Names all that the untuned model's vectors depend on."""
        precision = "" if self.float32 else "bfloat16"
        parts = self.checkpoint.fingerprint[:32], best_device(), str(_RECIPE), precision
        return "-".join(filter(None, (*parts, self.checkpoint.hash_windowing())))

    def with_weights(self, tuned: Mapping[str, Tensor]) -> Self:
        encoder = copy.copy(self)  # leaves the network behind
        encoder.tuned = dict(tuned)
        return encoder

    def load(self) -> Self:
        """Read the weights now, rather than for the first text that is not cached."""
        _ = self._network
        return self

    def trainee(self, *, frozen_share: float, dropout: bool) -> "Trainee":
        """Return a copy of the model to train."""
        from activegp.encoders.trainee import Trainee

        with loading(self.name):
            self._find_again()
            return Trainee(
                self.checkpoint, best_device(), frozen_share=frozen_share, dropout=dropout
            )

    def encode(self, texts: Sequence[str]) -> Encoding:
        """Encode the texts that are not cached, each once."""
        if not texts:
            return self.encode([""]).at(slice(0))
        cache = VectorCache(self.key) if self.cached and not self.tuned else None
        waiting: dict[str, list[int]] = {}
        for row, text in enumerate(texts):
            waiting.setdefault(text, []).append(row)
        parts: list[np.ndarray] = []
        known = cache.read(list(waiting)) if cache else ()
        for text, *stored in chain(known, self._compute(waiting, cache)):
            vectors = np.frombuffer(stored[0], "<f4"), np.frombuffer(stored[1], "<f2")
            parts = parts or [np.empty((len(texts), len(v)), v.dtype) for v in vectors]
            rows = waiting.pop(text)
            parts[0][rows], parts[1][rows] = vectors
        return Encoding(*map(torch.from_numpy, parts))

    def _compute(self, waiting: dict[str, list[int]], cache: VectorCache | None) -> Iterator[Entry]:
        """Encode and store whatever is still waiting once the cache has been read."""
        texts = sorted(waiting, key=len, reverse=True)
        total = sum(map(len, texts))  # time goes by characters, not by texts
        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        title = f"Encoding {len(texts):,} texts"
        with tqdm(desc=title, total=total, bar_format=layout, delay=2, disable=None) as progress:
            for start in range(0, len(texts), _CHUNK):
                chunk = texts[start : start + _CHUNK]
                sentence, layers = (part.numpy() for part in self._network(chunk))
                stored = sentence.astype("<f4"), layers.clip(-65504, 65504).astype("<f2")
                entries = [
                    (text, first.tobytes(), second.tobytes())
                    for text, first, second in zip(chunk, *stored, strict=True)
                ]
                if cache:
                    cache.write(entries)
                progress.update(sum(map(len, chunk)))
                yield from entries

    @cached_property
    def _network(self) -> "Network":
        from activegp.encoders.network import Network
        from activegp.encoders.packed import PackedNetwork

        with loading(self.name):
            self._find_again()
            if not self.float32:
                return PackedNetwork(self.checkpoint, self.tuned)
            return Network(self.checkpoint, best_device(), self.tuned)

    def _find_again(self) -> None:
        """An encoder that was sent to another machine needs that machine's copy of the files."""
        if not self.checkpoint.folder.is_dir():
            found = Checkpoint.find(self.name, self.checkpoint.commit, self.checkpoint.windowing)
            if found.commit is None and found.fingerprint != self.checkpoint.fingerprint:
                raise ValueError("its files differ from those that it was first read from")
            self.checkpoint = found

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}
