"""A loaded model with its tokenizer and pooling. Importing this takes seconds."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging

from activegp._linalg import linear
from activegp.encoders.checkpoint import Checkpoint
from activegp.encoders.global_generator import isolate_global_generator
from activegp.encoders.pooling import POOLINGS, load_module
from activegp.encoders.tokenization import Window, split_into_windows


class Transformer:
    """What encoding and training share."""

    def __init__(self, checkpoint: Checkpoint, device: str, attention: str | None = None) -> None:
        self._checkpoint, self._device = checkpoint, device
        self._poolings = [POOLINGS[mode] for mode in checkpoint.pooling]
        self._after_pooling = [load_module(*module) for module in checkpoint.after_pooling]
        with _quietly(), isolate_global_generator():
            self._tokenizer: Any = AutoTokenizer.from_pretrained(
                checkpoint.folder, local_files_only=True, trust_remote_code=False
            )
            self._model, report = AutoModel.from_pretrained(
                checkpoint.folder,
                dtype=torch.float32,
                attn_implementation=attention,
                local_files_only=True,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        # transformers fills in random weights and an empty vocabulary without failing.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"weights such as {missing[0]} are missing")
        if len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
            raise ValueError("its tokenizer's files are missing")
        if self._model.config.is_encoder_decoder:
            raise ValueError("it is an encoder-decoder model")
        self._model.to(device).eval()
        self._tokenizing = threading.Lock()
        self._pad: int = self._tokenizer.pad_token_id or 0
        # RoBERTa counts positions from after its padding index.
        table = getattr(getattr(self._model, "embeddings", None), "position_embeddings", None)
        padding = getattr(table, "padding_idx", None)
        self._first_position: int = 0 if padding is None else padding + 1
        positions = getattr(self._model.config, "max_position_embeddings", 512)
        declared = checkpoint.max_tokens or self._tokenizer.model_max_length
        limits = declared, positions - self._first_position, checkpoint.windowing.max_tokens
        self._window: int = min(filter(None, limits))
        repeated = checkpoint.prompt.rstrip() if checkpoint.windowing.repeats_prompt else ""
        self._prompt_tokens: Window = self._tokenizer.encode(
            self._apply_case(repeated), add_special_tokens=False
        )

    def _quicken(self) -> None:
        for module in self._model.modules():
            if type(module) is nn.Linear:
                module.__class__ = _QuickLinear

    def _pool(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([pool(tokens, mask) for pool in self._poolings], dim=1).cpu()

    def _finish(self, pooled: Tensor) -> Tensor:
        for module in self._after_pooling:
            pooled = module(pooled)
        return pooled

    def _windows(self, texts: Sequence[str]) -> tuple[list[Window], list[int]]:
        """Cut texts into windows of equal length; return their tokens, and the text of each."""
        texts = [self._apply_case(self._checkpoint.prompt + text) for text in texts]
        with self._tokenizing:  # a call changes the tokenizer's settings
            tokens = self._tokenizer(
                texts, verbose=False, return_attention_mask=False, return_special_tokens_mask=True
            )
        windows, owners = [], []
        for owner, ids in enumerate(tokens["input_ids"]):
            special_mask = tokens["special_tokens_mask"][owner]
            pieces = split_into_windows(ids, special_mask, self._prompt_tokens, self._window)
            windows += pieces
            owners += [owner] * len(pieces)
        return windows, owners

    def _apply_case(self, text: str) -> str:
        return text.lower() if self._checkpoint.lower_case else text


class _QuickLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the progress bar and the table of unused weights, then restore the user's settings."""
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
