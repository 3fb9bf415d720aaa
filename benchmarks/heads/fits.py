"""Fits on disk, one file each, so that an interrupted benchmark goes on where it stopped."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from activegp import TextClassifier
from activegp.loop.evaluation import sit
from activegp.loop.grading import grade
from benchmarks.heads.protocols import PROTOCOLS, VALIDATION
from benchmarks.labels.sets import Shelf


@dataclass(frozen=True)
class Fit:
    protocol: str
    encoder: str
    recipe: str
    head: str
    seed: int


@dataclass(frozen=True)
class Fits:
    folder: Path
    shelf: Shelf
    jobs: int
    most_labels: int | None = None

    def measures(self, fits: Iterable[Fit]) -> pd.DataFrame:
        """Return a row for each measure of each fit, making those that are missing."""
        paths = {fit: self._path(fit) for fit in fits}
        Parallel(self.jobs)(delayed(self._make)(fit) for fit in paths if not paths[fit].exists())
        tables = (pd.read_csv(path).fillna({"uncertainty": ""}) for path in paths.values())
        return pd.concat(tables, ignore_index=True)

    def _make(self, fit: Fit) -> None:
        exam, start = PROTOCOLS[fit.protocol].exam(self.shelf, fit.seed), time.perf_counter()
        if self.most_labels:
            rows = np.random.default_rng(0).permutation(len(exam.training))[: self.most_labels]
            exam = replace(exam, training=exam.training[rows])
        trial = sit(exam, TextClassifier(encoder=fit.encoder, head=fit.head, recipe=fit.recipe))
        table = pd.DataFrame(grade(trial)).assign(**asdict(fit), seconds=trial.seconds)
        table = table[(table.data != VALIDATION) | (table.question == "classification")]
        draft = self._path(fit).with_suffix(".part")
        draft.parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(draft, index=False)
        draft.replace(self._path(fit))
        print(f"{fit}: {time.perf_counter() - start:.0f} s", flush=True)

    def _path(self, fit: Fit) -> Path:
        digest = hashlib.sha256(repr((fit, self.most_labels, version("activegp"))).encode())
        return self.folder / fit.protocol / f"{fit.head}-{fit.seed}-{digest.hexdigest()[:16]}.csv"
