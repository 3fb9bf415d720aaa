"""Runs on disk, one file each, so that an interrupted benchmark goes on where it stopped."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from joblib import Parallel, delayed
from tqdm.auto import tqdm

from activegp.encoders import Encoder
from benchmarks.labels.runs import Bench, Run
from benchmarks.labels.sets import Shelf


@dataclass(frozen=True)
class Store:
    folder: Path
    shelf: Shelf
    encoder: str
    jobs: int

    def outcomes(self, runs: Iterable[Run]) -> dict[Run, dict]:
        """Return each run's outcome. Missing runs are made, together where they share a pool."""
        runs = list(dict.fromkeys(runs))
        missing = sorted((run for run in runs if not self._path(run).exists()), key=_pool_of)
        groups = [list(group) for _, group in groupby(missing, _pool_of)]
        work = Parallel(self.jobs, return_as="generator")(map(delayed(self._make), groups))
        for _ in tqdm(work, total=len(groups), unit=" pools", leave=False, disable=None):
            pass
        return {run: json.loads(self._path(run).read_text())["outcome"] for run in runs}

    def _make(self, runs: list[Run]) -> None:
        name, seed = _pool_of(runs[0])
        bench = Bench(self.shelf.split(name, seed), self.encoder, seed)
        for run in runs:
            path = self._path(run)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".part")
            draft.write_text(json.dumps({"run": repr(run), "outcome": run.on(bench)}))
            draft.replace(path)

    @cached_property
    def _vectors(self) -> str:
        return Encoder(self.encoder).key

    def _path(self, run: Run) -> Path:
        key = run, (self.shelf.pool_rows, self.shelf.test_rows), self._vectors
        key += (version("setfit" if run.makers == "setfit" else "scikit-activeml"),)
        key += (run.makers in ("activegp", "both") and version("activegp"),)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return self.folder / run.makers / run.set / f"{run.seed}-{digest}.json"


def _pool_of(run: Run) -> tuple[str, int]:
    return run.set, run.seed
