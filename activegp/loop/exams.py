"""The texts on which heads are compared. None of them is a copy of a training text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from activegp.loop.splitting import Examples, Split
from activegp.models.copies import text_key


@dataclass(frozen=True, eq=False)
class Exam:
    training: Examples
    labelled: dict[str, Examples]  # "test", and perhaps "shifted"; only classes of the training
    outliers: dict[str, NDArray[Any]]
    seed: int
    balanced: bool = True  # whether to tell equally many test rows and outliers apart
    notes: list[str] = field(default_factory=list)  # what was left out


def set_exam(
    split: Split, shifted: Examples | None, outliers: Mapping[str, Sequence[str]], seed: int
) -> Exam:
    """Leave out what cannot be answered or has been seen. Sample outliers to the test's size."""
    trained, notes = set(split.pool.copy_keys()), []

    def kept(name: str, usable: NDArray[np.bool_], fault: str) -> NDArray[np.bool_]:
        if not usable.any():
            raise ValueError(f"all rows of {name} {fault}; give other rows")
        if not usable.all():
            notes.append(f"{(~usable).sum():,} rows of {name} {fault}, and are left out")
        return usable

    def new(name: str, texts: Sequence[str] | NDArray[Any]) -> NDArray[np.bool_]:
        unseen = np.array([text_key(text) not in trained for text in texts], dtype=bool)
        return kept(name, unseen, "are copies of training rows")

    labelled, sampled, rng = {}, {}, np.random.default_rng(seed)
    for name, rows in {"test": split.test, "shifted": shifted}.items():
        if rows is not None:
            title, known = f"the {name} set", np.isin(rows.y, np.unique(split.pool.y))
            rows = rows[kept(title, known, "have a class that no training row has")]
            labelled[name] = rows[new(title, rows.X)]
    for name, texts in outliers.items():
        unseen = np.array(texts, dtype=object)[new(name, texts)]
        sampled[f"outliers: {name}"] = rng.permutation(unseen)[: len(labelled["test"])]
    return Exam(split.pool, labelled, sampled, seed, notes=notes)
