"""Fine-tuning on a fixed set of random labels, beside SetFit.

Each side has one thread, and is timed in processor seconds from loading the encoder to a fitted
model, with no vectors cached.
"""

import os
import tempfile
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from unittest import mock

import numpy as np
import torch

from activegp import TextClassifier
from benchmarks.labels.runs import Bench, Run

_PAIRS = 16


@dataclass(frozen=True)
class _FewShotRun(Run):
    labels: int

    def on(self, bench: Bench) -> dict:
        texts, y = bench.examples.X[: self.labels].tolist(), bench.examples.y[: self.labels]
        torch.set_num_threads(1)
        self._import()
        with tempfile.TemporaryDirectory() as scratch:
            with mock.patch.dict(os.environ, ACTIVEGP_CACHE=scratch):
                start = time.process_time()
                predict = self._fit(bench.encoder, texts, y, scratch)
                fitted = time.process_time()
                right = np.asarray(predict(bench.test.X.tolist())) == bench.test.y
            seconds = {"seconds": [fitted - start], "predicting": [time.process_time() - fitted]}
        return {"labels": [len(y)], "accuracy": [right.mean()], **seconds}

    @abstractmethod
    def _import(self) -> None: ...

    @abstractmethod
    def _fit(self, encoder: str, texts: list[str], y: np.ndarray, scratch: str) -> Callable: ...


@dataclass(frozen=True)
class HeadRun(_FewShotRun):
    head: str

    def _import(self) -> None:
        from transformers import BertModel  # noqa: F401

    def _fit(self, encoder: str, texts: list[str], y: np.ndarray, scratch: str) -> Callable:
        classifier = TextClassifier(encoder=encoder, head=self.head, random_state=self.seed)
        return classifier.fit(texts, y).predict


@dataclass(frozen=True)
class SetFitRun(_FewShotRun):
    """SetFit's defaults, given the two speed-ups that our training has on such a processor."""

    steps: int

    makers = "setfit"

    def _import(self) -> None:
        import setfit  # noqa: F401

    def _fit(self, encoder: str, texts: list[str], y: np.ndarray, scratch: str) -> Callable:
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        model = SetFitModel.from_pretrained(encoder)
        body = model.model_body
        if torch.cpu._is_avx512_bf16_supported():
            body[0].auto_model.set_attn_implementation("eager")
            body.forward = torch.autocast("cpu", torch.bfloat16)(body.forward)
        quiet = {"save_strategy": "no", "report_to": "none", "show_progress_bar": False}
        arguments = TrainingArguments(
            scratch, batch_size=_PAIRS, max_steps=self.steps, seed=self.seed, **quiet
        )
        data = Dataset.from_dict({"text": texts, "label": y.tolist()})
        Trainer(model, arguments, train_dataset=data).train()
        return model.predict
